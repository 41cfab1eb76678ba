from contextlib import asynccontextmanager
from copy import deepcopy

import pytest

from agents import (
    BUILTINS,
    Agent,
    Budget,
    Context,
    Directory,
    Func,
    Journal,
    LimitReached,
    Limits,
    RoutedDirectory,
    Router,
    ScriptedModel,
    Transcript,
    call,
    run,
)
from agents.embeddings import embedder
from tests.agents.scenes import Watcher, agent_with, roll
from tests.fakes.embeddings import FakeEmbeddings

ASK = BUILTINS["ask_agent"]
FRONT = agent_with(ASK, BUILTINS["find_agents"], name="front")
DICE = agent_with(roll, name="Dice", description="Rolls dice")


def ask(name):
    return call("ask_agent", agent=name, question="Your turn")


def among(*agents, script, **options):
    return Context(ScriptedModel(*script), directory=Directory([FRONT, *agents]), **options)


async def test_steps_nest_and_usage_adds_up():
    script = ["Ask Agent[games/dice]: Roll", "Ask Func[roll]: 6", "A: Seven it is.", "A: You win."]
    context = among(DICE, script=script, journal=Watcher())
    context.model.dialect = "codeshot"
    turn = await FRONT.ask("Do I win?", context)
    steps = [(depth, step.result) for depth, step in turn.walk()]
    assert steps == [(0, "Seven it is."), (1, "1d6 gave 7")]
    spent = [request.estimate_tokens() for request in context.model.requests]
    assert turn.usage.input_tokens == sum(spent)
    assert turn.steps[0].inner.usage.input_tokens == sum(spent[1:3])
    assert "Do I win" not in str(context.model.requests[1])
    assert "Seven" not in str(context.journal.drafts)


@pytest.mark.parametrize(
    ("name", "words"),
    [("front", "already working"), ("dice", "only 1 deep"), ("dise", "Did you mean `dice`?")],
)
async def test_cycles_depth_and_wrong_names_are_refused(name, words):
    script = [ask("middle"), ask(name), "No.", "No."]
    context = among(agent_with(ASK, name="middle"), DICE, script=script, limits=Limits(depth=1))
    turn = await FRONT.ask("Go", context)
    assert words in turn.steps[0].inner.steps[0].result


async def test_the_limit_on_steps_counts_sub_queries():
    script = [ask("dice"), call("roll", sides=4), call("roll", sides=6), ask("dice")]
    turn = await FRONT.ask("Go", among(DICE, script=script, limits=Limits(steps=2)))
    assert (turn.outcome, len(list(turn.walk()))) == ("limit", 2)
    assert "limit of 2 steps" in turn.steps[0].result


async def test_the_budget_carries_through():
    class TwoRequests(Budget):
        left = 2

        @asynccontextmanager
        async def spend(self, model, estimate, usage, agent):
            if not self.left:
                raise LimitReached("No tokens are left.")
            self.left -= 1
            yield

    context = among(DICE, script=[ask("dice"), call("roll", sides=4)], budget=TwoRequests())
    turn = await FRONT.ask("Go", context)
    assert (turn.outcome, turn.note) == ("limit", "No tokens are left.")


async def test_an_approval_inside_a_sub_query_survives_a_crash_at_every_write():
    paid, stored = [], []

    async def pay():
        paid.append(1)

    def think(request):
        if request.messages[-1]["role"] == "tool":
            return "Over."
        return call("pay") if "Your turn" in request.messages[-1]["content"] else ask("bank")

    class Keeper(Journal):
        async def save(self):
            stored.append(deepcopy(whole))

    async def finish(turn, journal):
        bank = agent_with(Func.of(pay, approval=True), name="bank")
        context = among(bank, script=[think] * 4, journal=journal)
        if (await run(FRONT, turn, context)).outcome == "waiting":
            assert not paid
            turn.approvals()["0.0"].decide(True)
            await run(FRONT, turn, context)
        assert turn.answer == "Over."

    whole = Transcript("Pay")
    await finish(whole, Keeper())
    assert paid == [1]
    for turn in stored:
        paid.clear()
        began = any(depth and step.status in ("running", "done") for depth, step in turn.walk())
        await finish(turn, Journal())
        assert paid == ([] if began else [1])


@pytest.mark.parametrize("routed", [True, False])
async def test_one_agent_is_found_among_hundreds(routed):
    agents = [Agent(f"shop{n}", description=f"Sells some item{n}") for n in range(300)]
    agents.insert(200, DICE)
    model = ScriptedModel(call("find_agents", topic="throw some dice"), "Found.")
    async with FakeEmbeddings() as server:
        embeddings = embedder(server.settings)
        directory = RoutedDirectory(agents, Router(embeddings)) if routed else Directory(agents)
        turn = await FRONT.ask("Go", Context(model, directory=directory))
        await embeddings.close()
    assert turn.steps[0].result.splitlines()[0] == "Dice: Rolls dice"
    assert len(str(model.requests[1])) < 2_500
