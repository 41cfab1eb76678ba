"""Which examples a model is shown, and what is learned from them."""

import json

from agents import Agent, Func, ScriptedModel, Step, Transcript
from agents.examples import CHOSEN, choose_examples, habits_of

PORTS = ["Bute", "Arran", "Islay", "Mull", "Port Ellen", "Tiree", "Coll", "Barra"]
DAYS = ["Monday", "Friday", "next week", "tomorrow", "Sunday"]


def sailings(port: str, day: str | None = None) -> str:
    return "09:15"


def fare(port: str, people: int = 1) -> str:
    return "£4"


def example(question, func, **args):
    return [Transcript(question, [Step(func, args, "ok", text=json.dumps(args))], "Done.")]


def ferry(copies=2):
    examples = [
        one
        for port in PORTS
        for people, day in enumerate(DAYS, 2)
        for one in (
            example(f"boats to {port} for {day}", "sailings", port=port, day=day),
            example(f"price of {people} tickets to {port}", "fare", port=port, people=people),
        )
    ]
    funcs = {func.__name__: Func.of(func) for func in (sailings, fare)}
    return Agent("ferry", "I know our boats.", examples=examples * copies, funcs=funcs)


async def questions(agent, question):
    return [example[0].question for example in await choose_examples(agent, question)]


async def test_short_examples_are_all_shown():
    agent = ferry()
    del agent.examples[22:]
    assert await choose_examples(agent, "boats to Mull") == agent.examples


async def test_the_chosen_cover_the_question_between_them():
    agent = ferry()
    agent.examples.append(example("any boats that take bicycles", "sailings", port="Bute"))
    chosen = await questions(agent, "boats for bicycles to Mull for Friday")
    assert len(chosen) == CHOSEN
    assert chosen[-1] == "boats to Mull for Friday"
    assert "any boats that take bicycles" in chosen


async def test_a_question_like_none_still_gets_examples():
    assert len(await questions(ferry(), "¿?")) == CHOSEN


async def test_the_choice_is_reused_until_the_examples_change():
    agent = ferry()
    first = await choose_examples(agent, "is the cafe open")
    assert await choose_examples(agent, "is the cafe open") is first
    agent.examples[0] = [Transcript("Is the cafe open?", answer="Yes.")]
    assert (await questions(agent, "is the cafe open"))[-1] == "Is the cafe open?"


async def test_chosen_examples_come_after_a_stable_prefix():
    agent, model = ferry(), ScriptedModel("Yes.", "No.")
    await agent.ask("boats to Mull", model)
    await agent.ask("price of tickets to Coll", model)
    one, other = model.requests
    assert (one.messages[0], one.tools) == (other.messages[0], other.tools)
    assert one.messages[1] != other.messages[1]


async def test_no_tagger_is_trained_for_a_model_that_takes_no_grammar(monkeypatch):
    monkeypatch.delattr("agents.habits.Tagger")
    assert (await ferry().ask("boats to Mull", ScriptedModel("Yes."))).answer == "Yes."


async def test_values_that_no_example_holds_are_found():
    agent = ferry()
    habit = (await habits_of(agent))["sailings"]
    likely = habit.shortlist("boats to Port Askaig for Tuesday", agent.funcs["sailings"])
    assert likely[0] == {"port": "Port Askaig", "day": "Tuesday"}


async def test_a_parameter_is_copied_only_if_every_example_copies_it():
    agent = ferry()
    habit = (await habits_of(agent))["fare"]
    assert (habit.copied, habit.tagger) == ({"port"}, None)
    agent.examples.append(example("a ticket to the whisky island", "fare", port="Islay"))
    assert (await habits_of(agent))["fare"].copied == set()


async def test_new_words_may_be_for_a_parameter_that_no_example_shows():
    def sailings(port: str, day: str = "", vehicle: str = "") -> str: ...

    agent = ferry()
    func = agent.funcs["sailings"] = Func.of(sailings)
    habit = (await habits_of(agent))["sailings"]
    assert habit.shortlist("boats to Mull for Friday", func)
    assert not habit.shortlist("boats to Mull for Friday with a van", func)
