"""One thread in the terminal: what its person can do there, with nothing drawn yet."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import cast

from agents.errors import ThreadshotError
from agents.transcript import Step
from bot.config import Config
from bot.events import LOCAL, Attachment, Message, Place, Request
from bot.service import Service
from bot.sessions import session_id
from bot.terminal.adapter import Terminal
from bot.ui import Post, Reply
from storage import turns
from storage.tables import Turn, new_id

CHANNEL = "terminal"
Approve = Callable[[Step], Awaitable[bool]]


@asynccontextmanager
async def local_service(config: Config) -> AsyncIterator[Service]:
    """The service with the terminal as its only platform. The model is not started yet."""
    service = Service(config, [Terminal()])
    try:
        await service.start()
        yield service
    finally:
        await service.close(drain_seconds=2)


class Conversation:
    def __init__(self, service: Service, thread: str = "") -> None:
        self.service = service
        self.place = Place(LOCAL, LOCAL, CHANNEL, thread or new_id(), "direct")
        self._terminal = cast(Terminal, service.platforms[LOCAL])

    @property
    def posts(self) -> list[Post]:
        """What has been posted or changed since `take_posts`."""
        return list(self._terminal.posts.get(self.place, {}).values())

    def take_posts(self) -> list[Post]:
        return list(self._terminal.posts.pop(self.place, {}).values())

    async def say(self, text: str, agent: str = "", *, literal: bool = False) -> Turn | None:
        message = Message(self.place, new_id(), self._terminal.user, text, time.time(), True)
        return await self.service.inbox.receive(message, agent=agent, literal=literal)

    async def run(
        self, line: str, values: Mapping[str, str] | None = None, files: Sequence[Attachment] = ()
    ) -> Reply:
        """Run a command. With `values`, it is a form coming back."""
        replies: list[Reply] = []

        async def respond(reply: Reply) -> None:
            replies.append(reply)

        user, submitted = self._terminal.user, values is not None
        await self.service.act(
            Request(self.place, user, line, respond, values or {}, files, submitted)
        )
        return replies[-1]

    async def settle(self) -> None:
        """Wait until nothing runs. Cancelling this stops what does, as nobody would resume it."""
        try:
            await self.service.dispatcher.idle()
        except BaseException:
            await self.run("agent stop")
            raise

    async def decide(self, approve: Approve) -> bool:
        """Put each call that waits for approval to the person. False if there was none."""
        waiting = await self.service.db.read(turns.waiting_in, session_id(self.place))
        for turn in waiting:
            for key, step in turn.transcript.approvals().items():
                decision = "approve" if await approve(step) else "decline"
                await self.run(f"agent {decision} {turn.id} {key}")
        return bool(waiting)

    async def ask(self, question: str, agent: str, approve: Approve) -> Turn:
        """See one question through to its end, whatever its words, and show nothing."""
        asked = await self.say(question, agent, literal=True)
        await self.settle()
        while await self.decide(approve):
            await self.settle()
        self.take_posts()
        turn = await self.service.db.read(turns.get, asked.id) if asked else None
        if turn is None:
            raise ThreadshotError("The question was erased before it was answered. Ask again.")
        return turn
