"""Agents in the shape of Fixie's and Polyfire's examples.

Sweep's list is in test_tasks.py, and the vote on sed scripts in test_sed.py.
"""

import subprocess
import sys

import pytest

import agents as fixieai
from agents import Action, Func, Message, ReActAgent, ScriptedModel, call
from agents.arguments import read_arguments
from agents.sandbox import sandboxed_funcs
from tests.agents.scenes import DIALECTS, answering

FEW_SHOTS = """
Q: Throw one twelve-sided die
Ask Func[roll]: 12 1
Func[roll] says: 9
A: It came up 9.
"""
ROLLS = {
    "tools": call("roll", query="8 3"),
    "codeshot": "Ask Func[roll]: 8 3",
    "react": "Action: roll[8 3]",
}


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_dice_with_unlabelled_arguments(dialect):
    agent = fixieai.CodeShotAgent("I throw dice.", FEW_SHOTS)

    @agent.register_func
    def roll(query):
        sides, count = query.text.split()
        return fixieai.Message(" ".join([sides] * int(count)))

    model = ScriptedModel(ROLLS[dialect], answering(dialect, "24"), dialect=dialect)
    turn = await agent.ask("Roll 3d8", model)
    assert (turn.steps[0].result, turn.answer) == ("8 8 8", "24")
    assert "12 1" in str(model.requests[0].messages)


def test_only_a_message_gets_json_untouched():
    def parse(text: Message): ...
    def plain(text: str): ...

    [sandboxed] = sandboxed_funcs("def parse(text: Message): return text.text")
    written = '{"text": "hi"}'
    for func in Func.of(parse), sandboxed:
        assert read_arguments(written, func) == {"text": written}
    assert read_arguments(written, Func.of(plain)) == {"text": "hi"}


async def test_a_search_is_reworded_and_then_finishes():
    async def search(words):
        return {"Skerryvore lighthouse": "First lit in 1844."}.get(words, "Nothing found.")

    process = [
        {"thought": "Look it up.", "action": "Search[Bell Rock]", "observation": "Lit in 1811."},
        {"thought": "That is it.", "action": "Finish[1811]", "observation": ""},
    ]
    example = {"question": "When was Bell Rock lit?", "process": process}
    model = ScriptedModel(
        "Action: Search[Skerry light]",
        "Thought: Use its full name.\nAction: Search[Skerryvore lighthouse]",
        "Thought: Found.\nAction: Finish[In 1844.]",
        dialect="auto",
    )
    agent, heard = ReActAgent([Action("Search", "Looks up.", search, example)], model), []
    assert await agent.start("And Skerryvore?", lambda *event: heard.append(event)) == "In 1844."
    assert heard == [
        ("Action", "Search[Skerry light]"),
        ("Observation", "Nothing found."),
        ("Thought", "Use its full name."),
        ("Action", "Search[Skerryvore lighthouse]"),
        ("Observation", "First lit in 1844."),
        ("Thought", "Found."),
        ("Finish", "In 1844."),
    ]
    assert "Action: Search[Bell Rock]" in str(model.requests[0].messages)


def test_every_name_is_exported():
    assert {"CodeShotAgent", "TaskAgent", "call", "vote"} <= set(dir(fixieai))
    assert all(getattr(fixieai, name) for name in fixieai.__all__)
    with pytest.raises(AttributeError, match="'agents' has no attribute 'Corpus'"):
        fixieai.Corpus  # noqa: B018


def test_a_submodule_loads_without_the_library():
    code = "import sys; from agents import sandbox; assert 'agents.library' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
