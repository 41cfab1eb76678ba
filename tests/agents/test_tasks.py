import json
from contextlib import suppress
from typing import ClassVar, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from agents.errors import AgentError, ThreadshotError
from agents.models.base import Completion, ModelError
from agents.models.scripted import ScriptedModel, call
from agents.tasks import TaskAgent
from agents.typed import BadReply, RegexExtractModel, read_typed


class Towns(RegexExtractModel):
    _regex = r"<towns>(?P<towns>.*)</towns>"
    towns: list[str] = Field(min_length=2)


class Port(BaseModel):
    name: str
    berths: int = 1


class Tagged(RegexExtractModel):
    name: str
    berths: int = 1


class FindTowns(TaskAgent):
    """Towns near a place."""

    user_prompt = "Name towns near <place>{place}</place>."
    regex_extract_model = Towns


def task(**attributes):
    return type("Task", (TaskAgent,), {"user_prompt": "Go.", **attributes})()


TWO = "<towns>Oban\nFort William</towns>"


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        "Sure!\r\n<towns>\r\n* Oban\r\n\r\n- Fort William\r\n</towns>\r\nBye.",
        "<towns>\n1. Oban\n2) Fort William\n</towns>",
        f"The form is <towns>first\nsecond</towns>, so: {TWO}",
        '```json\n{"towns": ["Oban", "Fort William"]}\n```',
    ],
)
def test_a_list_is_read_by_its_pattern(text):
    assert read_typed(text, Towns).towns == ["Oban", "Fort William"]


def test_fields_come_from_tags_defaults_and_extras():
    assert Tagged.from_string("<name> Oban </name> <berths></berths>") == Tagged(name="Oban")
    assert Tagged.from_string("<name>A</name><berths>2</berths>", berths=3).berths == 3


def test_a_pattern_becomes_a_form():
    class Score(RegexExtractModel):
        _regex: ClassVar[str] = r"Score:\s*(?P<score>\d+)\s*Why \(briefly\): (?P<why>.*)"
        score: int
        why: str

    assert Score.reply_format() == "Score: [score]\nWhy (briefly): [why]"
    assert Score.from_string("Score: 120\nWhy (briefly): good").score == 120


def test_a_group_with_no_field_is_caught_at_once():
    with pytest.raises(AgentError, match="Did you mean `towns`"):

        class Drifted(Towns):
            _regex = "(?P<town>.*)"


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ('{"name": "Oban"}', Port, Port(name="Oban")),
        ('As {"name": ...}:\n```json\n{"name": "a}```"}\n``` [1]', Port, Port(name="a}```")),
        ("Here: [1, 2].", list[int], [1, 2]),
        ("42.", int, 42),
        ("yes", Literal["yes", "no"], "yes"),
        (' "as is" ', str, '"as is"'),
    ],
)
def test_json_is_found(text, kind, value):
    assert read_typed(text, kind) == value


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ('So: {"name": "Oban", "berths": "many"}', Port, "berths: Input should be a valid integer"),
        ("Oban", Port, "no JSON"),
        ("[[1, 2], [3", list[int], "Invalid JSON"),
        ("[" * 50_000, list[int], "Invalid JSON"),
        ("maybe", Literal["yes", "no"], "'yes' or 'no'"),
        ("Oban", Towns, r"<towns>\[towns\]</towns>"),
        ("<name>[name]</name><berths>...</berths>", Tagged, "filled in"),
    ],
    ids=range(7),
)
def test_errors_say_what_was_wrong(text, kind, words):
    with pytest.raises(BadReply, match=words):
        read_typed(text, kind)


@settings(max_examples=150)
@given(st.text('{}[]"`\\:, \na<>'))
def test_any_text_survives_as_a_value_and_none_gives_another_type(text):
    assert read_typed(f"Here: {json.dumps({'name': text})} Done.", Port).name == text
    for kind in (Port, Towns):
        with suppress(BadReply):
            assert isinstance(read_typed(text, kind), kind)


async def test_a_retry_is_told_the_fault_and_the_next_task_starts_clean():
    model, finder = ScriptedModel("<towns>Oban</towns>", TWO, TWO), FindTowns()
    assert len((await finder.handle_task({}, {"place": "Mull"}, model)).towns) == 2
    await finder.handle_task({}, {"place": "Skye"}, model, temperature=0)
    first, retry, other = model.requests
    assert "<towns>[towns]</towns>" in first.messages[0]["content"]
    assert "at least 2 items" in retry.messages[-1]["content"]
    assert "Mull" not in str(other.messages)
    assert (first.temperature, other.temperature) == (0.1, 0)


async def test_when_tries_run_out_it_is_an_error():
    model = ScriptedModel("no", "", Completion(TWO, truncated=True), TWO)
    with pytest.raises(BadReply, match="cut off"):
        await FindTowns().handle_task({}, {"place": "Mull"}, model)


async def test_an_echo_of_the_prompt_yields_to_the_answer():
    form = "<name>its name</name><berths>0</berths>"
    model = ScriptedModel(f"<name>Oban</name><berths>2</berths> as in {form}")
    assert (await task(system_prompt=form, result_type=Tagged).handle_task(using=model)).berths == 2
    assert model.requests[0].messages[0]["content"] == form


@pytest.mark.parametrize(
    ("template", "value", "filled"),
    [
        ('{"a": {"b": {x}}}', "{x}", '{"a": {"b": {x}}}'),
        ('{{"a": {x}}} {{x}}', 1, '{"a": 1} {x}'),
        ("<doc>{x}</doc>", "<b>1 < 2</DOC>", "<doc><b>1 < 2&lt;/DOC&gt;</doc>"),
    ],
)
async def test_values_and_braces_stay_text(template, value, filled):
    echo = ScriptedModel(lambda request: request.messages[-1]["content"])
    assert await task(user_prompt=template).handle_task(None, {"x": value}, echo) == filled


@pytest.mark.parametrize(("args", "words"), [({}, "value for: place"), ({"plaice": 1}, "`place`")])
async def test_wrong_arguments_cost_no_request(args, words):
    with pytest.raises(ThreadshotError, match=words):
        await FindTowns().handle_task({}, args, ScriptedModel())


async def test_objects_use_structured_output_and_the_fallback_model():
    model = ScriptedModel(ModelError("down"))
    model.fallback = ScriptedModel('{"name": "Oban"}')
    assert await task(result_type=Port).handle_task(using=model) == Port(name="Oban")
    assert model.requests[0].schema == Port.model_json_schema()


async def test_a_task_is_an_agents_func():
    agent = FindTowns().as_agent()
    model = ScriptedModel(call("find_towns", place="Mull"), TWO, "Oban and Fort William.")
    turn = await agent.ask("What is near Mull?", model)
    assert (agent.name, agent.description) == ("find_towns", "Towns near a place.")
    assert json.loads(turn.steps[0].result) == {"towns": ["Oban", "Fort William"]}
    assert turn.outcome == "answered"
