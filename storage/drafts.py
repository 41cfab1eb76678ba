"""The web's unfinished answers, on their way from a worker to the `serve` that shows them."""

from sqlalchemy import Connection, select
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, upsert


class DraftRow(SQLModel, table=True):
    __tablename__ = "draft"

    turn: str = Field(primary_key=True)
    message: str
    post: str


drafts = TABLES["draft"]

_PUT = upsert(drafts, replace=["message", "post"])


def put(connection: Connection, turn: str, message: str, post: str) -> None:
    connection.execute(_PUT, {"turn": turn, "message": message, "post": post})


def drop(connection: Connection, message: str) -> None:
    connection.execute(drafts.delete().filter_by(message=message))


def of(connection: Connection, turn: str) -> str | None:
    return connection.scalars(select(drafts.c.post).filter_by(turn=turn)).first()
