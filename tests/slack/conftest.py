import pytest

from bot.config import SlackConfig
from bot.slack.adapter import Slack
from tests.adapters import adapter, both, connect, hear, heard, sender  # noqa: F401 - fixtures
from tests.fakes.slack import FakeSlack


@pytest.fixture
async def fake():
    async with FakeSlack() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
def build(fake):
    return lambda **settings: Slack(SlackConfig(**fake.config | settings), *fake.env.values())
