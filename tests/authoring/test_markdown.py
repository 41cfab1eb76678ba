import textwrap
from dataclasses import replace

import pytest

from agents.authoring.checks import missing_agents
from agents.authoring.markdown import read_agent
from agents.authoring.parts import (
    Parts,
    add_example,
    join_source,
    locate,
    split_source,
    to_markdown,
)
from agents.builtins import BUILTINS
from agents.errors import AgentError
from agents.funcs import Func
from tests.authoring.properties import FUNCS, shape

FERRY = """\
---
name: ferry
description: Sailing times
# Sums are for fares.
funcs: [calculate]
---
I help passengers.

## Examples

Q: Boats to Bute?
Ask Func[sailings]: port=Bute after=13:00
Func[sailings] says: 13:30
A: At 13:30.

## Funcs

```python
## Tests
def sailings(port: str, after: str = "00:00") -> str:
    return "13:30"
```

## Tests

Q: time?
Func[local_datetime] says: noon
A: noon
"""


def read(source, funcs=BUILTINS):
    return read_agent(source, name="Default", file="a.md", funcs=funcs)


def problems(source):
    with pytest.raises(AgentError) as caught:
        read(source)
    return caught.value.problems


@pytest.mark.parametrize(
    "source",
    [
        FERRY,
        "\ufeff\n" + FERRY.replace("\n", "\r\n"),
        textwrap.indent(FERRY, "  "),
        FERRY.replace("name: ferry", "Name:\xa0“Ferry”").replace("[calculate]", "calculate"),
        FERRY.replace("## Examples", "##examples:").replace("---", "—"),
    ],
    ids=range(5),
)
def test_reading(source):
    agent = read(source)
    assert (agent.name, agent.description) == ("ferry", "Sailing times")
    assert agent.instructions == "I help passengers."
    assert list(agent.funcs) == ["sailings", "calculate", "local_datetime"]
    assert agent.examples[0][0].steps[0].args == {"port": "Bute", "after": "13:00"}
    assert (len(agent.tests), agent.warnings) == (1, [])


def test_all_problems_come_at_once():
    source = FERRY.replace("description", "descripton").replace("port=Bute ", "")
    found = problems(source.replace("[calculate]", "[calculat]").replace("A: noon", ""))
    assert [(problem.file, problem.line) for problem in found] == [
        ("a.md", line) for line in (3, 5, 12, 26)
    ]
    assert "Did you mean `description`" in found[0].message


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("", 0, "needs instructions"),
        ("x" * 2_000_001, 0, "at most 2 MB"),
        ("x\n" * 100_001, 0, "100,000 lines"),
        ("---\nname: auto\n---\nx", 2, "reserved"),
        ("---\nname: My Agent\n---\nx", 2, "`my-agent`"),
        ("---\nname: a\nname: b\n---\nx", 3, "twice"),
        ("---\ndescription: a: b\n---\nx", 2, "not valid YAML"),
        ("---\ndescription: Helps in #general\n---\nx", 2, "quotes"),
        ("---\nname: &a x\nmodel: *a\n---\nx", 3, "aliases"),
        ("---\nfuncs: " + "[" * 5000 + "\n---\nx", 2, "nested"),
        ("---\ntemperature: hot\n---\nx", 2, "number"),
        ("---\napproval: [nothing]\n---\nx", 2, "not one of the Funcs"),
        ("---\nname: a\nx", 1, "never closed"),
        ("# Title\n---\nname: a\n---\nx", 2, "must come first"),
        ("x\n## Exmaples\nQ: a\nA: b", 2, "`## Examples`"),
        ("## Examples\nQ: a\nA: b\n### Tests\nQ: a\nA: b", 4, "`## Tests`"),
        ("## Examples\nQ: a\nAsk Func[calculate]: 1\nFunc[calculate] says: 1\nA: 1", 3, "`funcs`"),
        (FERRY.replace("-> str:", "-> str"), 20, ""),
    ],
    ids=range(18),
)
def test_faults_name_their_line(source, line, message):
    assert any(p.line == line and message in p.message for p in problems(source))


def test_other_headings_are_instructions():
    agent = read("One.\n## Examples\nQ: a\nA: ```\n## code\n```\n\n## Style\nQ: c\nA: d")
    assert agent.instructions == "One.\n\n## Style\nQ: c\nA: d"
    assert agent.examples[0][0].answer == "```\n## code\n```"
    assert [(agent.name, warning.line) for warning in agent.warnings] == [("default", 9)]


def test_marks_neither_touch_the_host_nor_lower_its_approval():
    host = FUNCS | {"coin": replace(FUNCS["coin"], approval="admin")}
    agent = read("---\nfuncs: roll, coin\napproval: [roll, coin]\nprivate: roll\n---\nx", host)
    marks = [(func.approval, func.private) for func in agent.funcs.values()]
    assert marks == [("asker", True), ("admin", False)]
    assert host["roll"].approval is None


def test_a_missing_agent_is_a_warning():
    def ask_agent(agent: str, question: str): ...

    source = "## Examples\nQ: a\nAsk Agent[me/dice]: b\nAgent[me/dice] says: c\nA: d"
    agent = read(source, {"ask_agent": Func.of(ask_agent)})
    assert missing_agents(agent, ["dice"]) == []
    assert [(p.line, p.warning) for p in missing_agents(agent, [])] == [(3, True)]


def test_a_form_loses_nothing():
    parts = split_source(FERRY)
    assert parts.settings == "# Sums are for fares.\nfuncs: [calculate]"
    assert join_source(parts) == FERRY
    pasted = replace(parts, funcs=f"```python\n{parts.funcs}\n```")
    assert split_source(join_source(pasted)) == parts


@pytest.mark.parametrize(
    "text", ["---\nname: x\n---", "a\n## Funcs\n\\## Tests", "```", "a: #b, “c”"]
)
def test_text_stays_in_its_field(text):
    parts = Parts("007", text, text, "Q: a\nA: b\n## Funcs")
    agent = read(join_source(parts))
    assert (agent.name, agent.description, agent.instructions) == ("007", text, text)
    assert agent.examples[0][0].answer == "b\n## Funcs"
    assert split_source(agent.source).instructions == text


def test_problems_map_to_fields():
    parts = Parts("no good", "", "One.\nTwo.", "Q: a\nA: b\n\nQ: c", "x = 1\ndef (")
    places = [locate(parts, problem.line) for problem in problems(join_source(parts))]
    assert places == [("name", 1), ("examples", 4), ("funcs", 2)]


def test_teaching_adds_only_the_stanza():
    taught = add_example(FERRY, "Q: a\nA: b")
    assert taught == FERRY.replace("At 13:30.\n", "At 13:30.\n\nQ: a\nA: b\n")
    assert add_example("Hi.", "Q: a\nA: b", "Tests") == "Hi.\n\n## Tests\n\nQ: a\nA: b\n"


def test_an_agent_can_be_shown_without_its_code():
    agent = read(FERRY)
    shown = to_markdown(agent)
    assert "def " not in shown
    assert shape(read(shown, agent.funcs).examples) == shape(agent.examples)
