"""Getting a usable reply from a strict server that misbehaves."""

import asyncio

import pytest
from pydantic import BaseModel

from agents import Context, ModelSettings, ScriptedModel, Transcript, call, connect, run
from agents.loop import finished
from agents.models.base import ModelUnavailable
from agents.summary import summarize
from tests.agents.scenes import (
    DIALECTS,
    SECRET,
    Watcher,
    agent_with,
    answering,
    calling,
    redact,
    roll,
)
from tests.fakes.model import Line


@pytest.fixture
async def context(model, monkeypatch):
    monkeypatch.setattr("agents.asking.FIRST_PAUSE", 0.001)
    client = connect(ModelSettings(base_url=model.url, name="fake"), {})
    yield Context(client, journal=Watcher(), redact=redact)
    await client.close()


@pytest.mark.parametrize("tools", ["reject", "ignore"])
async def test_auto_notices_a_server_without_tools_once(model, context, tools):
    model.tools = tools
    script = iter(["Ask Func[roll]: 6", "A: Seven."] * 2)
    model.brain = lambda body: "I guess 3." if body.get("tools") else next(script)
    for _ in range(2):
        model.requests.clear()
        turn = await agent_with(roll).ask("Roll", context)
        assert (turn.answer, turn.steps[0].result) == ("Seven.", "1d6 gave 7")
    assert len(model.requests) == 2


async def test_auto_keeps_tools_when_a_question_needed_none(model, context):
    model.script("Hello.", "No.", call("roll", sides=6), "Seven.")
    assert (await agent_with(roll).ask("Hi", context)).answer == "Hello."
    assert (await agent_with(roll).ask("Roll", context)).steps[0].status == "done"


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "printed",
    [
        '{"name": "roll", "arguments": {"sides": 6}}',
        'Sure.\n```json\n{"name": "roll", "parameters": {"sides": 6}}\n```',
        'Rolling. <tool_call>{"name": "roll", "arguments": {"sides": 6}}</tool_call>',
        '<tool_call>{"name": "roll", "arguments": {"sides": ',
        '[TOOL_CALLS] [{"name": "roll", "arguments": {"sides": 6}}]',
        "Sure.\nAsk Func[roll]: sides=6\n",
        "Sure.\nAction: roll[sides=6]\n",
        "**Action:** roll[sides=6]\n",
        "**Ask Func[roll]:** sides=6\n",
        'Sure: {"arguments": {"sides": 6}, "name": "roll"}',
        "[roll(sides=6, count=1)]",
    ],
)
async def test_a_printed_call_is_never_shown(model, context, dialect, printed):
    model.script(Line(printed, chunks=printed), answering(dialect, "Seven."))
    turn = await agent_with(roll, dialect=dialect).ask("Roll", context)
    assert turn.answer == "Seven."
    assert [step.result for step in turn.steps] in ([], ["1d6 gave 7"])
    assert not any("roll" in draft or "tool" in draft.lower() for draft in context.journal.drafts)
    assert model.violations == []


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_draft_never_holds_part_of_a_secret(model, context, dialect):
    text = answering(dialect, f"The key is {SECRET} I think")
    model.script(Line(text, chunks=text))
    await agent_with(dialect=dialect).ask("Key?", context)
    assert "The key is [secret] I" in context.journal.drafts
    assert not any("sk" in draft for draft in context.journal.drafts)


async def test_a_cut_off_reply_runs_no_call_and_shows_no_half_secret(model, context):
    model.script(Line(f"It is {SECRET[:-2]}", [call("roll", sides=6)], finish="length"))
    turn = await agent_with(roll).ask("Roll", context)
    assert (turn.outcome, turn.answer, turn.steps) == ("limit", "It is", [])


async def test_stopping_ends_the_stream_and_keeps_what_was_written(model, context):
    model.script(Line(chunks=["Once upon ", "a time"], gate=asyncio.Event(), gate_after=1))
    turn = Transcript("A story")
    task = asyncio.create_task(run(agent_with(), turn, context))
    await context.journal.heard.wait()
    task.cancel()
    assert not await finished(task)
    assert (turn.outcome, turn.answer) == ("stopped", "Once upon")
    assert turn.usage.output_tokens > 0


@pytest.mark.parametrize(
    "bad", [Line(""), Line("Half", finish=None), Line("Half", finish="drop"), Line(status=503)]
)
async def test_a_failed_reply_is_asked_for_again_but_not_for_ever(model, context, bad):
    model.script(bad, "Whole.", *[bad] * 4)
    assert (await agent_with().ask("Hi", context)).answer == "Whole."
    turn = await agent_with().ask("Hi", context)
    assert (turn.outcome, turn.answer, len(model.requests)) == ("failed", "", 6)
    assert turn.note


async def test_retry_after_is_honoured_unless_it_is_too_long(monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr("asyncio.sleep", sleep)
    busy, closed = (ModelUnavailable("Busy.", retry_after=after) for after in (7, 3600))
    turn = await agent_with().ask("Hi", ScriptedModel(busy, closed, "Hello."))
    assert (pauses, turn.outcome, turn.note) == ([7], "failed", "Busy.")


async def test_the_fallback_takes_over_in_its_own_dialect(model, context):
    model.script(call("roll", sides=6), *[Line(status=429, retry_after=0)] * 2)
    spare = context.model.fallback = ScriptedModel("A: Seven.", dialect="codeshot")
    assert (await agent_with(roll).ask("Roll", context)).answer == "Seven."
    assert spare.requests[0].messages[-1]["content"] == "Func[roll] says: 1d6 gave 7"


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_prompt_shrinks_to_fit_and_the_size_is_remembered(model, context, dialect):
    def dump():
        return "word " * 200_000

    model.context_tokens = 8_000
    history = [Transcript("talk " * 800, answer="Yes.", outcome="answered") for _ in range(50)]
    model.script(calling(dialect, "dump"), answering(dialect, "Long."))
    turn = await agent_with(dump, dialect=dialect).ask("Read it", context, history)
    assert turn.answer == "Long."
    assert len(model.violations) == 1
    turn = await agent_with().ask("word " * 50_000, context)
    assert (turn.outcome, "Shorten it" in turn.note) == ("failed", True)


async def test_a_summary_is_made_in_parts_that_fit(model, context):
    model.context_tokens = (await context.model.features()).context_tokens = 2_000
    model.brain = lambda body: f"Part {len(model.requests)}"
    turns = [Transcript("talk " * 400, speaker="Asker") for _ in range(5)]
    assert await summarize("Before", turns, context.model, context) == f"Part {len(model.requests)}"
    assert "Earlier: Part 1" in model.requests[1]["messages"][1]["content"]
    assert model.violations == []


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_typed_answer_is_checked_and_asked_for_again(dialect):
    class Town(BaseModel):
        name: str
        people: int

    replies = ['{"name": "Oban"}', 'Here: {"name": "Oban", "people": "8000"}']
    model = ScriptedModel(*(answering(dialect, text) for text in replies), dialect=dialect)
    turn = await agent_with(roll, answer_type=Town).ask("A town", model)
    assert turn.answer == '{"name":"Oban","people":8000}'
    assert "people: Field required" in model.requests[1].messages[-1]["content"]


async def test_an_agent_names_its_model():
    context = Context(ScriptedModel(), {"large": ScriptedModel("Hello.")})
    assert (await agent_with(model="large").ask("Hi", context)).answer == "Hello."
    assert "Did you mean `large`?" in (await agent_with(model="larg").ask("Hi", context)).note
