from dataclasses import replace

import pytest

from bot.config import DiscordConfig
from bot.discord.adapter import Discord
from tests.adapters import adapter, both, connect, hear, heard, sender  # noqa: F401 - fixtures
from tests.fakes.discord import FakeDiscord


@pytest.fixture
async def fake():
    async with FakeDiscord() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
def build(fake):
    def build(token=fake.env["DISCORD_TOKEN"], **settings):
        return Discord(DiscordConfig(**fake.config | settings), token)

    return build


@pytest.fixture
async def thread(adapter, hear):  # noqa: F811 - fixtures
    message = await hear("alice", "hello", mention=True)
    place = replace(message.place, thread=message.id)
    await adapter.open_thread(place, "hello")
    return place
