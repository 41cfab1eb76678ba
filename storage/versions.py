"""Queries on registered agents and their versions."""

import time
from typing import Any

from sqlalchemy import Connection, func, select

from agents.errors import ThreadshotError
from storage.tables import TABLES, AgentState, Version, upsert

agents = TABLES["agent"]
versions = TABLES["agent_version"]

EVERYWHERE = "*"
"""The workspace of the operator's agents, which serve all of them."""


class Conflict(ThreadshotError):
    """The agent is no longer as it was when the change was begun."""


def stamp(connection: Connection, workspace: str) -> int:
    """Grows whenever the agents of a workspace change, whatever any machine's clock says."""
    changes = select(func.sum(agents.c.revision))
    return connection.scalar(changes.where(agents.c.workspace.in_((workspace, EVERYWHERE)))) or 0


def workspaces(connection: Connection) -> list[str]:
    return list(connection.scalars(select(agents.c.workspace).distinct()))


def states(connection: Connection, workspace: str) -> dict[str, AgentState]:
    rows = connection.execute(select(agents).filter_by(workspace=workspace).order_by("name"))
    return {row["name"]: AgentState.model_construct(**row) for row in rows.mappings()}


def source(connection: Connection, workspace: str, name: str, version: int) -> str | None:
    found = select(versions.c.source).filter_by(workspace=workspace, name=name, version=version)
    return connection.scalars(found).first()


def live_outlines(connection: Connection, workspace: str) -> list[tuple[str, int, str]]:
    """The name, version and outline of each agent that may answer."""
    found = select(agents.c.name, agents.c.live, versions.c.outline).where(
        agents.c.workspace == workspace,
        agents.c.status == "enabled",
        versions.c.workspace == workspace,
        versions.c.name == agents.c.name,
        versions.c.version == agents.c.live,
    )
    return [(name, live, outline) for name, live, outline in connection.execute(found)]


def history(connection: Connection, workspace: str, name: str) -> list[Version]:
    """The newest first."""
    found = select(*(versions.c[field] for field in Version.model_fields))
    rows = connection.execute(
        found.filter_by(workspace=workspace, name=name).order_by(versions.c.version.desc())
    )
    return [Version.model_construct(**row) for row in rows.mappings()]


def add_draft(
    connection: Connection,
    workspace: str,
    name: str,
    source: str,
    outline: str,
    author: str,
    after: int | None,
) -> int:
    """`after` is the version that this one was made from: 0 for a new agent, None for any."""
    key = {"workspace": workspace, "name": name}
    row = connection.execute(select(agents).filter_by(**key)).mappings().first()
    state = AgentState.model_construct(**row) if row and row["status"] != "removed" else None
    if state and after == 0:
        raise Conflict(f"There is already an agent called `{name}`. Edit it, or pick another name.")
    if state and after not in (None, state.head):
        raise Conflict(f"Someone changed `{name}` while you were editing it.")
    version = (connection.scalar(select(func.max(versions.c.version)).filter_by(**key)) or 0) + 1
    written = {"version": version, "source": source, "author": author, "created_at": time.time()}
    connection.execute(versions.insert(), key | written | {"outline": outline, "published": False})
    values = {"draft": version}
    fresh = values | {"live": 0, "status": "enabled"}
    put = upsert(agents, replace=values if state else fresh, add=["revision"])
    connection.execute(put, key | fresh)
    return version


def publish(connection: Connection, workspace: str, name: str, draft: int) -> None:
    key = {"workspace": workspace, "name": name}
    current = select(agents.c.draft).filter_by(**key).where(agents.c.status != "removed")
    if connection.scalar(current) != draft:
        raise Conflict(f"Version {draft} is no longer the draft of `{name}`. Publish again.")
    connection.execute(versions.update().filter_by(**key, version=draft).values(published=True))
    change(connection, workspace, name, live=draft, draft=0)


def change(connection: Connection, /, workspace: str, name: str, **values: Any) -> None:
    this = agents.update().filter_by(workspace=workspace, name=name)
    connection.execute(this.values(**values, revision=agents.c.revision + 1))
