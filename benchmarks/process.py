"""The real `threadshot serve` in a process of its own, between the fakes, and its workload."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import psutil

from agents.models.scripted import call
from tests.fakes.chat import until
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel, Line
from tests.fakes.slack import FakeSlack
from tests.harness import Bot

PLATFORMS = {"slack": FakeSlack, "discord": FakeDiscord}
THREADSHOT = [shutil.which("threadshot", path=Path(sys.executable).parent) or "threadshot"]
LAUNCHER = [sys.executable, "-m", "benchmarks.launcher"]
# None of the developer's keys or proxies, and the code beside this file.
ENV = {"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).resolve().parent.parent)}

AGENT = '''
import asyncio
from pathlib import Path

from agents import CodeShotAgent

FEW_SHOTS = """
Q: Please take order 7
Ask Func[record]: number=7
Func[record] says: Recorded.
A: Order 7 is in the book.
"""
agent = CodeShotAgent("I keep the order book.", FEW_SHOTS, name="clerk")


@agent.register_func
async def record(number: int) -> str:
    """Write an order in the book."""
    with Path("book.txt").open("a") as book:
        print(number, file=book)
    await asyncio.sleep({seconds})
    return "Recorded."
'''
END = "That is all."


def question(number):
    return f"Please take order {number}"


def answer(number):
    return f"Order {number} is in the book. {'It will be packed and sent today. ' * 9}{END}"


def asked_in(request):
    """The number of the order that a request to the model is about."""
    said = [message["content"] for message in request["messages"] if message["role"] == "user"]
    return int(re.findall(r"take order (\d+)", "\n".join(said))[-1])


def one_call(request, chunks, pause, cheap_call=None):
    """The model's part: one call, then the answer in `chunks` that come `pause` seconds apart."""
    if not request.get("tools"):
        return Line("A summary: orders were taken.")
    if request["messages"][-1]["role"] != "tool":
        return Line(calls=[cheap_call or call("record", number=asked_in(request))])
    return Line(answer(asked_in(request)), chunks=chunks, pause=pause)


def is_draft(post):
    return "Stop" in post.controls


def answers(posts, number):
    """The posts that hold an order's whole answer, finished."""
    return [post for post in posts if post.text == answer(number) and not is_draft(post)]


class Program:
    """A bot in a process of its own, with `folder` as its home."""

    process = None

    def command_line(self):
        raise NotImplementedError

    @property
    def log(self):
        return self.folder / "serve.log"

    async def spawn(self):
        with self.log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command_line(),
                cwd=self.folder,
                env={"PATH": ENV["PATH"], "HOME": str(self.folder)} | self.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def running(self):
        return self.process is not None and self.process.returncode is None

    async def connected(self):
        """False if the process ended first."""
        await until(lambda: not self.running or all(chat.sockets for chat in self.chats), 120)
        return self.running

    async def start(self):
        await self.spawn()
        if not await self.connected():
            raise SystemExit(f"The service did not start:\n{self.log.read_text()}")

    async def stop(self, *, kill=False):
        if self.running:
            with suppress(ProcessLookupError):
                self.process.kill() if kill else self.process.terminate()
            await self.process.wait()
        await until(lambda: not any(chat.sockets for chat in self.chats))

    def cpu_seconds(self):
        """Of the whole process tree, with its children that have ended."""
        return sum(sum(process.cpu_times()[:4]) for process in self._tree())

    def megabytes(self):
        return sum(process.memory_info().rss for process in self._tree()) / 1e6

    def peak_megabytes(self):
        """As Linux recorded it, so no peak falls between two samples."""
        states = (Path(f"/proc/{process.pid}/status").read_text() for process in self._tree())
        return sum(int(kib) for s in states for kib in re.findall(r"VmHWM:\s*(\d+)", s)) * 1024e-6

    def _tree(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]


class Served(Program, Bot):
    def __init__(self, folder, model, chats, command, func_seconds):
        Bot.__init__(self, folder, model, *chats)
        self.chats, self.command = chats, command
        self.env |= ENV
        self.settings["agents"]["default"] = "clerk"
        self.settings["limits"] |= {"user_tokens_per_day": 0, "workspace_tokens_per_day": 0}
        self.settings["limits"]["queued_per_thread"] = 0  # A few people ask hundreds of questions.
        self.add_file("clerk.py", AGENT.format(seconds=func_seconds))

    def command_line(self):
        return [*self.command, "serve", "--config", self.write_config()]


@asynccontextmanager
async def served(platforms, command, *, func_seconds=0, keep=None):
    """A service that is yet to be started. Its files are left in `keep`, a new folder, if given."""
    async with AsyncExitStack() as exits:
        folder = Path(keep or exits.enter_context(tempfile.TemporaryDirectory())).resolve()
        folder.mkdir(parents=True, exist_ok=not keep)
        model = await exits.enter_async_context(FakeModel())
        chats = [await exits.enter_async_context(PLATFORMS[name]()) for name in platforms]
        service = Served(folder, model, chats, command, func_seconds)
        exits.push_async_callback(service.stop, kill=True)
        yield service


async def converse(chat, person, channel, numbers):
    """Ask in one new thread, each time once the last answer is whole. Returns the thread."""
    thread = None
    for number in numbers:
        said = await chat.say(person, question(number), thread or channel, mention=not thread)
        thread = said.thread
        await until(lambda: answers(chat.posts(thread), number), 120)  # noqa: B023
    return thread


def add_places(chat, people, channels):
    """The names of so many new people, and of so many new channels."""
    people, channels = [f"person{n}" for n in range(people)], [f"room{n}" for n in range(channels)]
    for name in people:
        chat.add_person(name)
    for name in channels:
        chat.add_channel(name)
    return people, channels
