import asyncio
import io
import os
import re
import signal
import sys
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.console import Console

from agents.models.scripted import call
from bot.commands import signatures
from bot.config import Config
from bot.terminal.choices import command_in
from bot.terminal.drawing import draw
from bot.ui import Post, Steps
from tests.fakes.chat import until
from tests.fakes.model import Line


async def test_piped_lines_share_a_conversation_and_its_commands(shell, model):
    model.script(call("calculate", expression="6*7"), "42.", Line(status=400), "Second try.")
    result = await shell.run("chat", input="six sevens\n/1\n/USE Dice\n/etc/hosts?\n/retry\n/9\n")
    assert result.stdout.startswith("42.\n")
    assert "Result: 42" in result.stdout
    assert result.stdout.endswith("Second try.\n")
    assert "▸ calculate" in result.stderr
    assert "There is no choice /9" in result.stderr
    assert all(said in shell.prompt() for said in ("You roll dice", "six sevens", "/etc/hosts?"))


async def test_a_menu_is_chosen_from_by_number(shell):
    await shell.run("chat", input="/agent list\n/2\nhello\n/quit\nnever asked\n")
    assert shell.sql("SELECT question, agent FROM turn") == [("hello", "dice")]


async def test_files_go_in_by_path_and_come_out_without_overwriting(shell):
    (shell.folder / "my poet.md").write_text("---\nname: poet\n---\nI rhyme.")
    (shell.folder / "poet.md").write_text("mine")
    typed = "/register gone.md\n/register\n/agent-admin register 'my poet.md'\n/export poet\n"
    result = await shell.run("chat", input=typed)
    assert "There is no file at gone.md" in result.stderr
    assert "A form needs a terminal" in result.stderr
    assert (shell.folder / "poet.md").read_text() == "mine"
    assert "I rhyme." in (shell.folder / "poet-2.md").read_text()


@pytest.mark.parametrize(
    ("typed", "line", "file"),
    [
        ("/register my poet.md", "agent-admin register", "my poet.md"),
        ("/register draft my\\ poet.md", "agent-admin register draft", "my poet.md"),
        ("/edit poet draft", "agent-admin edit poet draft", None),
        ("/ask dice my poet.md", "agent ask dice my poet.md", None),
    ],
)
async def test_a_path_is_told_from_the_words_before_it(shell, typed, line, file):
    (shell.folder / "my poet.md").touch()
    command, files = command_in(typed, signatures())
    assert (command, [each.name for each in files]) == (line, [file] if file else [])


async def test_a_piped_line_never_approves(shell, model, wiper):
    model.script(call("wipe", what="all"))
    result = await shell.run("chat", input="/ask wiper go\ny\n")
    assert "Declined wipe" in result.stderr
    assert not wiper.exists()


async def test_a_conversation_is_continued_by_one_chat_at_a_time(shell, model):
    assert "no earlier conversation" in (await shell.run("chat", "--continue", input="")).stderr
    model.script(Line("Never finished", gate=asyncio.Event(), gate_after=0), "Finished.")
    first = await shell.spawn("chat")
    first.stdin.write(b"go\n")
    await until(lambda: model.requests and Config.load().beside("chat").exists())

    refused = await shell.run("chat", "--continue", input="")
    assert (refused.exit_code, len(model.requests)) == (1, 1)
    assert "open in another" in refused.stderr
    assert (await shell.run("chat", input="/list\n")).exit_code == 0

    first.kill()
    await first.wait()
    assert (await shell.run("chat", "--continue", input="")).stdout == "Finished.\n"
    assert [*Config.load().beside("chat").parent.glob("*chat-*")] == []


def drawn(post):
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=200)
    console.print(draw(post))
    return console.file.getvalue()


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"\x1b\x9b\r\x07\n`[]()<>#-|x ", "&#27;", "```"])).map("".join))
@example("&#x202e; [a](&#27;) `\x1b]0;title\x07`")
def test_no_text_becomes_an_escape_sequence(text):
    assert not re.search("[\x1b\x9b\r\x07\u202e]", drawn(Post(Steps(text, (), ""), text)))


def test_markup_stays_text():
    text = "[bold]a[/bold] :smile: List<int>"
    assert drawn(Post(Steps(text, (), ""), text)).count(text) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
async def test_on_a_terminal(shell, model, wiper, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    ours, theirs = os.openpty()
    process = await shell.spawn("chat", stdin=theirs, stdout=theirs, stderr=theirs)
    screen = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.extend(os.read(ours, 65536)))

    async def see(*texts):
        for text in map(str.encode, texts):
            with suppress(TimeoutError):
                await until(lambda text=text: text in screen)
            assert text in screen, screen[-1500:].decode(errors="replace")
            del screen[: screen.index(text) + len(text)]

    async def press(keys, *texts):
        os.write(ours, keys.encode())
        await see(*texts)

    try:
        await see("Threadshot", "Rolls dice", "What is 348 * 27?", "›")
        model.script(Line("Half way there", gate=asyncio.Event(), gate_after=2))
        await press("/1\r", "Half", "is writing")
        process.send_signal(signal.SIGINT)
        await see("Stopped by", "›")

        model.script(call("wipe", what="all"), "Wiped it.")
        await press("/use wi", "per")
        await press("\t\r", "now answers", "›")
        await press("go\r", '"all"', "[y/N]")
        await press("y\r", "Wiped it.", "Details", "›")
        assert wiper.read_text() == "all"

        await press("/register\r", "Such as")
        await press("no good\r", "What it is for")
        await press("\r", "Who it is")
        await press("I rhyme.\rAlways.\x04", "Q: …")
        await press("\r\r\r\r", "Nothing was saved yet", "Such as", "│")
        await press("\x15poet\r\r", "Always.")
        await press("\x04\r\r\r\r", "poet", "›")
        assert "I rhyme.\nAlways." in shell.sql("SELECT source FROM agent_version")[0][0]

        await press("\x04")
        assert await process.wait() == 0
        history = Config.load().beside("history")
        assert ("+go\n" in history.read_text(), history.stat().st_mode & 0o777) == (True, 0o600)
        await shell.run("chat", input="/forget\n/2\n")
        assert not history.exists()
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
