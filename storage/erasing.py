"""Erasing what people wrote, and all that was derived from it."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, exists, select

from agents.transcript import Transcript
from storage import arrivals
from storage.files import blank_readings
from storage.sessions import sessions
from storage.tables import TABLES, touch_sessions
from storage.turns import of_message, turns
from storage.web import drop_traces_quoting


def erase_message(
    connection: Connection, platform: str, channel: str, message: str
) -> dict[str, bool]:
    arrivals.note(connection, platform, channel, message, deleted=True)
    turn = of_message(connection, platform, channel, message)
    return _erase(connection, turns.c.id == turn.id) if turn else {}


def erase_answer(connection: Connection, turn_id: str) -> dict[str, bool]:
    """Leaves the turn pending, so that its posts are taken down too."""
    connection.execute(turns.update().where(turns.c.id == turn_id).values(pending=True))
    return _erase(connection, turns.c.id == turn_id)


def erase_session(connection: Connection, session: str) -> dict[str, bool]:
    return _erase(connection, turns.c.session == session)


def erase_person(connection: Connection, workspace: str, person: str) -> dict[str, bool]:
    for table in TABLES.values():
        if table.info.get("personal"):
            connection.execute(table.delete().filter_by(workspace=workspace, person=person))
    return _erase(connection, (turns.c.workspace == workspace) & (turns.c.author == person))


def erase_older(connection: Connection, before: float) -> int:
    """Drop, rows and all, what is past the retention period."""
    old = turns.c.sent_at < before
    if not connection.scalar(select(exists().where(old))):
        return 0
    _drop_derived(connection, old)
    touched = sessions.c.id.in_(select(turns.c.session).where(old))
    # Nothing from before a reset is ever read from the platform again.
    connection.execute(
        sessions.update().where(touched, sessions.c.reset_at < before).values(reset_at=before)
    )
    dropped = connection.execute(turns.delete().where(old)).rowcount
    empty = ~exists().where(turns.c.session == sessions.c.id)
    connection.execute(sessions.delete().where(sessions.c.last_message_at < before, empty))
    return dropped


def _drop_derived(
    connection: Connection, of_turns: ColumnElement[bool], keep: Collection[str] = ()
) -> None:
    """Every row that names one of these turns goes, and every summary that covers one.

    The rest of what a summary covered is summarized afresh when next needed.
    """
    touch_sessions(connection, of_turns)
    if "file" not in keep:
        blank_readings(connection, of_turns)
    for table in TABLES.values():
        if "turn" in table.c and table.name not in keep:
            connection.execute(
                table.delete().where(table.c.turn.in_(select(turns.c.id).where(of_turns)))
            )
    drop_traces_quoting(connection, of_turns)
    covering = (
        select(turns.c.session)
        .join(other := sessions.alias(), other.c.id == turns.c.session)
        .where(of_turns, turns.c.sent_at <= other.c.summary_until)
    )
    connection.execute(
        sessions.update().where(sessions.c.id.in_(covering)).values(summary="", summary_until=0)
    )


def rewrite(connection: Connection, turn_id: str, text: str, edited_at: float) -> None:
    """Apply an edit, so that the old wording is gone too."""
    this = turns.c.id == turn_id
    _drop_derived(connection, this, keep=("file", "rating"))
    connection.execute(turns.update().where(this).values(question=text, edited_at=edited_at))


def _erase(connection: Connection, which: ColumnElement[bool]) -> dict[str, bool]:
    """Says of each turn whether it is pending, as an unfinished one is until its draft is down."""
    which &= turns.c.kind != "erased"
    _drop_derived(connection, which)
    blank = turns.update().values(
        kind="erased",
        question="",
        transcript=Transcript(""),
        asker={},
        controls=[],
        pending=turns.c.pending | (turns.c.state != "done"),
        state="done",
        retryable=False,
        has_files=False,
        meant_for="",
        epoch=turns.c.epoch + 1,
    )
    erased = connection.execute(blank.where(which).returning(turns.c.id, turns.c.pending))
    return dict(erased.all())
