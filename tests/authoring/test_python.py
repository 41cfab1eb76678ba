import sys

import pytest

from agents.authoring.fixie import AgentQuery, AgentResponse, LlmSettings
from agents.authoring.loading import load_file, load_paths
from agents.authoring.python import CodeShotAgent
from agents.builtins import BUILTINS
from agents.errors import AgentError
from agents.funcs import Message
from agents.models.scripted import ScriptedModel

DICE = '''\
from agents.authoring.python import CodeShotAgent

FEW_SHOTS = """
    Q: Roll 3d8
    Ask Func[roll]: 8 3
    Func[roll] says: 5 3 8
    A: 16
"""
agent = CodeShotAgent("I roll dice.", FEW_SHOTS)

@agent.register_func
def roll(query):
    sides, count = query.text.split()
    return " ".join([sides] * int(count))
'''


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


async def test_a_fixie_agent_runs(write):
    [agent] = load_file(write("Dice.py", DICE), BUILTINS)
    model = ScriptedModel("Ask Func[roll]: 6 2", "A: 12", dialect="codeshot")
    turn = await agent.ask("Roll 2d6", model)
    assert (agent.name, turn.steps[0].result, turn.answer) == ("dice", "6 6", "12")


async def test_fixies_other_shapes_run_without_the_loader():
    agent = CodeShotAgent("x", ["Q: a\nFunc[fixie_base_prompt] says: x\nA: b"])

    @agent.register_func(func_name="echo")
    def whole(query: AgentQuery, user_storage) -> AgentResponse:
        return AgentResponse(Message(query.message.text))

    @agent.register_func
    def several(text: str):
        yield from text.split()

    calls = 'Ask Func[echo]: {"query": 1}', "Ask Func[several]: a b", "Ask Func[fixie_base_prompt]:"
    turn = await agent.ask("?", ScriptedModel(*calls, "A: ok", dialect="codeshot"))
    assert [step.result for step in turn.steps] == ['{"query": 1}', "a", "x"]


def test_what_fixie_let_through_is_a_warning():
    shots = "Q: a\nFunc[fixie_made_up] says: b\nAsk Func[double]: x\nFunc[double] says: 2\nA: c"
    agent = CodeShotAgent("x", shots, llm_settings=LlmSettings("openai/gpt-4", 0.5, 9))

    @agent.register_func(approval=True)
    def double(number: int): ...

    agent.check()
    agent.check()
    assert [warning.warning for warning in agent.warnings] == [True] * 3
    assert (agent.model, agent.temperature, agent.max_tokens) == (None, 0.5, 9)
    assert agent.funcs["double"].approval == "asker"


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (DICE.replace("def roll", "def rol"), 5, "no Func `roll`"),
        (DICE.replace("A: 16", ""), 4, "no answer"),
        (DICE.replace("FEW_SHOTS)", "FEW_SHOTS, oauth_params=1)"), 9, "OAuth"),
        (DICE.replace("FEW_SHOTS)", "FEW_SHOTS, funcs=['clok'])"), 9, "`clock`"),
        (DICE + "agent.register_func(roll)", 15, "twice"),
        ("\n1 / 0", 2, "ZeroDivisionError"),
        ("\nraise SystemExit", 2, "exits"),
        ("\ndef (", 2, "SyntaxError"),
        ("import fixieai", 1, "import agents as fixieai"),
        (b"\n# caf\xe9", 2, "UTF-8"),
        ("x = 1", 0, "no agent"),
    ],
    ids=range(11),
)
def test_faults_name_file_and_line(write, source, line, message):
    path = write("dice.py", source)
    with pytest.raises(AgentError, match=message) as caught:
        load_file(path, BUILTINS)
    assert [(p.file, p.line) for p in caught.value.problems] == [(str(path), line)]


def test_a_broken_file_leaves_the_others_loaded(write, tmp_path):
    for name, text in {
        "broken.md": "",
        "dice.md": "I roll.",
        "dice.py": DICE,
        "helper.py": "x = 1",
        "README.md": "Not an agent.",
    }.items():
        write(name, text)
    agents, problems = load_paths([tmp_path, tmp_path / "dice.md", tmp_path / "gone"], BUILTINS)
    assert [agent.name for agent in agents] == ["dice"]
    assert [p.file for p in problems] == [
        str(tmp_path / n) for n in ("broken.md", "dice.py", "gone")
    ]


def test_each_folder_imports_its_own_neighbours(write, tmp_path):
    module = "from agents.agent import Agent\nfrom agent_words import WORD\nagent = Agent('', WORD)"
    for name in ("one", "two"):
        write(f"{name}/agent_words.py", f"WORD = '{name}'")
        write(f"{name}/{name}_agent.py", module)
    write("two/again.py", "from two_agent import agent")
    agents, problems = load_paths([tmp_path / "one", tmp_path / "two"], BUILTINS)
    assert {a.name: a.instructions for a in agents} == {"one_agent": "one", "two_agent": "two"}
    assert problems == []
