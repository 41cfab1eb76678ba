"""A running service between fakes, for tests that act as people would."""

import pytest

from bot.features.monitoring.feature import OTLP_ENDPOINTS
from bot.redaction import OURS
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.harness import Bot


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """A developer's own keys must never take a test to a real service."""
    for name in (*OURS, *OTLP_ENDPOINTS, "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def model():
    async with FakeModel() as model:
        yield model


@pytest.fixture(params=[FakeSlack, FakeDiscord], ids=["slack", "discord"])
async def chat(request):
    async with request.param() as chat:
        yield chat
        assert chat.violations == []
        assert chat.pings == []


@pytest.fixture
async def unstarted(chat, model, tmp_path, monkeypatch):
    monkeypatch.setattr("agents.asking.FIRST_PAUSE", 0.01)
    monkeypatch.setattr("bot.delivery.FIRST_SIGN", 0.05)
    monkeypatch.setattr("bot.platform.Platform.draft_seconds", 0.05)
    bot = Bot(tmp_path, model, chat)
    yield bot
    await bot.stop()
    assert model.violations == []


@pytest.fixture
async def bot(unstarted):
    await unstarted.start()
    return unstarted
