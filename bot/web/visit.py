"""One request's person, and what they can do. Every place is made from who they are, so no name
or id that they send can reach another person's session."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, HTTPException
from fastapi import Request as HttpRequest

from agents.agent import Agent
from agents.text import did_you_mean
from agents.transcript import Transcript
from bot import ui
from bot.choosing import AUTO
from bot.context import ChatContext, Colleagues
from bot.events import Attachment, Message, Person, Place, Request
from bot.render import Progress, render
from bot.sessions import open_session, session_id
from bot.web import shapes
from bot.web.adapter import Web
from bot.web.names import random_name
from bot.web.settings import WEB
from storage import files, sessions, turns, web
from storage.database import Transaction
from storage.tables import Session, Turn, new_id

if TYPE_CHECKING:
    from bot.service import Service

DAY_BYTES = 500_000_000


@dataclass(frozen=True)
class Visit:
    platform: Web
    token: web.Token
    person: Person

    @property
    def service(self) -> Service:
        return self.platform.service

    def place(self, session: str = "") -> Place:
        return Place(WEB, self.token.workspace, f"web:{self.person.id}", session, "direct")

    async def agents(self) -> Mapping[str, Agent]:
        if (await self.service.policies.of(self.token.workspace)).blocks(self.person):
            raise HTTPException(403, "An admin has blocked you from using me.")
        return await Colleagues(self.service, self.place(), self.person).agents()

    async def agent_name(self, name: str) -> str:
        """An agent that this person may use, `auto`, or nothing for the default."""
        agents, name = await self.agents(), name.casefold()
        if name not in (*agents, AUTO, ""):
            raise HTTPException(404, f"There is no agent `{name}`.{did_you_mean(name, agents)}")
        return name

    async def context(self, agent: str) -> ChatContext:
        """For asking a model outside a turn, on this person's budget."""
        if refusal := (await self.service.policies.of(self.token.workspace)).refusal(self.place()):
            raise HTTPException(403, refusal)
        return ChatContext.of(self.service, self.place(), self.person, agent)

    def open(self, tx: Transaction, name: str = "") -> Session:
        """The session of this name, or a new one under a name that is not taken."""
        if not name:
            while sessions.get(tx, session_id(self.place(name := random_name()))):
                pass
        return open_session(tx, self.place(name), time.time(), asker=self.person.id, empty=True)

    async def session(self, name: str) -> Session:
        found = await self.service.db.read(sessions.get, session_id(self.place(name)))
        if found is None:
            raise HTTPException(404, "You have no session of that name.")
        return found

    async def turn(self, session: str, turn_id: str) -> Turn:
        turn = await self.service.db.read(turns.get, turn_id)
        if not turn or turn.session != session_id(self.place(session)) or turn.kind == "erased":
            raise HTTPException(404, "That session has no such turn.")
        return turn

    async def say(
        self,
        session: Session,
        text: str,
        agent: str,
        key: str,
        uploads: Sequence[shapes.Received] = (),
        earlier: Sequence[Transcript] = (),
    ) -> Turn:
        """Send a message, with `earlier` as its history. A key that this session has seen gives
        that message's turn, which is tried again if it was refused or failed."""
        service, place, key = self.service, self.place(session.thread), key or new_id()
        slot = f"{_digest(repr((session.id, key)))}/"
        sent = [(each.name, await asyncio.to_thread(_digest, each.content)) for each in uploads]
        message_id = slot + _digest(repr((key, text, agent, sent, earlier)))
        async with self.platform.sending.setdefault(slot, asyncio.Lock()):
            known = await service.db.read(web.turn_under, place.channel, slot)
            if known and known.message_id != message_id:
                raise HTTPException(409, "That Idempotency-Key was used for another message.")
            if known and known.kind == "erased":
                raise HTTPException(410, "The message with that Idempotency-Key has been erased.")
            if known and not known.retryable:
                return known
            if earlier:
                await service.db.write(web.set_talk, session, earlier)
            if known:
                await self.run(place.thread, f"agent retry {known.id}")
                return await self.turn(place.thread, known.id)
            await self._check_room(sum(len(each.content) for each in uploads))
            attached = await self._store(uploads)
            message = Message(
                place, message_id, self.person, text, time.time(), True, attachments=attached
            )
            turn = await service.inbox.receive(message, agent=agent, literal=True)
            await self._settle(attached, turn)
        # Another `serve` may have been sent the same key at the same moment.
        if not (turn := turn or await service.db.read(web.turn_under, place.channel, slot)):
            await service.db.write(web.drop_talk, session.id)
            raise HTTPException(403, "An admin has turned me off here.")
        return turn

    async def replies(
        self,
        session: str,
        line: str,
        values: Mapping[str, str] | None = None,
        uploads: Sequence[shapes.Received] = (),
    ) -> AsyncIterator[ui.Reply]:
        """Run a command, to its end even if the caller hangs up. `values` are a form's."""
        replies: asyncio.Queue[ui.Reply | None] = asyncio.Queue()

        async def act() -> None:
            try:
                place, attached = self.place(session), await self._store(uploads)
                form = values or {}, attached, values is not None
                await self.service.act(Request(place, self.person, line, replies.put, *form))
                await self._settle(attached, None)
            finally:
                replies.put_nowait(None)

        self.service.background.start(act())
        while reply := await replies.get():
            yield reply

    async def run(self, session: str, line: str) -> ui.Reply:
        return [reply async for reply in self.replies(session, line)][-1]

    async def shown(self, turn: Turn) -> shapes.Turn:
        transcript, parts = turn.transcript, shapes.Run.parts_of(turn.transcript)
        if draft := await self.platform.draft_of(turn):
            posts, parts["answer"] = [draft], draft.text
        else:
            made = await self.service.db.read(files.made_in, turn.id) if turn.has_files else {}
            progress = Progress() if turn.state in ("queued", "running") else None
            posts = list(render(turn, self.platform.split, progress, made).values())
        if turn.state in ("queued", "running"):  # A turn that goes on still holds its last end.
            parts |= {"outcome": None, "note": ""}
        waiting = transcript.approvals() if turn.state == "waiting" else {}
        return shapes.Turn(
            **parts,
            id=turn.id,
            state=turn.state,
            question=transcript.question,
            sent_at=turn.sent_at,
            version=turn.agent_version,
            approvals=[
                shapes.Approval(step=key, func=step.func, args=step.args or {})
                for key, step in waiting.items()
            ],
            posts=await asyncio.to_thread(list, map(shapes.Post.of, posts)),
        )

    async def _check_room(self, size: int) -> None:
        """Files are stored before any other limit is applied, so they have one of their own."""
        lately = self.token.workspace, self.person.id, time.time() - 86_400
        if size and size + await self.service.db.read(web.attached_bytes, *lately) > DAY_BYTES:
            limit = f"You can attach {DAY_BYTES / 1e6:g} MB in 24 hours."
            raise HTTPException(429, f"{limit} Erase a session, or try again later.")

    async def _store(self, uploads: Sequence[shapes.Received]) -> tuple[Attachment, ...]:
        ids = [await self.service.db.write(web.add_upload, each.content) for each in uploads]
        return tuple(
            Attachment(each.name, len(each.content), upload_id, each.media_type)
            for each, upload_id in zip(uploads, ids, strict=True)
        )

    async def _settle(self, attached: Sequence[Attachment], turn: Turn | None) -> None:
        if ids := [each.url for each in attached]:
            await self.service.db.write(web.settle_uploads, ids, turn.id if turn else None)


def _digest(data: str | bytes) -> str:
    return sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()[:32]


async def _visit(request: HttpRequest) -> Visit:
    visit: Visit = request.state.visit
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


async def _admin(visit: Visitor) -> Visit:
    if not visit.person.admin:
        raise HTTPException(403, "That needs a token with the role `admin`.")
    return visit


Admin = Annotated[Visit, Depends(_admin)]
