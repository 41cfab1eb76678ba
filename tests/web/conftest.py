import pytest

from tests.cli.conftest import WIPER, shell  # noqa: F401 - a fixture
from tests.fakes.slack import FakeSlack
from tests.web.site import Site


@pytest.fixture
async def unstarted(model, database, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("agents.asking.FIRST_PAUSE", 0.01)
    monkeypatch.chdir(tmp_path)
    site = Site(tmp_path, model)
    site.add_file("wiper.py", WIPER)
    yield site
    await site.stop()
    assert model.violations == []
    assert [each.getMessage() for each in caplog.get_records("call") if each.exc_info] == []


@pytest.fixture
async def site(unstarted):
    await unstarted.start()
    return unstarted


@pytest.fixture
async def slack(unstarted):
    """Starts the site beside the fake Slack."""
    async with FakeSlack() as slack:
        unstarted.chat, unstarted.env, unstarted.settings["slack"] = slack, slack.env, slack.config
        await unstarted.start()
        yield slack
        await unstarted.stop()
        assert slack.violations == []


@pytest.fixture
async def api(site):
    return await site.client()
