"""The tables. A plain model is what callers handle; its `…Row` twin only adds keys and indexes."""

import json
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Dialect,
    Index,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    column,
    select,
    text,
    true,
)
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlmodel import Field, SQLModel

from agents.transcript import Transcript

PERSONAL = ({"info": {"personal": True}},)
"""Marks a table whose rows go when their `person` asks to be forgotten in their `workspace`."""

_TRANSCRIPT = TypeAdapter(Transcript)
_PENDING = column("pending") == true()


def new_id() -> str:
    """20 characters that sort by time, which keeps inserts at the end of an index."""
    return f"{time.time_ns() // 1_000_000:011x}{secrets.randbits(36):09x}"


class TranscriptJson(TypeDecorator[Transcript]):
    """All but the question, which has its own column because its author can edit it meanwhile."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Transcript | None, dialect: Dialect) -> str:
        assert value
        # pydantic's own JSON refuses lone surrogates and deep nesting, which arguments may hold.
        plain = _TRANSCRIPT.dump_python(replace(value, question=""), exclude_defaults=True)
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    def process_result_value(self, value: Any, dialect: Dialect) -> Transcript:
        return _TRANSCRIPT.validate_python(json.loads(value))


class Session(SQLModel):
    """A thread, a person's direct messages, or the top level of a channel where we were asked."""

    id: str = Field(primary_key=True)
    platform: str
    workspace: str
    channel: str
    thread: str
    audience: Literal["public", "private", "direct"] = Field(sa_type=String)
    asker: str = ""
    """Whose follow-ups need no mention. Nobody's, once the thread has become a group's."""
    agent: str = ""
    routed: bool = False
    """Whether the router chose the agent, and so may choose again."""
    trying: bool = False
    """Whether it runs the agent's draft."""
    holds_private: bool = False
    holds_outside: bool = False
    """Whether a model here has read private text, and text from the web."""
    started_at: float
    """What was said before this is read, but never answered."""
    last_message_at: float
    unread_since: float | None = None
    """Set while the platform may hold messages that we have not seen."""
    reset_at: float = 0
    summary: str = ""
    summary_until: float = 0
    """The summary covers the messages sent after `reset_at`, up to this time."""


class SessionRow(Session, table=True):
    __tablename__ = "session"
    __table_args__ = (Index("session_recent", "platform", "last_message_at"),)


class Turn(SQLModel):
    """One message that we were sent, and all that came of it."""

    id: str = Field(default_factory=new_id, primary_key=True)
    session: str
    platform: str
    workspace: str
    channel: str
    message_id: str
    author: str
    asker: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    """Who the author was when they asked, with their rights."""
    kind: Literal["question", "command", "talk", "notice", "erased"] = Field(sa_type=String)
    """A notice is something that we say unasked. An erased turn stays as an empty row, so that
    its event is still known when it repeats."""
    transcript: Transcript = Field(sa_type=TranscriptJson)
    controls: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    """The buttons and menus under its answer."""
    has_files: bool = False
    """Whether its Funcs made files."""
    ping: str = ""
    """The group that a notice calls."""
    sent_at: float
    edited_at: float = 0
    asked_again_at: float = 0
    """When it was last retried or approved."""
    changed_at: float = Field(default_factory=time.time)
    """When it last came to rest."""
    state: Literal["queued", "running", "waiting", "done"] = Field(default="queued", sa_type=String)
    pending: bool = True
    """Whether it still has to be run or shown."""
    epoch: int = 0
    """Raised by whoever takes the turn over, which voids the writes of the one who had it."""
    owner: int = 0
    """The worker that is running or showing it. A process that has no workers leaves this 0."""
    stop_note: str = ""
    """Set to have whoever is running it stop."""
    tries: int = 0
    """Starts since it last made progress."""
    agent: str = ""
    agent_version: int = 0
    routed: bool = False
    retryable: bool = False
    delivery_error: str = ""
    shared: bool = False
    """Whether its asker has let the agent's editors see it, though it was said in private."""
    reviewed: bool = False
    meant_for: str = ""
    """The agent that an editor says its question should have been routed to."""


class TurnRow(Turn, table=True):
    __tablename__ = "turn"
    __table_args__ = (
        UniqueConstraint("platform", "channel", "message_id", name="turn_message"),
        Index("turn_history", "session", "sent_at"),
        Index("turn_author", "workspace", "author", "sent_at"),
        Index("turn_agent", "workspace", "agent", "sent_at", "outcome", "seconds"),
        Index("turn_pending", "session", "sent_at", "message_id", sqlite_where=_PENDING),
        Index("turn_rerouted", "workspace", sqlite_where=text("meant_for != ''")),
        Index("turn_owned", "owner", sqlite_where=text("owner != 0")),
        Index("turn_age", "sent_at"),
        Index("turn_waiting", "session", sqlite_where=text("state = 'waiting'")),
    )

    question: str
    outcome: str
    """With `seconds`, a copy of what reports need, so that they read no transcript."""
    seconds: float
    posts: dict[str, Any] = Field(sa_type=JSON)


@dataclass(slots=True)
class Posted:
    """A message of ours. It is stored before it is sent, with no id."""

    key: str
    id: str | None = None


class AgentState(SQLModel):
    """An agent that was registered, as opposed to one that a file holds. 0 is no version."""

    workspace: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    live: int
    draft: int
    status: Literal["enabled", "disabled", "removed"] = Field(sa_type=String)

    @property
    def head(self) -> int:
        """The version that the next edit starts from."""
        return self.draft or self.live


class AgentRow(AgentState, table=True):
    __tablename__ = "agent"

    revision: int = 1
    """Grows with each change."""


class Version(SQLModel):
    workspace: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    version: int = Field(primary_key=True)
    author: str
    created_at: float
    published: bool
    """Whether it has ever been live."""


class VersionRow(Version, table=True):
    __tablename__ = "agent_version"

    outline: str
    """JSON with what lists and the router need, so that a start reads no source."""
    source: str


class RatingRow(SQLModel, table=True):
    __tablename__ = "rating"
    __table_args__ = PERSONAL

    turn: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    workspace: str
    good: bool


class Change(SQLModel):
    id: str = Field(primary_key=True)
    workspace: str
    at: float
    person: str
    name: str
    what: str


class ChangeRow(Change, table=True):
    __tablename__ = "audit"
    __table_args__ = (Index("audit_latest", "workspace", "at"),)


class SettingRow(SQLModel, table=True):
    """A choice made in chat. An empty `channel` or `person` means all of them."""

    __tablename__ = "setting"
    __table_args__ = PERSONAL

    workspace: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    channel: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON)


class SpendRow(SQLModel, table=True):
    """Tokens by day. Apart from turns, so that erasing those does not refill a budget."""

    __tablename__ = "spend"

    workspace: str = Field(primary_key=True)
    day: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    channel: str = Field(primary_key=True)
    agent: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    input_tokens: int
    output_tokens: int
    dollars: float


class UserDataRow(SQLModel, table=True):
    """One person's `UserStorage` with one agent."""

    __tablename__ = "user_data"
    __table_args__ = PERSONAL

    workspace: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    agent: str = Field(primary_key=True)
    data: str


class FormRow(SQLModel, table=True):
    """A form with what was typed into it, kept so that a button can open it again."""

    __tablename__ = "form"
    __table_args__ = PERSONAL

    id: str = Field(primary_key=True)
    workspace: str
    person: str
    form: str
    turn: str
    """The turn that it quotes, if any, with which it is erased."""
    created_at: float


TABLES = SQLModel.metadata.tables


def on_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def touch_sessions(connection: Connection, of_turns: ColumnElement[bool]) -> None:
    """Of two transactions that change one session at once, PostgreSQL runs the later again.

    Erasing does this, as does storing what is derived from a turn, so neither misses the other.
    """
    if on_postgres(connection):
        sessions, theirs = TABLES["session"], select(TABLES["turn"].c.session).where(of_turns)
        unchanged = sessions.update().values(reset_at=sessions.c.reset_at)
        connection.execute(unchanged.where(sessions.c.id.in_(theirs)))


def upsert(table: Table, *, replace: Iterable[str] = (), add: Iterable[str] = ()) -> Insert:
    """An insert that, where the key exists, replaces some columns and adds to others."""
    statement = insert(table)
    changes = {name: statement.excluded[name] for name in replace}
    sums = {name: table.c[name] + statement.excluded[name] for name in add}
    return statement.on_conflict_do_update(table.primary_key, set_={**changes, **sums})
