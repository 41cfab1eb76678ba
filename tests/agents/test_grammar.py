"""What a constrained model can and cannot write."""

import re
from functools import cache
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import Agent, Func, ScriptedModel, Transcript
from agents.dialects.auto import dialect_for
from agents.grammar import NO_FUNC, read_pairs, write_pairs
from agents.models.base import Features
from agents.models.settings import ModelSettings, connect
from benchmarks.bundled import AGENTS
from tests.agents.test_examples import ferry

PLAIN = f"{NO_FUNC}A: Hello."
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{[\d,]+\}|[\w-]+|\S')


class Constrained(ScriptedModel):
    def __init__(self, *script):
        super().__init__(*script, dialect="codeshot")

    async def features(self):
        return Features(grammar=True)


def allows(grammar, text):
    """GBNF as a regular expression, with JSON nested no deeper than one list."""
    rules = dict(line.split(" ::= ", 1) for line in grammar.splitlines()) | {"any": "number"}

    @cache
    def pattern(token):
        if token in rules:
            return f"(?:{''.join(map(pattern, TOKEN.findall(rules[token])))})"
        if token[0] == '"':
            literal = token[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
            return f"(?:{re.escape(literal)})"
        return token

    return bool(re.fullmatch(pattern("root"), text))


async def grammar_for(agent, question, history=()):
    await agent.ask(question, model := Constrained(PLAIN), history)
    return model.requests[0].grammar


def book(seats: list[int], deck: Literal["top", "low"] = "low", note: str | None = None) -> str: ...


@pytest.mark.parametrize(
    ("reply", "allowed"),
    [
        ('Ask Func[book]: seats=[1, 2] deck="top" note="a \\"b\\""', True),
        ("Ask Func[book]: seats=[] note=null\nAsk Func[book]: seats=[3]", True),
        (PLAIN, True),
        ("A: Booked.", False),
        ("Ask Func[cancel]: seats=[1]", False),
        ('Ask Func[book]: deck="top"', False),
        ('Ask Func[book]: seats=[1] deck="roof"', False),
        ('Ask Func[book]: seats=["one"]', False),
        ("Ask Func[book]: seats=[1] price=3", False),
        ("Ask Func[book]: seats=[1]\nFunc[book] says: done", False),
    ],
)
async def test_calls_fit_the_schema(reply, allowed):
    grammar = await grammar_for(Agent("a", funcs={"book": Func.of(book)}), "Book")
    assert allows(grammar, reply) == allowed


@pytest.mark.parametrize("name", AGENTS)
async def test_what_an_agent_is_shown_it_may_write(name):
    await AGENTS[name].ask("Hi", model := Constrained(PLAIN))
    [request] = model.requests
    for asked, reply in zip(request.messages[1::2], request.messages[2::2], strict=False):
        assert not asked["content"].startswith("Q:") or allows(request.grammar, reply["content"])
    assert sum(len(message["content"]) for message in request.messages) < 4_500


async def test_a_copied_value_is_words_of_the_conversation():
    grammar = await grammar_for(ferry(), "two tickets to Fair Isle")
    assert allows(grammar, 'Ask Func[fare]: port="Fair Isle" people=2')
    assert not allows(grammar, 'Ask Func[fare]: port="Bute" people=2')


async def test_the_tagger_narrows_an_opening_question_but_not_a_follow_up():
    question = "boats to Mull for Friday"
    opening = await grammar_for(ferry(), question)
    assert allows(opening, "Ask Func[sailings]: Mull -> port; Friday -> day")
    assert not allows(opening, "Ask Func[sailings]: Friday -> port; Mull -> day")
    assert allows(opening, PLAIN)
    later = await grammar_for(ferry(), 'and on "Sunday"?', [Transcript(question, answer="09:15")])
    assert allows(later, "Ask Func[sailings]: Mull -> port; Sunday -> day")


async def test_pairs_are_read_and_a_second_try_is_free():
    twice = "Ask Func[sailings]: Mull -> port; Coll -> port"
    model = Constrained(twice, "Ask Func[sailings]: mull -> port; Friday -> day", "A: 09:15")
    turn = await ferry().ask("boats to mull for Friday", model)
    assert [step.args for step in turn.steps] == [{"port": "mull", "day": "Friday"}]
    assert allows(model.requests[-1].grammar, "Ask Func[sailings]: Isle of Mull -> port")
    assert allows(model.requests[-1].grammar, "A: 09:15")


async def test_the_line_that_opens_a_plain_answer_is_not_kept():
    turn = await ferry().ask("Hi", Constrained(PLAIN))
    assert (turn.thought, turn.answer) == ("", "Hello.")


@settings(max_examples=50)
@given(st.dictionaries(st.sampled_from(["port", "day"]), st.text('ab =;"é-', min_size=1)))
def test_pairs_read_back(args):
    assert dict(read_pairs(write_pairs(args), ferry(0).funcs["sailings"])) == args


def test_auto_on_the_embedded_model_goes_by_the_examples():
    model = connect(ModelSettings(), {})
    assert dialect_for(ferry(), model)[0] == "codeshot"
    assert dialect_for(ferry(0), model)[0] == model.learned_dialect == "tools"
