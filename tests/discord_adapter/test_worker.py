import asyncio
from dataclasses import replace

import pytest

from bot.discord import servers
from bot.platform import PlatformError, Unavailable
from bot.ui import Post
from tests.fakes.chat import Fault, until


@pytest.fixture
def home(fake):
    return f"discord:{fake.home.id}"


async def test_a_worker_opens_no_socket_and_syncs_nothing(fake, connect, heard):
    worker = await connect(worker=True)
    assert worker.healthy
    await worker.close()
    assert not worker.healthy
    assert [name for name, _ in fake.calls] == ["me", "application"]
    assert (fake.sessions, heard.connections) == ({}, 0)


@pytest.mark.parametrize("where", ["secret", "forum", "voice", "nothreads", "dm"])
async def test_a_message_reads_as_it_was_heard(fake, sender, hear, thread, where):
    text = f"@botrole ask @bob of @helpers in <#{fake.id_of('random')}> or <#{thread.thread}>"
    message = await hear("admin", text, where)
    assert await sender.read(message.place, 0, 5) == [message]


async def test_people_and_names(fake, sender, home):
    names = ("owner", "admin", "bob", "stranger")
    people = [await sender.person(home, fake.id_of(name)) for name in names]
    assert [person.admin for person in people] == [True, True, False, False]
    assert [person.stranger for person in people] == [False, False, False, True]
    assert people[2].groups == {fake.id_of("helpers")}
    keys = [*map(fake.id_of, ("general", "helpers", "bob")), "5"]
    assert [await sender.name_of(home, key) for key in keys] == ["#general", "helpers", "bob", "5"]


async def test_which_servers_are_served(fake, adapter, sender):
    owner = fake.id_of("owner")
    for guild_id in (fake.guilds["unserved"].id, "5"):
        with pytest.raises(PlatformError, match="no longer served"):
            await sender.person(f"discord:{guild_id}", owner)
    later = await fake.join("later")
    await until(lambda: adapter.client.get_guild(int(later.id)))
    assert (await sender.person(f"discord:{later.id}", owner)).admin


async def test_a_changed_role_counts_once_the_server_is_forgotten(fake, connect, home, monkeypatch):
    monkeypatch.setattr(servers, "KEEP_SECONDS", 0)
    worker = await connect(worker=True)
    assert (await worker.person(home, fake.id_of("admin"))).admin
    fake.home.roles["admins"]["permissions"] = "0"
    assert not (await worker.person(home, fake.id_of("admin"))).admin


async def test_a_failed_look_up_can_be_tried_again(fake, connect, home):
    worker = await connect(worker=True)
    fake.fault = lambda name: Fault("503") if name == "channels" else None
    with pytest.raises(Unavailable):
        await worker.person(home, fake.id_of("bob"))
    fake.fault = None
    assert (await worker.person(home, fake.id_of("bob"))).name == "bob"


async def test_turns_share_one_look_at_the_server(fake, connect, hear, thread):
    worker = await connect(worker=True)
    new = replace(thread, thread=(await hear("alice", "new", mention=True)).id)

    async def turn(place, key):
        await worker.open_thread(place, "title")
        await worker.post(place, Post(text="answer"), key)

    await until(lambda: fake.commands)
    fake.calls.clear()
    await asyncio.gather(turn(thread, "a"), turn(new, "b"))
    await asyncio.gather(turn(thread, "c"), turn(new, "d"))
    calls = sorted(name for name, _ in fake.calls)
    assert calls == ["channels", "guild", "member", *["post"] * 4, "thread", "threads"]
