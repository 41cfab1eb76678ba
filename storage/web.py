"""What only the web keeps: tokens, uploads and exact model requests, and its lists of sessions."""

import secrets
import time
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Index,
    String,
    exists,
    func,
    literal_column,
    select,
    text,
)
from sqlmodel import Field, SQLModel

from agents.transcript import Transcript
from storage.files import files
from storage.sessions import sessions
from storage.tables import PERSONAL, TABLES, Session, Turn, new_id, touch_sessions
from storage.turns import TURN, add, load, turns

LINK_SECONDS = 600
BROWSER_SECONDS = 12 * 3_600
KEPT_TRACES = 1_000


class Token(SQLModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(4), primary_key=True)
    kind: Literal["api", "link", "browser"] = Field(sa_type=String)
    """A link is good for one thing: being traded, once, for a browser's token."""
    workspace: str
    person: str
    name: str
    role: Literal["member", "admin"] = Field(sa_type=String)
    vouched_by: str = ""
    """The chat platform that must go on saying that this person is an admin."""
    created_at: float = Field(default_factory=time.time)


class TokenRow(Token, table=True):
    __tablename__ = "token"
    __table_args__ = PERSONAL

    hash: str = Field(unique=True)
    expires_at: float | None


class UploadRow(SQLModel, table=True):
    __tablename__ = "upload"

    id: str = Field(primary_key=True)
    turn: str = Field(index=True)
    """Empty until its message has been stored."""
    created_at: float
    content: bytes


class Trace(SQLModel):
    id: int | None = Field(default=None, primary_key=True)
    turn: str = Field(index=True)
    after_steps: int
    """How many steps the turn had when the request was made."""
    model: str
    seconds: float
    input_tokens: int
    output_tokens: int
    failed: bool


class TraceRow(Trace, table=True):
    __tablename__ = "trace"

    request: str
    reply: str


tokens, uploads, traces = TABLES["token"], TABLES["upload"], TABLES["trace"]

Index(
    "session_web",
    *(sessions.c[name] for name in ("workspace", "channel", "last_message_at")),
    sqlite_where=text("platform = 'web'"),
)


def issue(connection: Connection, token: Token) -> str:
    """Store a token, and return its secret, which is kept nowhere."""
    secret = f"tsk_{secrets.token_urlsafe(32)}"
    lasts = {"link": LINK_SECONDS, "browser": BROWSER_SECONDS}.get(token.kind)
    row = {**vars(token), "hash": _hashed(secret), "expires_at": lasts and time.time() + lasts}
    connection.execute(tokens.delete().where(tokens.c.expires_at < time.time()))
    connection.execute(tokens.insert(), row)
    return secret


def valid_tokens(connection: Connection, /, **match: str) -> list[Token]:
    """The newest first."""
    current = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > time.time())
    found = select(tokens).filter_by(**match).where(current).order_by(tokens.c.created_at.desc())
    return [Token.model_construct(**row) for row in connection.execute(found).mappings()]


def token_for(connection: Connection, secret: str) -> Token | None:
    return next(iter(valid_tokens(connection, hash=_hashed(secret))), None)


def redeem(connection: Connection, secret: str) -> str | None:
    """Trade a link's secret for a browser's."""
    link = token_for(connection, secret)
    if link is None or link.kind != "link":
        return None
    revoke(connection, link.id)
    return issue(connection, link.model_copy(update={"kind": "browser"}))


def revoke(connection: Connection, token_id: str) -> bool:
    return bool(connection.execute(tokens.delete().filter_by(id=token_id)).rowcount)


def _hashed(secret: str) -> str:
    """A secret is 256 random bits, so it needs neither salt nor a slow hash."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def add_upload(connection: Connection, content: bytes) -> str:
    """Older ones go once no attachment waits to be fetched from them."""
    awaited = exists().where(files.c.turn == uploads.c.turn, files.c.url == uploads.c.id)
    connection.execute(uploads.delete().where(uploads.c.created_at < time.time() - 3_600, ~awaited))
    row = {"id": (upload_id := new_id()), "turn": "", "created_at": time.time(), "content": content}
    connection.execute(uploads.insert(), row)
    return upload_id


def attached_bytes(connection: Connection, workspace: str, person: str, since: float) -> int:
    theirs = (turns.c.workspace == workspace, turns.c.author == person, turns.c.sent_at > since)
    total = select(func.sum(files.c.size)).join(turns, turns.c.id == files.c.turn)
    attached = total.where(*theirs, turns.c.platform == "web", files.c.key != "")
    return connection.scalar(attached) or 0


def settle_uploads(connection: Connection, ids: list[str], turn_id: str | None) -> None:
    """They now last as long as this turn does. With none, they go."""
    change = uploads.update().values(turn=turn_id) if turn_id else uploads.delete()
    connection.execute(change.where(uploads.c.id.in_(ids)))


def upload(connection: Connection, upload_id: str) -> bytes | None:
    return connection.scalars(select(uploads.c.content).filter_by(id=upload_id)).first()


def add_trace(connection: Connection, trace: Trace, request: str, reply: str) -> None:
    touch_sessions(connection, turns.c.id == trace.turn)
    row = trace.model_dump(exclude={"id"}) | {"request": request, "reply": reply}
    newest = connection.execute(traces.insert().returning(traces.c.id), row).scalar_one()
    connection.execute(traces.delete().where(traces.c.id <= newest - KEPT_TRACES))


def drop_traces_quoting(connection: Connection, of_turns: ColumnElement[bool]) -> None:
    """A request holds its session's history, so it goes when any turn of that session does."""
    touched, traced = select(turns.c.session).where(of_turns), turns.alias()
    there = exists().where(traced.c.id == traces.c.turn, traced.c.session.in_(touched))
    connection.execute(traces.delete().where(there))


def traces_of(connection: Connection, turn_id: str) -> list[Trace]:
    found = select(*(traces.c[name] for name in Trace.model_fields)).filter_by(turn=turn_id)
    rows = connection.execute(found.order_by("id")).mappings()
    return [Trace.model_construct(**row) for row in rows]


def exchange(connection: Connection, turn_id: str, trace_id: int) -> dict[str, Any] | None:
    found = select(traces.c.request, traces.c.reply).filter_by(turn=turn_id, id=trace_id)
    return next(map(dict, connection.execute(found).mappings()), None)


def latest_sessions(
    connection: Connection, workspace: str, channel: str, before: float, count: int
) -> list[tuple[Session, str]]:
    """Each with the start of its first question."""
    first = (
        select(func.substr(turns.c.question, 1, 200))
        .where(turns.c.session == sessions.c.id, turns.c.kind == "question")
        .order_by(turns.c.sent_at)
        .limit(1)
    )
    found = (
        select(sessions, first.scalar_subquery().label("title"))
        .filter_by(workspace=workspace, channel=channel, platform=literal_column("'web'"))
        .where(sessions.c.last_message_at < before, sessions.c.thread != "")
        .order_by(sessions.c.last_message_at.desc())
        .limit(count)
    )
    rows = connection.execute(found).mappings()
    return [(Session.model_construct(**row), row["title"] or "") for row in rows]


def latest_turns(connection: Connection, session: str, before: float, count: int) -> list[Turn]:
    """The oldest of them first."""
    shown = TURN.where(turns.c.session == session, turns.c.kind.not_in(("talk", "erased")))
    newest = shown.where(turns.c.sent_at < before).order_by(turns.c.sent_at.desc()).limit(count)
    return load(connection, newest)[::-1]


def turn_under(connection: Connection, channel: str, prefix: str) -> Turn | None:
    """The one whose message's id starts with `prefix`."""
    here = (turns.c.platform == "web", turns.c.channel == channel)
    found = TURN.where(*here, turns.c.message_id.between(prefix, f"{prefix}~"))
    return next(iter(load(connection, found)), None)


def set_talk(connection: Connection, session: Session, talk: Sequence[Transcript]) -> None:
    """What came before the session: a model reads it, but nobody answers it."""
    drop_talk(connection, session.id)
    place = {name: getattr(session, name) for name in ("platform", "workspace", "channel")}
    for ago, transcript in enumerate(reversed(talk), 1):
        turn = Turn(
            **place,
            session=session.id,
            message_id=new_id(),
            author=session.asker,
            kind="talk",
            transcript=transcript,
            sent_at=session.started_at - ago / 1_000,
            state="done",
            pending=False,
        )
        add(connection, turn)


def drop_talk(connection: Connection, session: str) -> None:
    """With any summary of it, which erasing could no longer trace to its source."""
    connection.execute(turns.delete().filter_by(session=session, kind="talk"))
    connection.execute(sessions.update().filter_by(id=session).values(summary="", summary_until=0))
