"""Queries on the choices that people make in chat."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from storage.tables import TABLES, upsert

settings = TABLES["setting"]
c = settings.c

_NEAREST = (
    select(c.value)
    .where(c.workspace == bindparam("workspace"), c.name == bindparam("name"))
    .where((c.channel == bindparam("channel")) | (c.channel == ""))
    .where((c.person == bindparam("person")) | (c.person == ""))
    .order_by(c.person.desc(), c.channel.desc())
)


def applying(
    connection: Connection, workspace: str, name: str, channel: str = "", person: str = ""
) -> list[Any]:
    """The person's value, the channel's and the workspace's, as far as they are set."""
    key = {"workspace": workspace, "name": name, "channel": channel, "person": person}
    return list(connection.scalars(_NEAREST, key))


def put(
    connection: Connection,
    workspace: str,
    name: str,
    value: Any,
    channel: str = "",
    person: str = "",
) -> None:
    """A value of None takes the setting away."""
    key = {"workspace": workspace, "name": name, "channel": channel, "person": person}
    if value is None:
        connection.execute(settings.delete().filter_by(**key))
    else:
        connection.execute(upsert(settings, replace=["value"]), key | {"value": value})
