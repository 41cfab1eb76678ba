"""The pictures in the docs: `python -m benchmarks.pictures [--all FOLDER]`.

The real service talks to the tests' fake Slack and a scripted model, and slack-blocks-to-jsx draws
what it sent. It needs npm and Chromium, and installs the renderer in the user's cache folder.
"""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from agents import call
from tests.fakes.chat import Response, until
from tests.fakes.model import FakeModel, Line
from tests.fakes.slack import FakeSlack
from tests.harness import Bot

ROOT = Path(__file__).parent.parent
RENDERER = ("slack-blocks-to-jsx@1.1.1", "react@18", "react-dom@18", "playwright-core@1")
IN_DOCS = ("thread", "create", "wrong", "review", "teach", "blocked", "rollback", "usage", "help")
WIDE, PHONE = 560, 375
DRAFTED = {
    "name": "leave",
    "description": "Questions about our leave policy",
    "instructions": "You explain our leave policy in a sentence or two.",
    "examples": [{"question": "Can I carry days over?", "answer": "Yes, up to five."}],
    "tests": [{"question": "Who approves leave?", "key_phrase": "your manager"}],
}
PAYER = """
from agents import CodeShotAgent

agent = CodeShotAgent("I refund tickets.")

@agent.register_func(approval=True)
def refund(ticket: str, pounds: float) -> str:
    return "refunded"
"""


class Album:
    def __init__(self, bot):
        self.bot, self.chat, self.screens = bot, bot.chat, {}

    def keep(self, name, *shown, width=WIDE):
        """Messages, and responses to commands, as they stand now."""
        parts = []
        for each in shown:
            if isinstance(each, Response) and each.form:
                parts.append({"name": "Threadshot", **each.view})
                continue
            for seen in each.messages if isinstance(each, Response) else [each]:
                if seen.author != "bot":
                    text = ("`@Threadshot` " if "<@" in seen.raw["text"] else "") + seen.text
                    parts.append({"name": seen.author, "blocks": [_markdown(text)]})
                elif seen.raw.get("blocks"):
                    view = {k: seen.raw[k] for k in ("title",) if k in seen.raw}
                    if seen.raw.get("type") in ("modal", "home"):
                        view["type"] = seen.raw["type"]
                    drawn = {"blocks": seen.raw["blocks"], "secret": "ts" not in seen.raw}
                    parts.append({"name": "Threadshot", **drawn, **view})
        self.screens[name] = deepcopy({"width": width, "parts": parts})

    async def command(self, name, line, ending="", person="admin", width=WIDE):
        response = await self.chat.command(person, line)
        await until(lambda: ending in response.text)
        self.keep(name, response, width=width)
        return response

    async def thread(self, name, question, *script, where="general"):
        self.bot.model.script(*script)
        answer = await self.bot.ask(question, where, "member", mention=where == "general")
        self.keep(name, *self.chat.messages(answer.spot))
        return answer


def _markdown(text):
    return {"type": "markdown", "text": text}


async def answers(album):
    bot, chat, model = album.bot, album.chat, album.bot.model
    await chat.command("member", "/agent use ferry")
    times = call("sailings", port="Bute", after="13:00")
    said = "There are sailings to Bute at **13:30** and **16:45**."
    answer = await album.thread("thread", "When can I get to Bute after lunch?", times, said)
    fare = call("fare", port="Bute", adults=2, cars=1)
    total = "That is **£22.80** one way."
    await album.thread(
        "thread", "How much for two of us and a car?", fare, total, where=answer.spot
    )
    many = [call("fare", port="Bute", adults=n) for n in range(1, 31)]
    long = await album.thread("thirty", "Price every group size", many, "Each ticket adds £3.80.")
    album.keep("details", await chat.click("member", long, "Details"))

    model.script(times, held := Line("Later", gate=asyncio.Event()))
    asked = await chat.say("member", "And to Bute tomorrow?", mention=True)
    await until(lambda: any(post.steps for post in chat.posts(asked.thread)))
    album.keep("running", *chat.messages(asked.thread))
    held.gate.set()
    await bot.idle()

    await chat.command("member", "/agent use refunds")
    model.script(call("refund", ticket="B-204", pounds=12.4))
    asked = await chat.say("member", "Refund ticket B-204", mention=True)
    await until(lambda: any("Approve" in post.controls for post in chat.posts(asked.thread)))
    album.keep("approval", *chat.messages(asked.thread))


async def story(album):
    chat, model = album.chat, album.bot.model
    model.script(json.dumps(DRAFTED))
    await album.command("create", "/agent-admin create answers questions about leave", "draft of")
    opened = await chat.command("admin", "/agent-admin try leave")
    await album.bot.idle()
    album.keep("try", opened, *chat.messages(chat.posts("general")[-1].thread))
    model.script("Ask your manager.")
    await album.command("publish", "/agent-admin publish leave", "is live")

    await chat.command("member", "/agent use leave")
    wrong = await album.thread("wrong", "How many days do I get?", "You get 10 days a year.")
    album.keep("wrong", *chat.messages(wrong.spot), await chat.click("member", wrong, "👎"))
    album.keep("thumbs", await chat.click("admin", wrong, "👎"))
    review = await album.command("review", "/agent-admin review leave")
    form = await chat.click("admin", review, "Teach")
    album.keep("teach", form)
    stanza = "Q: How many days do I get?\nA: You get 28 days a year."
    album.keep("taught", await chat.submit("admin", form, {"stanza": stanza}))
    await album.command("diff", "/agent-admin diff leave")
    model.script("Ask your manager.", "Ask your manager.")
    await album.command("republish", "/agent-admin publish leave", "is live")

    form = await album.command("edit", "/agent-admin edit leave")
    model.script("I cannot help with that.", "Ask your manager.")
    blocked = await chat.submit("admin", form, {"instructions": "Refuse everything."})
    await until(lambda: "Not published" in blocked.text)
    album.keep("blocked", blocked)
    album.keep("override", await chat.click("admin", blocked, "Publish anyway"))
    back = await chat.command("admin", "/agent-admin rollback leave")
    album.keep("rollback", back, await chat.command("admin", "/agent-admin history leave"))


async def managing(album):
    chat = album.chat
    people = {"editors": chat.id_of("member"), "channels": chat.id_of("general")}
    forms = {
        "access leave": people,
        "channel": {"helpers": chat.id_of("helpers")},
        "rules": {"alerts": chat.id_of("random"), "blocked": chat.id_of("guest")},
    }
    for line, values in forms.items():
        form = await album.command(line.split()[0], f"/agent-admin {line}")
        album.keep(f"{line.split()[0]}-saved", await chat.submit("admin", form, values))
    for line in ("cap channel 50k", "cap leave 20k", "cap", "register", "list", "audit", "help"):
        await album.command(f"admin-{line.split()[0]}", f"/agent-admin {line}")
    await album.command("usage", "/agent-admin usage")
    await album.command("own-usage", "/agent usage", person="member")
    await album.command("list", "/agent list")
    await album.command("help", "/agent help", person="alice", width=PHONE)
    album.keep("home", await chat.open_home("member"))


async def record(folder):
    async with FakeModel() as model, FakeSlack() as chat:
        chat.add_person("member")
        bot = Bot(folder, model, chat)
        bot.settings["limits"]["steps"] = 40
        bot.add_file("ferry.md", (ROOT / "examples/ferry.md").read_text("utf-8"))
        bot.add_file("refunds.py", PAYER)
        await bot.start()
        try:
            album = Album(bot)
            for scene in (answers, story, managing):
                await scene(album)
            return album.screens
        finally:
            await bot.stop()


def draw(screens, folder):
    if not (browser := shutil.which("chromium")) or not shutil.which("npm"):
        sys.exit("Install npm and chromium first.")
    home = user_cache_path("threadshot") / "renderer"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "node_modules/playwright-core").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", home, *RENDERER], check=True)
    script = shutil.copy(Path(__file__).with_suffix(".mjs"), home)
    (home / "screens.json").write_text(json.dumps(screens))
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["node", script, "screens.json", folder.resolve(), browser], cwd=home, check=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="draw every screen, into this")
    everything = parser.parse_args().all
    with TemporaryDirectory() as scratch:
        screens = asyncio.run(record(Path(scratch)))
    wanted = screens if everything else {name: screens[name] for name in IN_DOCS}
    draw(wanted, everything or ROOT / "docs/images")
