"""A running service between fakes, for tests that act as people would."""

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from bot.config import STORAGE_VARIABLE
from bot.features.monitoring.feature import OTLP_ENDPOINTS
from bot.features.systems.secrets import KEY_VARIABLE
from bot.redaction import OURS
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.harness import Bot

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Or it also draws the literals of whichever of our modules the earlier tests happened to import.
providers._get_local_constants = providers.Constants


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Use PostgreSQL in place of SQLite.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: about SQLite alone, so `--postgres` leaves it out")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if not config.getoption("postgres"):
            return "postgres" not in item.fixturenames
        stores = {"database", "postgres"}.intersection(item.fixturenames)
        return stores and not item.get_closest_marker("sqlite")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(scope="session")
def postgres():
    """The server. A test that asks for it runs only with `--postgres`."""
    from tests.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture
def database(request, tmp_path, monkeypatch):
    """A new one, which every `Bot` and command uses. A test that has it runs on both kinds."""
    if not request.config.getoption("postgres"):
        yield tmp_path / "bot.db"
        return
    server = request.getfixturevalue("postgres")
    env = {STORAGE_VARIABLE: (url := server.new_database()), KEY_VARIABLE: "test-key-" * 4}
    monkeypatch.setattr(Bot, "storage", env)
    for name, value in (env | {"XDG_STATE_HOME": str(tmp_path / "state")}).items():
        monkeypatch.setenv(name, value)
    yield url
    server.drop_database(url)


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """A developer's own keys must never take a test to a real service."""
    for name in (*OURS, *OTLP_ENDPOINTS, "OPENAI_BASE_URL", STORAGE_VARIABLE, KEY_VARIABLE):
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
async def unstarted(chat, model, database, tmp_path, monkeypatch):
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
