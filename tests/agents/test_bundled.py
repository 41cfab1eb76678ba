"""The agents that ship, and the examples, load cleanly and do what they show."""

import re
from pathlib import Path

import pytest

from agents.authoring.loading import load_file
from agents.context import Context
from agents.loop import run
from agents.models.scripted import ScriptedModel, call
from agents.sandbox import try_funcs
from bot.agent_files import host_funcs

ROOT = Path(__file__).parents[2]
FILES = sorted([*ROOT.glob("[ab]*/bundled/[a-z]*.*"), *ROOT.glob("examples/[a-z]*.*")])


def load(name):
    [agent] = load_file(next(file for file in FILES if file.stem == name), host_funcs())
    return agent


@pytest.mark.parametrize("name", [file.stem for file in FILES])
async def test_it_loads_without_a_warning(name):
    agent = load(name)
    assert (agent.name, agent.warnings) == (name, [])
    assert await try_funcs(agent.funcs.values()) == []


@pytest.mark.parametrize("name", ["assistant", "ferry"])
async def test_the_results_in_examples_are_true(name):
    agent = load(name)
    steps = [s for rounds in agent.examples + agent.tests for turn in rounds for s in turn.steps]
    for step in (step for step in steps if step.func not in ("clock", "find_agents", "ask_agent")):
        turn = await agent.ask("?", ScriptedModel(call(step.func, **step.args), "Done."))
        assert turn.steps[0].result == step.result


@pytest.mark.parametrize("dialect", ["tools", "codeshot"])
async def test_native_tools_go_without_the_drills(dialect):
    model = ScriptedModel("A: Done.", dialect=dialect)
    await load("assistant").ask("?", model)
    shown = str(model.requests[0].messages)
    assert "capital of Kenya" in shown
    assert ("Mona Lisa" in shown) == (dialect == "codeshot")


async def test_dice_are_added_up_and_bounded():
    rolls = [call("roll", count=3, sides=8, modifier=-2), call("roll", count=10**9)]
    turn = await load("dice").ask("3d8-2", ScriptedModel(rolls, "Done."))
    shape = r"throws ([1-8]), ([1-8]), ([1-8]); modifier -2; total (\d+)"
    *throws, total = map(int, re.fullmatch(shape, turn.steps[0].result).groups())
    assert total == sum(throws) - 2
    assert "count must be from 1 to 100" in turn.steps[1].result


async def test_fixie_dice_take_their_text_whole():
    model = ScriptedModel("Ask Func[roll]: 8 3", "A: Done.", dialect="codeshot")
    turn = await load("fixie_dice").ask("Roll 3d8", model)
    assert re.fullmatch("[1-8] [1-8] [1-8]", turn.steps[0].result)


async def test_the_shopping_list_is_kept_and_cleared_only_with_approval():
    agent = load("shopping")
    context = Context(ScriptedModel(call("add", item="Eggs", count=6), call("clear"), "Done."))
    turn = await agent.ask("Add eggs, then start again", context)
    assert (turn.outcome, turn.steps[0].result) == ("waiting", "The list: 6 eggs")
    turn.steps[1].decide(True)
    await run(agent, turn, context)
    assert turn.steps[1].result == "The list is empty."
