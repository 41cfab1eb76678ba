import pytest

from agents.models.settings import ModelSettings, connect
from tests.fakes.model import FakeModel


@pytest.fixture
async def server():
    async with FakeModel() as fake:
        yield fake


@pytest.fixture
async def client(server):
    """Makes clients of the fake server, and closes them afterwards."""
    made = []

    def make(env=None, main=True, **settings):
        settings = ModelSettings(**{"base_url": server.url, **settings})
        made.append(connect(settings, env or {}, main=main))
        return made[-1]

    yield make
    for model in made:
        await model.close()


@pytest.fixture(params=["chat", "responses"])
def model(request, client):
    return client(api=request.param)
