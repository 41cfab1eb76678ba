import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agents.authoring.markdown import read_agent
from agents.authoring.markers import escape_markers, trim
from agents.authoring.parts import add_example
from agents.authoring.stanzas import parse_examples, write_example
from agents.transcript import ASK_AGENT, Step, Transcript
from tests.authoring.properties import FUNCS, check_agent_file, check_examples, shape

DICE = "Q: Roll 3d8\nAsk Func[roll]: 8 3\nFunc[roll] says: 5 3 8\nA: 16"
LINES = [
    *DICE.splitlines(),
    *("", "  ", "```", "```python", "~~~", "---", "## Funcs", "## Notes", "### Tests", "\\Q: x"),
    *("Thougth: x", "Finish[x]", "Observation: x", "  indented", "\\", "Q1 x", "a b", "name: x"),
    *("```Q: x", "x```", "A: ```", "## Examples", "<!-- x -->", "Action: roll[6]"),
]
TEXT = st.lists(st.sampled_from(LINES) | st.text(max_size=4), max_size=6).map("\n".join)


def read(text, **options):
    examples, problems = parse_examples(text, **options)
    assert not problems
    return shape(examples)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DICE.replace("\n", "\r\n"),
        "q: Roll 3d8\nask func [roll] : 8 3\nfunc[roll] Says:5 3 8\na : 16",
        DICE.replace(" ", "\xa0"),
        DICE.replace("Q:", "**Q:**").replace("A:", "**A**:"),
        "    " + DICE.replace("\n", "  \n\n    "),
        f"```text\n{DICE}\n```",
        f"```{DICE}```",
        f"### Dice\n{DICE}\n\n---\n",
        "Question: Roll 3d8\nAction 1: roll[8 3]\nObservation 1: 5 3 8\n\nAction 2: Finish[16]",
        "Question: Roll 3d8\nAction:roll[8 3]\nObservation: 5 3 8\nFinish[16]\nObservation:",
    ],
)
def test_what_people_type_reads_as_the_clean_text(text):
    assert read(text) == [[("Roll 3d8", [("", "roll", "8 3", "5 3 8", 0)], "", "16")]]


def test_values_keep_their_lines_and_indentation():
    answer = "Try:\n\n```python\nif x:\n    y()\n```"
    assert read(f"Q: a\nA: {answer}\n\nQ: b\nA:\n  \\Q: text") == [
        [("a", [], "", answer)],
        [("b", [], "", "  Q: text")],
    ]


def test_conversations_thoughts_groups_and_agents():
    text = """Q: one
Thought: first
Thought: second
Ask Func[a]: 1
Ask Agent[owner/some-one]: why?
Agent[owner/some-one] says: because
Func[a] says: 2
Func[coin] says: heads
Thought: done
A:
Q: two
A: yes"""
    steps = [
        ("first\nsecond", "a", "1", "2", 0),
        ("", ASK_AGENT, {"agent": "owner/some-one", "question": "why?"}, "because", 0),
        ("", "coin", "", "heads", 1),
    ]
    assert read(text) == [[("one", steps, "done", ""), ("two", [], "", "yes")]]


@pytest.mark.parametrize(
    "typo",
    [
        "Ask Fun[roll]: 8",
        "Ask Func[roll] 8",
        "Ask Func(roll): 8",
        "Func[roll] say: 8",
        "Thougth: x",
    ],
)
def test_a_misspelt_marker_is_an_error_or_in_python_a_warning(typo):
    for lenient in (False, True):
        _, [problem] = parse_examples(f"Q: a\n{typo}\nA: b", 10, lenient=lenient)
        assert (problem.line, problem.warning) == (11, lenient)
        assert "misspelt marker" in problem.message


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("Q: a", 1, "no answer"),
        ("Q:\nA: b", 1, "empty"),
        ("A: b", 1, "starts with a question"),
        ("Q: a\nAsk Func[x]: 1\nA: b", 2, "no result"),
        ("Q: a\nA: b\nA: c", 3, "after the answer"),
        ("Q: a\nA: b\n\nQ2: c\nA2: d", 4, "misspelt"),
        ("Hello\nQ: a\nA: b", 1, "outside any example"),
        ("Q: a\nFinish[b] then", 2, "End this with"),
        ("```\nQ: a\nA: b", 1, "never closed"),
        ("Q: a\nA: b\n\n" * 10_001, 30_001, "at most 10,000"),
    ],
    ids=range(10),
)
def test_faults_name_their_line(text, line, message):
    _, [problem] = parse_examples(text)
    assert problem.line == line
    assert message in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "Q: a\nFunc[f] says:\na: 1\nObservation: x\nA: b",
        "Q: a\nA: b\nThought: c",
        "Q: a\nAsk Agent[owner/handle]: b\nA: c",
        "Q: a\nA: Here is one.\nQuestion: why?",
    ],
)
def test_python_accepts_what_fixie_did(text):
    examples, problems = parse_examples(text, lenient=True)
    assert [len(rounds) for rounds in examples] == [1]
    assert all(problem.warning for problem in problems)


def test_escaping():
    text = "plain\nQ: a\r  Observation 2: b\n\\A: c"
    assert escape_markers(text) == "plain\n\\Q: a\r  \\Observation 2: b\n\\\\A: c"


@settings(max_examples=150)
@given(st.lists(TEXT, min_size=4, max_size=4), TEXT)
@example(["```Q: x\n```", "", "", "~~~"], "a\xa0b")
def test_any_transcript_can_be_taught(texts, query):
    question, thought, result, answer = (trim(re.sub("[\r\xa0]", " ", text)) for text in texts)
    step = Step("search", {"query": query}, result, thought)
    rounds = [Transcript(question or "?", [step], answer)]
    stanza = write_example(rounds, FUNCS)
    source = "---\nfuncs: search\n---\nHello.\n## Examples\n## Notes\nBye."
    source = add_example(add_example(source, stanza), stanza)
    agent = read_agent(source, name="x", funcs=FUNCS)
    assert shape(agent.examples) == shape([rounds, rounds])
    assert agent.instructions == "Hello.\n\n## Notes\nBye."


@given(TEXT, TEXT)
def test_any_text_gives_only_our_errors(one, other):
    check_examples(f"Q: {one}\nA: {other}")
    check_agent_file(f"---\n{one}\n---\n{other}")
