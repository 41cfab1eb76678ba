from dataclasses import replace

import pytest


async def test_a_worker_opens_no_socket(fake, connect, heard):
    worker = await connect(worker=True)
    assert worker.healthy
    assert ([name for name, _ in fake.calls], heard.connections) == (["auth.test"], 0)
    await worker.close()
    assert not worker.healthy


@pytest.mark.parametrize("name", ["admin", "bob", "guest", "stranger"])
async def test_people_are_as_in_their_events(fake, sender, hear, name):
    message = await hear(name, "ask @bob of @helpers", mention=True)
    assert await sender.person(message.place.workspace, fake.id_of(name)) == message.author
    assert await sender.read(replace(message.place, thread=message.id), 0, 5) == [message]


async def test_names(fake, sender):
    keys = [*map(fake.id_of, ("general", "helpers", "bob")), "C404"]
    names = [await sender.name_of("slack:T0HOME", key) for key in keys]
    assert names == ["#general", "helpers", "bob", "C404"]
