"""Queries on turns: the inbox, the journal and what has been shown."""

import time
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    case,
    func,
    literal_column,
    select,
    true,
)

from storage.tables import TABLES, Posted, Turn

turns = TABLES["turn"]
c = turns.c

# SQLite uses a partial index only when the query spells out its condition.
PENDING = c.pending == true()
_WAITING = c.state == literal_column("'waiting'")
# An expression keeps it from preferring the index on such a column, which spans far more rows.
PLATFORM, _WORKSPACE = c.platform.concat(""), c.workspace.concat("")

# Building a statement costs more than running it, so those that every turn needs are built once.
TURN = select(*(column for column in c if column.name != "posts"))
_IN_SESSION = c.session == bindparam("session")
_GET = TURN.where(c.id == bindparam("id"))
_OF_MESSAGE = TURN.where(
    *(c[name] == bindparam(name) for name in ("platform", "channel", "message_id"))
)
_NEXT = TURN.where(_IN_SESSION, PENDING).order_by(c.sent_at, c.message_id).limit(1)
_HISTORY = (
    TURN.where(
        _IN_SESSION,
        c.sent_at > bindparam("after"),
        (c.kind == "question") | (c.kind == "talk"),
        (c.state == "done") | _WAITING,
    )
    .order_by(c.sent_at.desc(), c.message_id.desc())
    .limit(1_000)
)
_WAITING_IN = TURN.where(_IN_SESSION, _WAITING)
_COUNT = select(func.count()).select_from(turns)
_LOAD = select(
    _COUNT.where(PENDING, _IN_SESSION).scalar_subquery(),
    # What a killed terminal left behind is never run, and must not fill the queue.
    _COUNT.where(PENDING, c.sent_at + 0 > bindparam("stale")).scalar_subquery(),
    _COUNT.where(
        c.workspace == bindparam("workspace"),
        c.author == bindparam("author"),
        c.sent_at.between(bindparam("since"), bindparam("until")),
        c.kind != "talk",
        c.kind != "notice",
    ).scalar_subquery(),
)
_POSTS = select(c.posts).where(c.id == bindparam("id"))
_ADD = turns.insert()
_CHANGE = turns.update().where(c.id == bindparam("turn"))
_CHANGE_IF_OURS = _CHANGE.where(c.epoch == bindparam("own_epoch"))
_CHANGE_IF_OWNED = _CHANGE.where(c.owner == bindparam("own_id"))
_UNSTARTED = case((c.state == "running", "queued"), else_=c.state)
_RELEASE = _CHANGE_IF_OWNED.values(owner=0, state=_UNSTARTED)
_PROGRESS = (
    *("transcript", "controls", "changed_at", "state", "pending", "tries"),
    *("agent", "agent_version", "routed", "retryable", "asked_again_at", "has_files"),
)


class Owned(Exception):
    """A worker still has the turn."""


def load(connection: Connection, statement: Executable, **values: Any) -> list[Turn]:
    found = []
    for row in connection.execute(statement, values).mappings():
        turn = Turn.model_construct(**row)
        turn.transcript.question = row["question"]
        found.append(turn)
    return found


def get(connection: Connection, turn_id: str) -> Turn | None:
    return next(iter(load(connection, _GET, id=turn_id)), None)


def of_message(connection: Connection, platform: str, channel: str, message_id: str) -> Turn | None:
    found = load(connection, _OF_MESSAGE, platform=platform, channel=channel, message_id=message_id)
    return next(iter(found), None)


def add(connection: Connection, turn: Turn) -> None:
    connection.execute(
        _ADD, {**vars(turn), **_progress(turn), "question": turn.transcript.question, "posts": {}}
    )


def change(connection: Connection, /, turn_id: str, **values: Any) -> None:
    connection.execute(_CHANGE, {"turn": turn_id, **values})


def save(connection: Connection, turn: Turn) -> bool:
    """Store a turn's progress. False if someone else has taken it over."""
    return _change_if_ours(connection, turn, _progress(turn))


def take_over(connection: Connection, turn: Turn) -> None:
    """Store a turn that was loaded in this transaction, and void anyone else's hold on it."""
    turn.epoch += 1
    turn.pending = True
    turn.changed_at = time.time()
    if turn.transcript.outcome != "waiting":  # Else a stop that came too late holds on approval.
        turn.stop_note = ""
    change(connection, turn.id, epoch=turn.epoch, stop_note=turn.stop_note, **_progress(turn))


def holds(connection: Connection, ids: Collection[str]) -> dict[str, tuple[int, int, str]]:
    """Each turn's owner, epoch and stop note."""
    found = select(c.id, c.owner, c.epoch, c.stop_note).where(c.id.in_(ids))
    return {row[0]: row[1:] for row in connection.execute(found)}


def release(connection: Connection, turn: Turn) -> bool:
    """False if its owner had lost it already."""
    return connection.execute(_RELEASE, {"turn": turn.id, "own_id": turn.owner}).rowcount == 1


def release_all(connection: Connection, which: ColumnElement[bool]) -> int:
    freed = turns.update().where(c.owner != literal_column("0"), which)
    return connection.execute(freed.values(owner=0, state=_UNSTARTED, epoch=c.epoch + 1)).rowcount


def next_pending(connection: Connection, session: str) -> Turn | None:
    return next(iter(load(connection, _NEXT, session=session)), None)


def history(connection: Connection, session: str, after: float) -> list[Turn]:
    """The latest thousand turns at most, oldest first."""
    return load(connection, _HISTORY, session=session, after=after)[::-1]


def pressure(connection: Connection, turn: Turn, at: float) -> tuple[int, int, int]:
    """The turns pending in its session, those pending anywhere, and its author's last minute's."""
    scope = {"session": turn.session, "workspace": turn.workspace, "author": turn.author}
    minute = {"since": at - 60, "until": at, "stale": at - 86_400}
    in_session, in_all, recent = connection.execute(_LOAD, scope | minute).one()
    return in_session, in_all, recent


def waiting_in(connection: Connection, session: str) -> list[Turn]:
    return load(connection, _WAITING_IN, session=session)


def waiting_since(connection: Connection, platforms: Collection[str], before: float) -> list[Turn]:
    return load(connection, TURN.where(_WAITING, c.changed_at < before, PLATFORM.in_(platforms)))


def unfinished(connection: Connection, workspace: str, channel: str) -> list[Turn]:
    """The questions in a channel, and its threads, that are queued, running or waiting."""
    here = TURN.where(_WORKSPACE.in_([workspace]), c.channel == channel, c.kind == "question")
    busy = here.where(PENDING, c.state.in_(("queued", "running")))
    return load(connection, busy) + load(connection, here.where(_WAITING))


def last_handled_at(connection: Connection, session: str) -> float:
    handled = select(func.max(c.sent_at)).where(c.session == session, c.state != "queued")
    return connection.scalar(handled) or 0.0


def authors(connection: Connection, session: str) -> set[str]:
    spoke = (
        select(c.author).where(c.session == session, c.kind.not_in(("erased", "notice"))).distinct()
    )
    return set(connection.scalars(spoke))


def recover(connection: Connection, platforms: Collection[str]) -> list[str]:
    """Queue again what was running when the process ended. Returns the sessions with work to do."""
    ours = (PENDING, PLATFORM.in_(platforms))
    connection.execute(turns.update().where(*ours, c.state == "running").values(state="queued"))
    return list(connection.scalars(select(c.session).where(*ours).distinct()))


def posts(connection: Connection, turn_id: str) -> dict[str, Posted]:
    stored = connection.scalar(_POSTS, {"id": turn_id}) or {}
    return {slot: Posted(**posted) for slot, posted in stored.items()}


def save_posts(connection: Connection, turn_id: str, owner: int, posts: dict[str, Posted]) -> bool:
    """False if the turn has another owner."""
    stored = {slot: asdict(posted) for slot, posted in posts.items()}
    values = {"turn": turn_id, "own_id": owner, "posts": stored}
    return connection.execute(_CHANGE_IF_OWNED, values).rowcount == 1


def show_again(connection: Connection, turn_id: str, strays: Collection[Posted]) -> bool:
    """Have its posts put right, and any of `strays` that is one too many taken down.

    False while a worker has the turn.
    """
    if connection.scalar(select(c.owner).filter_by(id=turn_id)):
        return False
    known = posts(connection, turn_id)
    for stray in strays:
        for ours in known.values():
            if ours.key == stray.key and ours.id is None:
                ours.id = stray.id
        if stray.id and all(ours.id != stray.id for ours in known.values()):
            known[f"stale-{stray.id}"] = stray
    save_posts(connection, turn_id, 0, known)
    change(connection, turn_id, pending=True)
    return True


def mark_shown(connection: Connection, turn: Turn, error: str) -> None:
    _change_if_ours(connection, turn, {"pending": False, "delivery_error": error})


def _progress(turn: Turn) -> dict[str, Any]:
    return {
        **{name: getattr(turn, name) for name in _PROGRESS},
        "outcome": (turn.state == "done" and turn.transcript.outcome) or "",
        "seconds": max(0, turn.changed_at - max(turn.sent_at, turn.asked_again_at)),
    }


def _change_if_ours(connection: Connection, turn: Turn, values: dict[str, Any]) -> bool:
    ours = {"turn": turn.id, "own_epoch": turn.epoch}
    return connection.execute(_CHANGE_IF_OURS, ours | values).rowcount == 1
