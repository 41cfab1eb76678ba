import json
import signal

import pytest

from agents.models.scripted import call
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.model import Line


async def test_json_has_the_steps_and_the_usage(shell, model):
    model.script(call("calculate", expression="6*7"), "It is 42.")
    result = await shell.run("ask", "--json", "six sevens?")
    line = json.loads(result.stdout)
    assert min(line.pop("usage").values()) > 0
    assert line == {
        "agent": "assistant",
        "outcome": "answered",
        "answer": "It is 42.",
        "steps": [{"func": "calculate", "args": {"expression": "6*7"}, "result": "42"}],
    }
    assert result.exit_code == 0
    assert "Answering with fake" in result.stderr


async def test_each_line_is_a_question_in_a_new_session(shell, model):
    model.script("one", Line(status=400), "three")
    result = await shell.run("ask", "--json", input=b"\xef\xbb\xbfhelp\r\n\r\nstop\r\nuse dice")
    outcomes = [json.loads(line)["outcome"] for line in result.stdout.splitlines()]
    assert outcomes == ["answered", "failed", "answered"]
    assert shell.sql("SELECT question FROM turn") == [("help",), ("stop",), ("use dice",)]
    assert len(shell.sql("SELECT id FROM session")) == 3
    assert result.exit_code == 1
    assert "Not answered: The model server refused" in result.stderr


async def test_an_approval_is_declined_without_a_terminal(shell, model, wiper):
    model.script(call("wipe", what="all"), "I did not.")
    result = await shell.run("ask", "--json", "--agent", "Wiper", input="wipe it\n")
    line = json.loads(result.stdout)
    assert line["outcome"] == "answered"
    assert "declined" in line["steps"][0]["result"]
    assert not wiper.exists()


async def test_a_broken_agent_is_reported_and_the_others_answer(shell, model):
    shell.add_file("broken.py", "x = 1\n1 / 0\n")
    model.script("Red \x1b[31m\x9b\x07")
    result = await shell.run("ask", "hello")
    assert "broken.py:2: ZeroDivisionError" in result.stderr
    assert (result.exit_code, result.stdout) == (0, "Red \ufffd[31m\ufffd\ufffd\n")


async def test_python_agents_see_the_env_file(shell, monkeypatch):
    monkeypatch.setenv("SHIP", "outside")
    shell.write_env({"PORT": "Bute", "SHIP": "inside"})
    source = "import os, agents\na = agents.CodeShotAgent('{PORT} {SHIP}'.format(**os.environ))"
    shell.add_file("ferry.py", source)
    await shell.run("ask", "--agent", "ferry", "hello")
    assert "Bute outside" in shell.prompt()


@pytest.mark.parametrize(
    ("arguments", "input", "said"),
    [
        (["--agent", "dcie", "hi"], None, "There is no agent called `dcie`. Did you mean `dice`?"),
        (["--config", "nowhere.toml", "hi"], None, "There is no nowhere.toml."),
        ([" "], None, "The question is empty."),
        ([], "hi".encode("utf-16"), "The input is not UTF-8 text."),
    ],
)
async def test_a_fault_is_one_sentence(shell, model, arguments, input, said):
    result = await shell.run("ask", *arguments, input=input)
    assert (result.exit_code, result.stdout, model.requests) == (1, "", [])
    assert result.stderr.splitlines()[-1].startswith(said)


async def test_answers_come_as_they_are_ready_and_ctrl_c_is_quiet(shell):
    process = await shell.spawn("ask")
    process.stdin.write(b"hello\n")
    assert await process.stdout.readline() == b"OK\n"
    process.send_signal(signal.SIGINT)
    assert await process.wait() == 130
    assert len((await process.stderr.read()).splitlines()) == 1


async def test_route_needs_no_model(shell):
    async with FakeEmbeddings() as embeddings:
        shell.settings["model"] = {"name": "needs-a-key"}
        shell.settings["embeddings"] = {"name": "fake", "base_url": embeddings.url}
        shell.write_config()
        result = await shell.run("route", input="Roll a d20\n\nzebra quartz\n")
    assert result.stdout.splitlines() == ["dice", "-", "-"]
