import asyncio

import pytest

from bot.discord import interactions
from bot.discord.client import Client
from tests.fakes.chat import until

SHARDS = 3


@pytest.fixture
async def servers(fake):
    """The name of a server on each shard."""
    fake.shards = SHARDS
    found = {}
    while len(found) < SHARDS:
        guild = await fake.join(f"server{len(fake.guilds)}")
        found[fake.shard_of(guild.id)] = guild.name
        await asyncio.sleep(0.001)  # The shard follows from the millisecond in the id.
    return found


@pytest.fixture
def may_identify(monkeypatch):
    """In place of the five seconds that discord.py leaves between shards."""
    allowed = asyncio.Event()

    async def wait(self, shard_id, *, initial=False):
        if not initial:
            await allowed.wait()

    monkeypatch.setattr(Client, "before_identify_hook", wait)
    return allowed


async def test_the_start_waits_for_every_shard(fake, servers, may_identify, build, heard, hear):
    adapter = build()
    starting = asyncio.create_task(adapter.start(heard))
    await until(lambda: fake.sockets == 1)
    await asyncio.wait([starting], timeout=0.2)
    assert (starting.done(), adapter.healthy, heard.connections) == (False, False, 0)
    may_identify.set()
    await starting
    await until(lambda: adapter.healthy)
    assert (fake.sockets, heard.connections) == (SHARDS, 1)
    for name in servers.values():
        message = await hear("owner", name, name, mention=True)
        assert message.place.workspace == f"discord:{fake.guilds[name].id}"
    await hear("alice", "direct", "dm")
    assert len(heard.messages) == SHARDS + 1
    await adapter.close()


@pytest.mark.parametrize("shard", [0, SHARDS - 1])
async def test_one_shard_down(fake, servers, may_identify, connect, heard, hear, shard):
    fake.heartbeat_seconds = 0.5
    may_identify.set()
    adapter = await connect()
    await until(lambda: adapter.healthy)
    [socket] = [session.socket for session in fake.sessions.values() if session.shard == shard]
    connection = fake.connections[socket]
    fake.silent.add(socket)
    await until(lambda: not adapter.healthy)
    missed = await fake.say("owner", "meanwhile", servers[shard], mention=True)
    await hear("owner", "another shard", servers[1], mention=True)
    connection.abort()
    await until(lambda: adapter.healthy and heard.connections == 2)
    await until(lambda: missed.id in [message.id for message in heard.messages])


async def test_a_serve_with_shards_to_go_leaves_commands_to_one_that_is_ready(
    fake, servers, may_identify, connect, heard, monkeypatch
):
    monkeypatch.setattr(interactions, "_HEAD_START", 60)
    may_identify.set()
    await connect()
    may_identify.clear()
    starting = asyncio.create_task(connect(peer := heard.peer()))
    await until(lambda: fake.sockets == SHARDS + 1)
    first_to_hear = heard.first_to_hear

    async def slowly(event):
        await asyncio.sleep(0.05)
        return await first_to_hear(event)

    heard.first_to_hear = slowly
    assert (await fake.command("alice", "/agent use", "dm")).text == "ok"
    may_identify.set()
    await starting
    assert (len(heard.requests), peer.requests) == (1, [])
