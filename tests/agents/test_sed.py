import asyncio
import shutil
import sys

import psutil
import pytest

from agents import sed
from agents.errors import FuncError
from agents.models.scripted import ScriptedModel, call
from agents.sed import Command, WriteSed, apply, edit, run_sed
from agents.typed import BadReply

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" and not shutil.which("gsed"), reason="needs GNU sed"
)

NUMBERS, CIRCLES = "1 20 300 4000 5000", "1 2○ 3○○ 4○○○ 5○○○"
WRONG = "sed -n 's/0/⚫️/2p'"


async def test_three_spellings_of_a_right_script_beat_a_commoner_wrong_one():
    right = ["sed 's/0/○/g'", "sed 's|0|○|g'", "sed y/0/○/", "sed -n 's/0/○/gp'", "sed s,0,○,g"]
    model = ScriptedModel(WRONG, WRONG, "I would use sed.", "sed 's/0/'", *right)
    vote = await edit("replace zeroes with unicode empty circle", NUMBERS, using=model)
    assert vote.winner.output.output == CIRCLES
    assert str(vote) == "5 of 9 samples agree."
    assert NUMBERS in model.requests[0].messages[-1]["content"]


async def test_only_the_expected_output_wins():
    model = ScriptedModel(*[WRONG] * 4, "sed s/0/○/g")
    vote = await edit("circles", f"\ufeff{NUMBERS}\r\n", CIRCLES + "\n", model)
    assert str(vote.winner.output.command) == "sed 's/0/○/g'"
    vote = await edit("circles", NUMBERS, CIRCLES, ScriptedModel(*[WRONG] * 24))
    assert vote.winner is None
    assert "expected output" in str(vote)


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        ("```bash\nsed -rn '/a/p' input.txt\n```", Command("/a/p", "En")),
        ("Use `sed -e 1d -e 's/a b/c/'` for that.", Command("1d\ns/a b/c/")),
        ("$ sed 's/`//g'\r\n", Command("s/`//g")),
    ],
)
def test_commands_are_read(reply, command):
    assert WriteSed().read(reply) == command


@pytest.mark.parametrize(
    "reply", ["sed -i 1d notes", "sed --file=notes", "sed 1d | sort", "sed 'a", "sed -n", "no"]
)
def test_other_flags_and_pipes_are_refused(reply):
    with pytest.raises(BadReply):
        WriteSed().read(reply)


@pytest.mark.parametrize(
    ("command", "mended", "output"),
    [
        (Command(r"s/\d+/N/"), Command("s/[0-9]+/N/", "E"), " aN \n"),
        (Command("s/a/b/", "n"), Command("s/a/b/"), " b12 \n"),
    ],
)
async def test_flags_are_mended_and_white_space_is_kept(command, mended, output):
    done = await apply(command, " a12 \n")
    assert (done.command, done.output) == (mended, output)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (":a;ba", "too long"),
        (":a;p;ba", "too much"),
        ("s/x/y/", "changed nothing"),
        ("d", "no text"),
        ("q5", "error"),
    ],
)
async def test_useless_scripts_drop_out(script, words, monkeypatch):
    await run_sed(Command(""), "")
    monkeypatch.setattr(sed, "WALL_SECONDS", 0.2 if script == ":a;ba" else 5)
    with pytest.raises(FuncError, match=words):
        await apply(Command(script), "abc")


async def test_files_are_out_of_reach(tmp_path):
    with pytest.raises(FuncError, match="sandbox"):
        await run_sed(Command(f"w {tmp_path}/out"), "a")
    assert not list(tmp_path.iterdir())


async def test_stopping_leaves_no_process():
    task = asyncio.create_task(run_sed(Command(":a;ba"), "a"))
    await asyncio.sleep(0.1)
    task.cancel()
    await asyncio.wait([task])
    assert not [child for child in psutil.Process().children() if child.name().endswith("sed")]


async def test_the_longest_text_passes_and_a_longer_one_is_refused():
    text = "é\n" * 50_000
    assert await run_sed(Command("s/é/e/"), text) == "e\n" * 50_000
    assert await run_sed(Command("q"), text) == "é\n"
    with pytest.raises(FuncError, match="100,000"):
        await edit("x", text + "x", using=ScriptedModel())


async def test_without_gnu_sed_it_names_the_fix(monkeypatch, tmp_path):
    monkeypatch.setattr(sed, "_program", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FuncError, match="brew install"):
        await edit("x", "y", using=ScriptedModel())


@pytest.mark.parametrize(
    ("question", "args", "samples", "result"),
    [
        ("a b", {"text": "a b", "expected": "guess"}, 3, "gives `x b`. 3 of 3 samples agree."),
        ("```\na\n a\n```", {}, 3, "gives\n```\nx\n x\n```\n3 of 3 samples agree."),
        ("```a b``` to ```x b```", {}, 1, "`sed s/a/x/` gives `x b`. That is as expected."),
        ("edit it", {}, 0, "Ask the user for it."),
    ],
)
async def test_the_bundled_agent(question, args, samples, result):
    from agents.bundled.sed import agent

    model = ScriptedModel(call("sed", request="a to x", **args), *["sed s/a/x/"] * samples, "Done.")
    turn = await agent.ask(question, model)
    assert turn.steps[0].result.endswith(result)
    assert turn.answer == "Done."
