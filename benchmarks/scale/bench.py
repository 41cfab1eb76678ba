"""An installation of one size, the ways to ask it something, and the clock."""

import asyncio
import base64
import gc
import os
import sys
from collections import deque
from contextlib import asynccontextmanager
from statistics import median
from time import perf_counter, process_time

from huggingface_hub.constants import HF_HUB_CACHE

from agents import Context, Limits, ModelSettings, connect, load
from agents.embeddings import embedder
from benchmarks.process import ENV, THREADSHOT, served
from benchmarks.scale import data, stalls
from bot.events import LOCAL
from storage import settings, web
from storage.database import Database
from storage.versions import EVERYWHERE
from tests.fakes.model import Line
from tests.fakes.site import Site
from tests.web.site import Client

CHATS = ("Slack", "Discord")
IN_PROCESS = ("library", "the index alone")
WATCHED = [sys.executable, "-m", "benchmarks.scale.stalls"]
QUESTION = "When is the next boat to Bute?"


class Bench:
    def __init__(self, service, site, times, cpu):
        self.service, self.site, self.times = service, site, times
        self.folder = service.folder
        self.chats = dict(zip(CHATS, service.chats, strict=True))
        self.results = {}
        """Seconds and the longest stall, by case and interface."""
        self.script = deque()
        """What the model says next."""
        self.db = Database(self.folder / "bot.db")
        self.agents = {"ferry": load(data.FERRY)}
        """The library's."""
        model = connect(ModelSettings(**service.settings["model"]), {})
        self.context = Context(model, limits=Limits(steps=0))
        self._chosen = {}
        self.now = self._cpu_seconds if cpu else perf_counter
        service.model.brain = self._reply

    async def time(self, case, interface, action, runs=3):
        """The median of some runs of `action`, or of what it returns if that is a time."""
        seconds, seen = [], []
        record = self.folder / stalls.FILE
        before = record.stat().st_size
        gc.freeze()  # What the fakes have kept is not the library's to collect.
        watching = interface in IN_PROCESS and asyncio.create_task(stalls.watch(seen.append))
        await asyncio.sleep(0)
        for _ in range(runs):
            started = self.now()
            own = await action()
            seconds.append(own if isinstance(own, float) else self.now() - started)
            assert not self.script, f"{case}, {interface}: the model was not asked all its lines"
            await asyncio.sleep(stalls.TICK * 2)
        if watching:
            watching.cancel()
        else:
            seen = [*map(float, record.read_text()[before:].split())]
        self.service.model.requests.clear()
        stall = None if interface == "command line" else max(seen, default=0)
        self.results[case, interface] = median(seconds), stall
        print(
            f"  {case}, {interface}: {median(seconds):.3f} s, {stall or 0:.3f} s", file=sys.stderr
        )

    async def time_turns(self, case, interfaces, *lines, runs=3, **options):
        """Time a question to which the model replies with `lines`."""
        for interface in interfaces:

            async def turn(interface=interface):
                self.script += lines
                await self.ask(interface, **options)

            await self.time(case, interface, turn, 1 if interface == "command line" else runs)

    async def ask(self, interface, text=QUESTION, agent="ferry", files=None):
        """In a new conversation, until the whole answer is shown."""
        if interface in CHATS:
            await self.shown(interface, await self.say(interface, text, agent, files))
        elif interface == "HTTP":
            await self.send(await self.http.session(), text, agent, files)
        elif interface == "command line":
            await self.run("ask", *(() if agent == "auto" else ("--agent", agent)), text)
        else:
            turn = await self.agents[agent].ask(text, self.context)
            assert turn.outcome == "answered", turn.note

    async def say(self, interface, text=QUESTION, agent="ferry", files=None, where="general"):
        chat, person = self.chats[interface], "bob" if agent == "auto" else "alice"
        if agent not in ("auto", self._chosen.get(interface)):
            await chat.command(person, f"/agent use {agent}")
            self._chosen[interface] = agent
        return await chat.say(person, text, where, mention=True, files=files)

    async def shown(self, interface, message, outcome="answered"):
        query = (
            "SELECT id, outcome, transcript FROM turn"
            " WHERE platform = ? AND channel = ? AND message_id = ? AND NOT pending"
        )
        key = interface.lower(), message.spot.channel, message.id
        [(turn, ended, transcript)] = await soon(lambda: self.service.sql(query, *key))
        assert ended == outcome and '"status":"failed"' not in transcript, transcript[:1_000]
        return turn

    async def send(self, session, text=QUESTION, agent="ferry", files=None):
        uploads = [
            {"name": name, "content": base64.b64encode(content).decode()}
            for name, content in (files or {}).items()
        ]
        body = {"text": text, "agent": agent, "files": uploads}
        *_, turn = await self.events(f"{session}/messages", body)
        assert b'"outcome":"answered"' in turn and b'"status":"failed"' not in turn, turn[:1_000]

    async def events(self, path, body):
        async with self.http.open(path, body, headers={"Accept": "text/event-stream"}) as response:
            assert response.ok, await response.text()
            return (await response.read()).strip().split(b"\n\n")

    async def get(self, path):
        async with self.http.open(path) as response:
            assert response.ok, await response.text()
            await response.read()

    async def command(self, line, interface="Slack", **options):
        reply = await self.chats[interface].command("admin", line, **options)
        assert "went wrong" not in reply.text and "no agent called" not in reply.text, reply.text
        return reply

    async def spawn(self, *words):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        return await asyncio.create_subprocess_exec(
            *THREADSHOT, *words, cwd=self.folder, env=ENV | self.service.env, **pipes
        )

    async def run(self, *words, given=""):
        process = await self.spawn(*words)
        output, errors = await process.communicate(given.encode())
        assert not process.returncode, errors.decode()
        return output.decode()

    async def start(self):
        self.service.sql("DELETE FROM setting WHERE name = 'web'")
        await self.service.start()
        while not (urls := await self.db.read(settings.applying, EVERYWHERE, "web")):
            await asyncio.sleep(0.01)
        self.url = urls[0]

    async def token(self, kind):
        token = web.Token(kind=kind, workspace=data.WORKSPACE, person=kind, name=kind, role="admin")
        return await self.db.write(web.issue, token)

    def _reply(self, request):
        if not request.get("tools"):
            return "A summary: boats were asked about."
        return self.script.popleft() if self.script else Line("At 13:30.")

    def _cpu_seconds(self):
        own = process_time() + os.times().children_user + os.times().children_system
        return own + (self.service.cpu_seconds() if self.service.running else 0)


@asynccontextmanager
async def installation(times, cpu):
    """A running service, with `times` the usual number of agents, passages and turns."""
    async with served(["slack", "discord"], WATCHED) as service, Site() as site:
        service.env |= {"HF_HUB_CACHE": HF_HUB_CACHE, "HOME": str(service.folder)}
        service.settings["agents"]["default"] = "auto"
        service.settings["limits"]["steps"] = 0
        service.settings["web"] = {"listen": "127.0.0.1:0"}
        service.settings["network"] = {"allow_hosts": [site.host]}
        for name, source in data.AGENT_FILES.items():
            service.add_file(name, source)
        await embedder().embed(["Download the model, if need be."])
        workspaces = data.WORKSPACE, f"discord:{service.chats[1].home.id}", LOCAL
        async with data.filling(service.folder / "bot.db") as tx:
            data.add_agents(tx, workspaces, 100 * times)
            data.add_turns(tx, data.WORKSPACE, 100_000 * times)
        bench = Bench(service, site, times, cpu)
        bench.http = Client(bench, await bench.token("api"))
        await bench.start()
        try:
            await bench.ask("Slack", agent="auto")  # Until the agents are embedded.
            yield bench
        finally:
            await bench.context.model.close()
            await bench.db.close()


async def soon(condition):
    async with asyncio.timeout(120):
        while not (value := condition()):
            await asyncio.sleep(0.002)
    return value
