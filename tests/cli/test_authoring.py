import json
import tomllib

import pytest

from agents.models.scripted import call


@pytest.mark.parametrize(("flags", "file"), [((), "heat.md"), (("--python",), "heat.py")])
async def test_a_new_agent_is_found_and_works(shell, model, flags, file):
    config = shell.folder / "config.toml"
    config.write_text(f'\ufeff# Ours\r\n[model]\r\nbase_url = "{model.url}"\r\ndialect = "tools"')
    assert f"my-agents/{file}" in (await shell.run("agent", "new", "Heat", *flags)).stdout
    assert config.read_text().startswith("# Ours")
    assert tomllib.loads(config.read_text())["agents"] == {"paths": ["my-agents"]}

    model.script(call("to_fahrenheit", celsius=30), "86")
    asked = await shell.run("ask", "--json", "--agent", "heat", "30 C?")
    assert json.loads(asked.stdout)["steps"][0]["result"] == "86.0"
    assert "Ask Func[to_fahrenheit]" in (await shell.run("agent", "show", "heat")).stdout


async def test_new_never_overwrites(shell):
    shell.add_file("heat.py", "mine")
    result = await shell.run("agent", "new", "heat")
    assert (result.exit_code, "heat.py already exists" in result.stderr) == (1, True)
    assert "cannot be a name" in (await shell.run("agent", "new", "../up")).stderr
    assert [file.read_text() for file in (shell.folder / "my-agents").iterdir()] == ["mine"]


async def test_check_names_file_and_line_and_opens_no_database(shell):
    shell.add_file(
        "good.md", "I ask.\n## Examples\nQ: a\nAsk Agent[ghost]: b\nAgent[ghost] says: c\nA: d"
    )
    good = await shell.run("agent", "check", "my-agents/good.md")
    assert (good.exit_code, "good.md:4: warning" in good.stderr) == (0, True)

    shell.add_file("bad.md", "I call.\n## Examples\nQ: a\nAsk Func[x]: b\nFunc[x] says: c\nA: d")
    both = await shell.run("agent", "check", "my-agents")
    assert (both.exit_code, "my-agents/bad.md:4: " in both.stderr) == (1, True)
    assert "good is sound" in both.stdout
    assert not (shell.folder / "bot.db").exists()


async def test_add_puts_an_agent_in_the_database(shell):
    (shell.folder / "poet.md").write_text("---\ndescription: Rhymes\n---\nI rhyme.")
    await shell.run("agent", "add", "poet.md")
    assert "version 2" in (await shell.run("agent", "add", "poet.md")).stdout
    assert shell.sql("SELECT workspace, name FROM agent") == [("*", "poet")]
    assert "poet       Rhymes" in (await shell.run("agent", "list")).stdout
    assert 'paths = ["poet.py"]' in (await shell.run("agent", "add", "poet.py")).stderr


async def test_add_makes_the_checks_that_chat_does(shell):
    (shell.folder / "nosy.md").write_text("---\ndocuments: [notes/]\n---\nI look.")
    refused = await shell.run("agent", "add", "nosy.md")
    assert (refused.exit_code, "local path" in refused.stderr) == (1, True)
    assert shell.sql("SELECT name FROM agent") == []

    (shell.folder / "desk.md").write_text("---\nmcp: {desk: [find]}\n---\nI find.")
    added = await shell.run("agent", "add", "desk.md")
    assert (added.exit_code, "no MCP server `desk`" in added.stderr) == (0, True)
