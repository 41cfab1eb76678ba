"""How fast are commands in a big workspace? `python -m benchmarks.commands`.

With 1,000 agents and 100,000 stored turns, each listed command is timed to its first reply, which
is what the platforms' 3 s deadline is about. The service is restarted once. Its first request waits
for the agents to be read. Cold is each command's first use after that, and warm the slowest of 5
more. The model answers at once.
"""

import asyncio
import random
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.models.scripted import ScriptedModel
from agents.transcript import Transcript, Usage
from bot import commands
from bot.config import Config
from bot.events import LOCAL, Person, Place, Request
from bot.service import Service
from bot.sessions import open_session
from bot.terminal.conversation import local_service
from bot.ui import Reply
from storage import audit, feedback, spend, turns, versions
from storage.database import Transaction
from storage.tables import Turn

AGENTS, TURNS, DAYS, REPEATS = 1_000, 100_000, 30, 5
ADMIN = Person("person-0", "admin", admin=True)
PLACE = Place(LOCAL, LOCAL, "general", "0")
SOURCE = (Path(__file__).parent.parent / "examples/ferry.md").read_text("utf-8")
ARGUMENTS = {"usage": str(DAYS), "cap": "user 50k", "use": "ferry-0"}


def fill(tx: Transaction) -> None:
    """Half of the turns are the first agent's, which the commands name."""
    chance, now = random.Random(0), time.time()
    for n in range(AGENTS):
        name = f"ferry-{n}"
        source = SOURCE.replace("name: ferry", f"name: {name}")
        for _ in range(2):
            versions.publish(
                tx, LOCAL, name, versions.add_draft(tx, LOCAL, name, source, "a", None)
            )
            audit.record(tx, LOCAL, ADMIN.id, ADMIN.name, f"published {name}")
    for n in range(TURNS):
        sent_at, person = now - chance.random() * DAYS * 86_400, f"person-{n % 199}"
        agent = f"ferry-{chance.randrange(AGENTS) if n % 2 else 0}"
        if n % 4 == 0:
            session = open_session(tx, Place(LOCAL, LOCAL, "general", str(n)), sent_at)
        transcript = Transcript("When is the next boat?", answer="At 13:30. " * 30)
        transcript.outcome = "answered" if n % 50 else "failed"
        where = {"workspace": LOCAL, "channel": "general", "agent": agent}
        turn = Turn(
            **where,
            session=session.id,
            platform=LOCAL,
            message_id=str(n),
            author=person,
            kind="question",
            transcript=transcript,
            sent_at=sent_at,
            state="done",
            pending=False,
        )
        turns.add(tx, turn)
        day = spend.day_of(sent_at)
        spend.charge(tx, Usage(500, 50), 0, **where, day=day, person=person, model="scripted")
        if n % 10 == 0:
            feedback.rate(tx, turn, person, chance.random() < 0.8)


async def first_reply(service: Service, line: str) -> float:
    if line.startswith("agent-admin publish"):
        draft = await service.registry.check(LOCAL, SOURCE.replace("name: ferry", "name: ferry-0"))
        await service.registry.add_draft(LOCAL, draft, ADMIN.name, None)
    replied, started = [], time.perf_counter()

    async def respond(reply: Reply) -> None:
        assert "went wrong" not in reply.text and "no agent called" not in reply.text, reply.text
        replied.append(time.perf_counter() - started)

    await service.act(Request(PLACE, ADMIN, line, respond))
    await service.dispatcher.idle()
    return replied[0]


async def autocomplete(service: Service) -> float:
    started = time.perf_counter()
    assert len(await service.suggest(PLACE, ADMIN, "ferry-1")) == 25
    return time.perf_counter() - started


def lines() -> list[str]:
    """Those that take an agent away each get one of their own."""
    found = []
    for number, each in enumerate(commands.signatures()):
        agent = f"ferry-{number if each.name in ('disable', 'remove') else 0}"
        words = [agent if p.kind == "agent" else "boats" for p in each.params if p.required]
        given = ARGUMENTS.get(each.name, " ".join(words))
        found.append(f"{each.group} {each.name} {given}".strip())
    return found


async def main(folder: Path) -> None:
    (file := folder / "config.toml").write_text('[agents]\ndefault = "assistant"')
    config = Config.load(file, {})
    async with local_service(config) as service:
        await service.db.write(fill)
    cases = {line: partial(first_reply, line=line) for line in lines()}
    async with local_service(config) as service:
        service.model = ScriptedModel(*["Done."] * 1_000)
        print(f"The first request after a restart: {await autocomplete(service):.1f} s\n")
        print("| Command | Cold, ms | Warm, ms |\n|---|---|---|")
        for title, case in ({"autocomplete": autocomplete} | cases).items():
            cold, *warm = [await case(service) for _ in range(1 + REPEATS)]
            print(f"| {title} | {cold * 1000:,.0f} | {max(warm) * 1000:,.0f} |", flush=True)
        after = []
        for _ in range(REPEATS):
            await service.registry.change(LOCAL, "ferry-0", status="enabled")
            after.append(await autocomplete(service) * 1000)
        print(f"| autocomplete after a change | {after[0]:,.0f} | {max(after[1:]):,.0f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
