"""A listener and fixtures for testing an adapter alone. Each platform adds `fake` and `build`."""

import asyncio

import pytest

from bot.ui import Option, Param, Reply, Signature
from tests.fakes.chat import until

SIGNATURES = [
    Signature("agent", "use", "Pick", (Param("name", "Which", "agent", required=False),)),
    Signature("agent", "ask", "Ask", (Param("name", "Which", "agent"), Param("text", "Q", "text"))),
    Signature("agent-admin", "register", "Add", (Param("file", "It", "file", required=False),)),
]


class Recorder:
    """A listener that keeps what it is told, and answers each command with `replies`."""

    def __init__(self):
        self.messages, self.deletions, self.requests = [], [], []
        self.followed, self.claimed, self.workspaces = set(), set(), {}
        self.replies = [Reply("ok")]
        self.connections = 0

    async def follows(self, place):
        return place.thread in self.followed

    async def receive(self, message):
        self.messages.append(message)

    async def deleted(self, platform, channel, message_id):
        self.deletions.append((channel, message_id))

    async def first_to_hear(self, event):
        is_first = event not in self.claimed
        self.claimed.add(event)
        return is_first

    async def act(self, request):
        self.requests.append(request)
        await self.answer(request)

    async def answer(self, request):
        for reply in self.replies:
            await request.respond(reply)

    async def suggest(self, place, person, typed):
        return [Option(name, name) for name in ("dice", "assistant") if name.startswith(typed)]

    def signatures(self):
        return SIGNATURES

    async def choose_workspace(self, person, among):
        return self.workspaces.get(person)

    async def remember_workspace(self, person, workspace):
        self.workspaces[person] = workspace

    def reconnected(self, platform):
        self.connections += 1

    def hold_commands(self):
        """Answer none until the returned event is set."""
        go, answer = asyncio.Event(), self.answer

        async def held(request):
            await go.wait()
            await answer(request)

        self.answer = held
        return go

    def peer(self):
        """The listener of a second process, which shares what the database would hold."""
        peer = Recorder()
        peer.followed, peer.claimed, peer.workspaces = self.followed, self.claimed, self.workspaces
        return peer


@pytest.fixture
def heard():
    return Recorder()


@pytest.fixture
async def connect(build, heard):
    started = []

    async def connect(listener=heard, *, worker=False, **settings):
        started.append(adapter := build(**settings))
        await (adapter.start_sending if worker else adapter.start)(listener)
        return adapter

    yield connect
    for adapter in started:
        await adapter.close()


@pytest.fixture
async def adapter(connect):
    return await connect()


@pytest.fixture(params=["serve", "worker"])
async def sender(request, adapter, connect):
    """The connected adapter, and then a worker's beside it."""
    return adapter if request.param == "serve" else await connect(worker=True)


@pytest.fixture
async def both(adapter, connect, heard):
    """The listeners of two connected adapters."""
    await connect(peer := heard.peer())
    return heard, peer


@pytest.fixture
def hear(fake, heard):
    """Say something, and return it as the listener got it."""

    async def hear(*args, **options):
        said = await fake.say(*args, **options)
        return await until(lambda: next((m for m in heard.messages if m.id == said.id), None))

    return hear
