"""What people have asked to have remembered."""

from sqlalchemy import Connection, Index, bindparam, select
from sqlmodel import Field, SQLModel

from storage.tables import PERSONAL, TABLES, new_id


class Fact(SQLModel):
    id: str = Field(default_factory=new_id, primary_key=True)
    workspace: str
    person: str
    channel: str = ""
    thread: str = ""
    """With `channel`, the only place where it may come up. Empty means any."""
    text: str


class FactRow(Fact, table=True):
    __tablename__ = "memory"
    __table_args__ = (Index("memory_person", "workspace", "person"), *PERSONAL)


memories = TABLES["memory"]
c = memories.c

_THEIRS = (
    select(memories)
    .where(c.workspace == bindparam("workspace"), c.person == bindparam("person"))
    .order_by(c.id)
)


def of(connection: Connection, workspace: str, person: str) -> list[Fact]:
    rows = connection.execute(_THEIRS, {"workspace": workspace, "person": person})
    return [Fact.model_construct(**row) for row in rows.mappings()]


def add(connection: Connection, fact: Fact, most: int) -> bool:
    """False if the person has no room left. A fact that is there already is not added again."""
    known = of(connection, fact.workspace, fact.person)
    if any((k.channel, k.thread, k.text) == (fact.channel, fact.thread, fact.text) for k in known):
        return True
    if room := len(known) < most:
        connection.execute(memories.insert(), vars(fact))
    return room


def delete(connection: Connection, /, workspace: str, person: str, **which: str) -> int:
    theirs = memories.delete().filter_by(workspace=workspace, person=person, **which)
    return connection.execute(theirs).rowcount
