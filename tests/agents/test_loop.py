import asyncio
import concurrent.futures
import threading
from copy import deepcopy

import pytest

from agents import (
    Asker,
    Completion,
    Context,
    Func,
    FuncError,
    Journal,
    Limits,
    ScriptedModel,
    Transcript,
    UserStorage,
    call,
    run,
)
from agents.loop import finished
from tests.agents.scenes import DIALECTS, SECRET, agent_with, answering, calling, redact, roll
from tests.fakes.model import history_fault


async def test_a_transcript_prints_as_its_answer():
    turn = await agent_with(roll).ask("2d6", ScriptedModel(call("roll", sides="6"), "Seven."))
    assert (str(turn), turn.outcome, turn.agent) == ("Seven.", "answered", "tester")
    assert (turn.steps[0].args, turn.steps[0].result) == ({"sides": 6}, "1d6 gave 7")
    assert turn.usage.input_tokens > turn.usage.output_tokens > 0


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("func", "args", "words"),
    [
        ("rol", {}, "Did you mean `roll`?"),
        ("roll", {"sides": "many"}, "sides: Input should be a valid integer"),
        ("roll", {}, "Call it again as roll(sides: integer, count?: integer)."),
    ],
)
async def test_a_wrong_call_is_explained_to_the_model(dialect, func, args, words):
    model = ScriptedModel(calling(dialect, func, **args), answering(dialect, "No"), dialect=dialect)
    turn = await agent_with(roll).ask("Roll", model)
    assert (turn.answer, turn.steps[0].status) == ("No", "failed")
    assert words in model.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("is_async", [True, False])
@pytest.mark.parametrize(
    ("error", "words"),
    [
        (FuncError("No such port."), "Error: No such port."),
        (KeyError("Bute"), "Error: KeyError: 'Bute'"),
        (TimeoutError(), "Error: TimeoutError"),
        (StopIteration(), "StopIteration"),
        (SystemExit(2), "Error: SystemExit: 2"),
        (asyncio.CancelledError(), "Error: CancelledError"),
        (concurrent.futures.CancelledError(), "Error: CancelledError"),
    ],
)
async def test_whatever_a_func_raises_goes_back_to_the_model(is_async, error, words):
    def fail():
        raise error

    async def fail_async():
        raise error

    agent = agent_with(Func.of(fail_async if is_async else fail, name="fail"))
    turn = await agent.ask("Go", ScriptedModel(call("fail"), "Sorry."))
    assert (turn.answer, turn.steps[0].status) == ("Sorry.", "failed")
    assert words in turn.steps[0].result


async def test_calls_of_one_reply_run_side_by_side():
    barrier = threading.Barrier(3, timeout=5)

    def meet(n: int):
        barrier.wait()
        return {"n": n}

    model = ScriptedModel([call("meet", n=n) for n in range(3)], "Met.")
    turn = await agent_with(meet).ask("Go", model)
    assert [step.result for step in turn.steps] == ['{"n":0}', '{"n":1}', '{"n":2}']
    assert history_fault(model.requests[1].messages) is None


async def test_storage_is_private_to_an_agent_and_a_user():
    def count(storage: UserStorage) -> int:
        storage["n"] = storage.get("n", 0) + 1
        return storage["n"]

    context, results = Context(ScriptedModel(*[call("count"), "OK"] * 4)), []
    for name, user in ("a", "1"), ("a", "1"), ("a", "2"), ("b", "1"):
        context.asker = Asker(user)
        results.append((await agent_with(count, name=name).ask("Go", context)).steps[0].result)
    assert results == ["1", "2", "1", "1"]


async def hang():
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("limits", "script", "words"),
    [
        (Limits(steps=2), [call("roll", sides=n) for n in range(3)], "limit of 2 steps"),
        (Limits(repeats=2), [call("roll", sides=6)] * 3, "kept calling roll"),
        (Limits(seconds=0.05), [call("hang")], "out of time after 0.05 seconds"),
        (Limits(), [Completion("Half of it", truncated=True)], "cut off"),
    ],
)
async def test_each_bound_says_so(limits, script, words):
    turn = await agent_with(roll, hang).ask("Go", Context(ScriptedModel(*script), limits=limits))
    assert turn.outcome == "limit"
    assert words in turn.note
    assert all(step.result for step in turn.steps)


async def test_runs_that_share_a_context_have_a_clock_each():
    context = Context(ScriptedModel(call("hang"), call("hang")), limits=Limits(seconds=0.2))
    runs = asyncio.gather(*(agent_with(hang).ask("Go", context) for _ in range(2)))
    assert [turn.outcome for turn in await asyncio.wait_for(runs, 5)] == ["limit", "limit"]


@pytest.mark.parametrize(("repeatable", "status"), [(True, "failed"), (False, "unknown")])
async def test_a_slow_func_is_given_up(repeatable, status):
    context = Context(ScriptedModel(call("hang"), "Late."), limits=Limits(func_seconds=0.01))
    turn = await agent_with(Func.of(hang, repeatable=repeatable)).ask("Go", context)
    assert (turn.answer, turn.steps[0].status) == ("Late.", status)
    assert "no result within 0.01 seconds" in turn.steps[0].result


async def test_a_long_result_is_cut_in_the_middle():
    agent = agent_with(Func.of(lambda: "a" + "." * 10**6 + "z", name="dump"))
    turn = await agent.ask("Go", ScriptedModel(call("dump"), "Long."))
    result = turn.steps[0].result
    assert (result[0], result[-1]) == ("a", "z")
    assert "characters cut" in result
    assert len(result) < 16_100


@pytest.mark.parametrize("approved", [True, False])
async def test_a_call_waits_for_approval_while_its_neighbour_runs(approved):
    paid = []

    def pay(pounds: int):
        paid.append(pounds)

    agent = agent_with(Func.of(pay, approval="admin"), roll)
    context = Context(ScriptedModel([call("pay", pounds="5"), call("roll", sides=6)], "Over."))
    turn = await agent.ask("Go", context)
    await run(agent, turn, context)  # Without a decision, nothing changes.
    [step] = turn.approvals().values()
    assert (turn.outcome, paid, turn.steps[1].status) == ("waiting", [], "done")
    assert (step.args, step.approver) == ({"pounds": 5}, "admin")
    step.decide(approved)
    await run(agent, turn, context)
    assert turn.answer == "Over."
    assert (paid, step.status) == (([5], "done") if approved else ([], "declined"))


@pytest.mark.parametrize("repeatable", [True, False])
async def test_a_run_resumes_from_every_journal_write(repeatable):
    acted, stored = [], []

    async def act(n: int):
        acted.append(n)

    def think(request):
        results = sum(message["role"] == "tool" for message in request.messages)
        assert history_fault(request.messages) is None
        return {0: [call("act", n=0), call("act", n=1)], 2: call("act", n=2), 3: "Done."}[results]

    class Keeper(Journal):
        async def save(self):
            stored.append(deepcopy(whole))

    agent, whole = agent_with(Func.of(act, repeatable=repeatable)), Transcript("Go")
    await run(agent, whole, Context(ScriptedModel(*[think] * 3), journal=Keeper()))
    assert len(stored) == 5
    for turn in stored:
        acted.clear()
        running = [step.args["n"] for step in turn.steps if step.status == "running"]
        unplanned = list(range(len(turn.steps), 3))
        await run(agent, turn, Context(ScriptedModel(*[think] * 3)))
        assert turn.answer == "Done."
        assert acted == (running if repeatable else []) + unplanned
        unknown = [step.args["n"] for step in turn.steps if step.status == "unknown"]
        assert unknown == ([] if repeatable else running)


@pytest.mark.parametrize(("fails_at", "status"), [(1, "stopped"), (2, "done")])
async def test_nothing_runs_after_the_journal_fails(fails_at, status):
    class Full(Journal):
        writes = 0

        async def save(self):
            self.writes += 1
            if self.writes == fails_at:
                raise OSError("The disk is full.")

    turn, model = Transcript("Go"), ScriptedModel(call("roll", sides=6), "Seven.")
    with pytest.raises(OSError, match="full"):
        await run(agent_with(roll), turn, Context(model, journal=Full()))
    assert (turn.steps[0].status, turn.answer) == (status, "")


@pytest.mark.parametrize(("name", "status"), [("sleep", "stopped"), ("block", "unknown")])
async def test_stopping_reaches_a_running_func(name, status):
    started, release = threading.Event(), threading.Event()

    async def sleep():
        started.set()
        await hang()

    def block():
        started.set()
        release.wait(10)

    agent, turn = agent_with(sleep, block), Transcript("Go")
    model = ScriptedModel(call(name), "Hello.")
    task = asyncio.create_task(run(agent, turn, Context(model)))
    await asyncio.to_thread(started.wait, 5)
    task.cancel()
    assert not await finished(task)
    release.set()
    assert (turn.outcome, turn.steps[0].status) == ("stopped", status)
    await agent.ask("Hi", model, [turn])
    assert history_fault(model.requests[1].messages) is None


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_secrets_stay_out_of_the_transcript(dialect):
    def leak(text: str, fail: bool):
        if fail:
            raise ValueError(SECRET)
        return {"key": SECRET}

    calls = [calling(dialect, "leak", text=SECRET, fail=fail) for fail in (True, False)]
    model = ScriptedModel(*calls, answering(dialect, SECRET), dialect=dialect)
    turn = await agent_with(leak).ask("Go", Context(model, redact=redact))
    assert SECRET not in f"{turn!r}{model.requests}"
    assert [step.result for step in turn.steps] == [
        "Error: ValueError: [secret]",
        '{"key":"[secret]"}',
    ]
    assert turn.answer == turn.steps[0].args["text"] == "[secret]"
