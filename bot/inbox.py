"""Taking messages in: each is stored once, as a question, a command or just talk."""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from agents.text import one_line, shorten, storable
from agents.transcript import Transcript
from bot.commands import typed_command
from bot.config import LimitsConfig
from bot.endings import end
from bot.events import PERSON, Message, Place
from bot.overload import overload
from bot.policy import Policy
from bot.sessions import home_of, open_session, session_id
from storage import arrivals, erasing, files, sessions, turns
from storage.database import Transaction
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

STOP = "agent stop"
_LABEL = re.compile(r"^\[#(?:doc|image)\d+: .*\]$", re.MULTILINE)


@dataclass
class _Admitted:
    turn: Turn | None = None
    rewritten: bool = False


class Inbox:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._order = asyncio.Lock()

    async def follows(self, place: Place) -> bool:
        if place.audience == "direct":
            return True
        if (await self._service.policies.of(place.workspace)).channel(
            place
        ).answers == "everything":
            return True
        return bool(place.thread and await self._service.db.read(sessions.get, session_id(place)))

    async def receive(
        self, message: Message, *, agent: str = "", literal: bool = False, fetched: bool = False
    ) -> Turn | None:
        """Store a message and set its turn going. Returns the turn if the message was new.

        `agent` answers this one message, and a `literal` one is never a command. `fetched` says
        that it was read from the platform's history, where even an edited one may be new to us.
        """
        service = self._service
        text = message.text
        if not text.strip() and message.mentioned and not message.attachments:
            text = "(mentions you)" if message.place.thread not in ("", message.id) else "help"
        message = replace(message, text=service.redact(storable(text)).strip())
        async with self._order:  # One that has to wait for the policy is not overtaken.
            policy = await service.policies.of(message.place.workspace)
        if policy.channel(message.place).answers == "nothing" and not message.edited_at:
            return None
        message = _under(policy, message, fetched)
        admitted = await service.db.write(
            _admit, message, service.config.limits, agent, literal, fetched
        )
        if admitted.rewritten:
            service.background.start(service.db.scrub())
        turn = admitted.turn
        if turn and turn.pending:
            # Nobody should wait in line to be refused, or to stop what the line waits for.
            if turn.state == "done" or is_stop(turn):
                service.dispatcher.handle_now(turn.id)
            else:
                service.dispatcher.wake(turn.session)
        return turn

    async def deleted(self, platform: str, channel: str, message_id: str) -> None:
        erased = await self._service.db.write(erasing.erase_message, platform, channel, message_id)
        if erased:
            await self._service.dispatcher.drop(erased)


def _under(policy: Policy, message: Message, fetched: bool) -> Message:
    """The message as the admins' rules have us take it."""
    channel = policy.channel(message.place)
    opens = message.place.thread in ("", message.id)
    at_desk = channel.answers == "everything" and opens and not message.addresses_other
    # What was rightly left unanswered under earlier rules is not answered when it is read again.
    outdated = fetched and message.sent_at < max(channel.since, policy.blocks_since)
    unserved = outdated or policy.blocks(message.author)
    return replace(
        message,
        author=replace(message.author, stranger=True) if unserved else message.author,
        mentioned=message.mentioned or at_desk,
        threadless=message.threadless or channel.inline,
    )


def _admit(
    tx: Transaction,
    message: Message,
    limits: LimitsConfig,
    agent: str,
    literal: bool,
    fetched: bool,
) -> _Admitted:
    place, author = home_of(message), message.author
    text = shorten(message.text, limits.message_chars) if limits.message_chars else message.text
    if known := turns.of_message(tx, place.platform, place.channel, message.id):
        if message.attachments:
            text = "\n".join((text, *_LABEL.findall(known.transcript.question))).strip()
        edited = message.edited_at > known.edited_at and text != known.transcript.question
        if edited and known.kind in ("question", "talk"):
            erasing.rewrite(tx, known.id, text, message.edited_at)
        return _Admitted(rewritten=edited)
    if message.edited_at and not fetched:
        return _Admitted()

    served = not author.bot and not author.stranger
    addressed = served and (message.mentioned or place.audience == "direct")
    if not addressed and not place.thread:
        return _Admitted()
    if arrivals.note(tx, place.platform, place.channel, message.id):
        return _Admitted()
    session = _open(tx, message, place) if addressed else sessions.get(tx, session_id(place))
    if session is None or message.sent_at <= session.reset_at or not (text or message.attachments):
        return _Admitted()

    kind = "question" if literal else _kind(message, session, addressed, fetched)
    turn = Turn(
        session=session.id,
        platform=place.platform,
        workspace=place.workspace,
        channel=place.channel,
        message_id=message.id,
        author=author.id,
        asker={} if kind == "talk" else PERSON.dump_python(author, mode="json"),
        kind=kind,
        transcript=Transcript(text, speaker=" ".join(storable(author.name).split())),
        sent_at=message.sent_at,
        edited_at=message.edited_at,
        agent=agent,
    )
    if kind == "talk":
        turn.state, turn.pending = "done", False
    elif len(text) < len(message.text):
        size = f"That message is over {limits.message_chars:,} characters. Send it in parts."
        turn.transcript.question = shorten(text, 200)
        end(turn, "limit", size)
    elif not is_stop(turn) and (refusal := overload(tx, turn, turn.sent_at, limits)):
        end(turn, "limit", refusal, retryable=True)
    for file in message.attachments:
        key = files.attach(tx, turn, storable(file.name), file.media_type, file.size, file.url)
        turn.transcript.question += f"\n[#{key}: {one_line(storable(file.name), 100)}]"
    turn.transcript.question = turn.transcript.question.strip()
    turns.add(tx, turn)
    _update(tx, session, message, turn)

    if kind == "question" and turn.state == "queued":
        for waiting in turns.waiting_in(tx, session.id):
            if waiting.author == author.id:
                end(waiting, "stopped", "Declined, because a new message came first.")
                turns.take_over(tx, waiting)
    return _Admitted(turn)


def _open(tx: Transaction, message: Message, place: Place) -> Session:
    if place != message.place:
        # After an outage we look for missed mentions in the channels where we have been asked.
        channel = open_session(tx, message.place, message.sent_at)
        latest = max(channel.last_message_at, message.sent_at)
        sessions.change(tx, channel.id, last_message_at=latest)
    # A thread that this message starts is empty, unless the message was slow to reach us.
    empty = place.thread == message.id and time.time() - message.sent_at < 2
    return open_session(tx, place, message.sent_at, asker=message.author.id, empty=empty)


def _kind(
    message: Message, session: Session, addressed: bool, fetched: bool
) -> Literal["question", "command", "talk"]:
    before = message.sent_at < session.started_at - (sessions.OVERLAP if addressed else 0)
    if before and (fetched or not addressed):
        return "talk"
    theirs = message.author.id == session.asker and not message.author.stranger
    if not addressed and (not theirs or message.addresses_other):
        return "talk"
    command = not message.attachments and typed_command(message.text)
    # Without a mention, "use python" or "list" may well be meant for the agent.
    return "command" if command and (addressed or command == STOP) else "question"


def is_stop(turn: Turn) -> bool:
    return turn.kind == "command" and typed_command(turn.transcript.question) == STOP


def _update(tx: Transaction, session: Session, message: Message, turn: Turn) -> None:
    author = message.author
    aside = message.addresses_other and not message.mentioned
    joined = aside or (author.id != session.asker and not author.bot)
    sessions.change(
        tx,
        session.id,
        asker="" if joined else session.asker,
        # A channel can be made private. What was said while it was never becomes public.
        audience=message.place.audience if session.audience == "public" else session.audience,
        last_message_at=max(session.last_message_at, turn.sent_at),
    )
