import asyncio

import pytest

from bot.config import DiscordConfig
from bot.discord.setup import application, diagnose
from bot.platform import PlatformError, Unavailable
from tests.fakes.chat import Fault, until


@pytest.mark.parametrize("token", ["wrong", "“curly”", "two\nlines"])
@pytest.mark.parametrize("worker", [False, True])
async def test_a_wrong_token_is_one_sentence(fake, connect, caplog, token, worker):
    with pytest.raises(PlatformError, match="refused DISCORD_TOKEN"):
        await connect(token=token, worker=worker)
    assert len(fake.calls) <= 1
    assert caplog.text == ""


async def test_dropped_sockets_resume_and_lose_nothing(fake, adapter, heard):
    for number in range(10):
        await fake.drop_sockets()
        await fake.say("alice", str(number), mention=True)
        await until(lambda n=number: heard.connections == n + 2)
    await until(lambda: len(heard.messages) == 10)
    assert [m.text for m in heard.messages] == list("0123456789")
    assert fake.sockets == 1


async def test_it_closes_in_the_middle_of_a_reconnect(fake, adapter, monkeypatch):
    async def hang(*_, **__):
        reconnecting.set()
        await asyncio.Event().wait()

    reconnecting = asyncio.Event()
    monkeypatch.setattr("discord.gateway.DiscordWebSocket.from_client", hang)
    await fake.drop_sockets()
    await reconnecting.wait()
    closing = asyncio.create_task(adapter.close())
    await until(closing.done)
    assert adapter.client.is_closed()


async def test_a_silent_socket_is_unhealthy_and_then_replaced(fake, connect, heard, hear):
    fake.heartbeat_seconds = 0.1
    adapter = await connect()
    await hear("alice", "before", mention=True)
    await until(lambda: adapter.healthy)
    await fake.drop_sockets(silently=True)
    await until(lambda: not adapter.healthy)
    await hear("alice", "meanwhile", mention=True)
    await until(lambda: adapter.healthy and len(fake.connections) == 1 and not fake.silent)
    assert heard.connections >= 2


async def test_the_last_connections_of_the_day_are_not_spent_at_once(fake, connect, caplog):
    fake.identifies_left = 20
    starting = asyncio.create_task(connect())
    await until(lambda: "Waiting 240 s" in caplog.text)
    starting.cancel()
    await asyncio.wait([starting])
    assert not fake.sessions


async def test_setup_learns_the_application(fake):
    app = await application(DiscordConfig(**fake.config), fake.env["DISCORD_TOKEN"])
    assert app.content_intent
    assert f"client_id={app.id}" in app.invite
    assert "applications.commands" in app.invite
    served = [(server.name, server.served) for server in app.servers]
    assert served == [("home", True), ("elsewhere", True), ("unserved", False)]


async def test_diagnose_names_each_fix(fake):
    config = DiscordConfig(**fake.config, guilds=[5])
    [refused] = await diagnose(config, "wrong")
    assert "Reset Token" in refused.fix
    fake.content_intent = False
    for role in fake.home.roles.values():
        role["permissions"] = str(int(role["permissions"]) & ~(1 << 35))
    findings = [f for f in await diagnose(config, fake.env["DISCORD_TOKEN"]) if f.fix]
    wanted = ["intent is off", "lacks: Create Public Threads.", "does not serve", "lists 5"]
    assert all(words in f.text for words, f in zip(wanted, findings, strict=True))
    assert [f.warning for f in findings] == [True, False, True, True]


async def test_start_can_be_tried_again(fake, build, heard):
    adapter = build()
    fake.fault = lambda name: Fault("503")
    with pytest.raises(Unavailable):
        await adapter.start(heard)
    fake.fault = None
    await adapter.start(heard)
    assert (heard.connections, fake.sockets) == (1, 1)
    await adapter.close()
