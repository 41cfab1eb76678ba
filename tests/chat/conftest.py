"""An agent whose Funcs a test can watch and hold."""

import asyncio
import threading
from dataclasses import dataclass, field

import pytest

from agents import Context, Func, UserStorage
from agents.builtins import BUILTINS

WORKER = """\
---
funcs: [calculate, act, block, pay, wipe, note, dump]
---
I do chores.
"""


@dataclass
class World:
    done: list = field(default_factory=list)
    cancelled: int = 0
    gate: asyncio.Event = field(default_factory=asyncio.Event)
    thread_gate: threading.Event = field(default_factory=threading.Event)


@pytest.fixture
async def world(unstarted, monkeypatch):
    """Starts the bot with `worker` as its default agent."""
    world = World()

    async def act(what: str, hold: bool = False):
        world.done.append(what)
        try:
            await (world.gate.wait() if hold else asyncio.sleep(0))
        except asyncio.CancelledError:
            world.cancelled += 1
            raise
        return f"did {what}"

    def block():
        world.done.append("block")
        world.thread_gate.wait(30)

    async def pay(to: str, amount: int):
        world.done.append(f"pay {to} {amount}")
        return "paid"

    async def wipe():
        world.done.append("wipe")

    async def note(storage: UserStorage, context: Context, text: str = ""):
        storage.setdefault("notes", []).extend([text] if text else [])
        return f"{context.asker.name}'s notes: {', '.join(storage['notes'])}"

    async def dump():
        return "data " * 200_000

    approvals = {pay: "asker", wipe: "admin"}
    for function in act, block, pay, wipe, note, dump:
        func = Func.of(function, approval=approvals.get(function))
        monkeypatch.setitem(BUILTINS, func.name, func)
    unstarted.add_file("worker.md", WORKER)
    unstarted.settings["agents"]["default"] = "worker"
    await unstarted.start()
    yield world
    world.thread_gate.set()


@pytest.fixture
async def bot(unstarted, request):
    if "world" not in request.fixturenames:
        await unstarted.start()
    return unstarted
