"""The files of a thread: those that people attached, and those that Funcs made."""

import re
from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, Index, Integer, bindparam, func, select
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, Turn, new_id, touch_sessions

ERASED = "This came from a file that has since been deleted."


class StoredFile(SQLModel):
    id: str = Field(default_factory=new_id, primary_key=True)
    turn: str
    session: str
    key: str
    """Such as `doc1` or `image2`. Empty for a file of ours, which is posted with the answer."""
    name: str
    media_type: str = ""
    size: int
    url: str = ""
    """Where to download it. Empty once that is done."""


class FileRow(StoredFile, table=True):
    __tablename__ = "file"
    __table_args__ = (Index("file_session", "session"), Index("file_turn", "turn"))

    content: bytes | None
    """None until an attachment has been downloaded."""


files = TABLES["file"]
_turns, _sessions = TABLES["turn"], TABLES["session"]

_ATTACHED = (
    select(*(files.c[name] for name in StoredFile.model_fields))
    .join(_turns, _turns.c.id == files.c.turn)
    .join(_sessions, _sessions.c.id == files.c.session)
    .where(files.c.session == bindparam("session"), files.c.key != "")
    .where(_turns.c.sent_at > _sessions.c.reset_at)
    .order_by(_turns.c.sent_at, files.c.id)
)


def attach(
    connection: Connection, turn: Turn, name: str, media_type: str, size: int, url: str
) -> str:
    """Note an attachment, and return its key."""
    pictured = name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp"))
    kind = "image" if pictured or media_type.startswith("image/") else "doc"
    same = (files.c.session == turn.session) & files.c.key.startswith(kind)
    last = func.max(func.cast(func.substr(files.c.key, len(kind) + 1), Integer))
    key = f"{kind}{(connection.scalar(select(last).where(same)) or 0) + 1}"
    where = {"turn": turn.id, "session": turn.session}
    stored = StoredFile(**where, key=key, name=name, media_type=media_type, size=size, url=url)
    connection.execute(files.insert(), vars(stored))
    return key


def attached(connection: Connection, session: str) -> list[StoredFile]:
    """What people have attached since the last reset, oldest first."""
    rows = connection.execute(_ATTACHED, {"session": session}).mappings()
    return [StoredFile.model_construct(**row) for row in rows]


def content(connection: Connection, file_id: str) -> bytes | None:
    return connection.scalars(select(files.c.content).filter_by(id=file_id)).first()


def keep(connection: Connection, file_id: str, content: bytes) -> None:
    connection.execute(files.update().filter_by(id=file_id).values(content=content, url=""))


def add_made(connection: Connection, turn: Turn, name: str, content: bytes) -> None:
    """A later file of the same name replaces the earlier, so a repeated call posts no second."""
    touch_sessions(connection, _turns.c.id == turn.id)
    connection.execute(files.delete().filter_by(turn=turn.id, key="", name=name))
    stored = StoredFile(turn=turn.id, session=turn.session, key="", name=name, size=len(content))
    connection.execute(files.insert(), {**vars(stored), "content": content})


def made_in(connection: Connection, turn_id: str) -> dict[str, bytes]:
    ours = select(files.c.name, files.c.content).filter_by(turn=turn_id, key="").order_by("id")
    return dict(connection.execute(ours).all())


def blank_readings(connection: Connection, of_turns: ColumnElement[bool]) -> None:
    """Before these turns' attachments go: other turns' calls that name one hold its text."""
    going = select(files.c.session, files.c.key, files.c.name).where(
        files.c.key != "", files.c.turn.in_(select(_turns.c.id).where(of_turns))
    )
    named = defaultdict[str, list[str]](list)
    for session, key, name in connection.execute(going):
        named[session].append(rf"\b{key}\b|^\s*{re.escape(name)}\s*$")
    for session, patterns in named.items():
        names_one = re.compile("|".join(patterns), re.IGNORECASE).search
        staying = select(_turns.c.id, _turns.c.transcript).filter_by(session=session)
        for turn_id, transcript in connection.execute(staying.where(~of_turns)).all():
            steps = [
                step
                for _, step in transcript.walk()
                if step.result and any(names_one(str(each)) for each in (step.args or {}).values())
            ]
            for step in steps:
                step.result = ERASED
            if steps:
                this = _turns.update().filter_by(id=turn_id)
                connection.execute(this.values(transcript=transcript))
