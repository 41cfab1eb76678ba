import pytest

from bot.config import SlackConfig
from bot.slack.adapter import Slack
from bot.ui import Reply
from tests.fakes.slack import FakeSlack


class Recorder:
    """A listener that notes what it is told. A test may replace `answer`."""

    def __init__(self):
        self.messages, self.deletions, self.requests = [], [], []
        self.threads, self.connections = set(), 0

    async def follows(self, place):
        return place.thread in self.threads

    async def receive(self, message):
        self.messages.append(message)

    async def deleted(self, platform, channel, message_id):
        self.deletions.append(message_id)

    async def act(self, request):
        self.requests.append(request)
        await self.answer(request)

    async def answer(self, request):
        await request.respond(Reply(f"Ran {request.line}"))

    def reconnected(self, platform):
        self.connections += 1


@pytest.fixture
async def fake():
    async with FakeSlack() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
def heard():
    return Recorder()


@pytest.fixture
async def slack(fake, heard):
    slack = Slack(SlackConfig(**fake.config), *fake.env.values())
    await slack.start(heard)
    yield slack
    await slack.close()
