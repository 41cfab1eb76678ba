from dataclasses import replace

import pytest

from bot.config import DiscordConfig
from bot.discord.adapter import Discord
from tests.discord_adapter.recorder import Recorder
from tests.fakes.chat import until
from tests.fakes.discord import FakeDiscord


@pytest.fixture
async def fake():
    async with FakeDiscord() as fake:
        yield fake
        assert fake.violations == []


@pytest.fixture
def heard():
    return Recorder()


@pytest.fixture
async def connect(fake, heard):
    started = []

    async def connect(token=fake.env["DISCORD_TOKEN"], **settings):
        started.append(adapter := Discord(DiscordConfig(**fake.config | settings), token))
        await adapter.start(heard)
        return adapter

    yield connect
    for adapter in started:
        await adapter.close()


@pytest.fixture
async def adapter(connect):
    return await connect()


@pytest.fixture
def hear(fake, heard):
    """Say something, and return it as the listener got it."""

    async def hear(*args, **options):
        said = await fake.say(*args, **options)
        return await until(lambda: next((m for m in heard.messages if m.id == said.id), None))

    return hear


@pytest.fixture
async def thread(adapter, hear):
    message = await hear("alice", "hello", mention=True)
    place = replace(message.place, thread=message.id)
    await adapter.open_thread(place, "hello")
    return place
