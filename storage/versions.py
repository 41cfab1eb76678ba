"""Queries on registered agents and their versions."""

import time

from sqlalchemy import Connection, func, select

from agents.errors import ThreadshotError
from storage.database import upsert
from storage.tables import TABLES

agents = TABLES["agent"]
versions = TABLES["agent_version"]

EVERYWHERE = "*"
"""The workspace of the operator's agents, which serve all of them."""


class Conflict(ThreadshotError):
    """The agent is no longer as it was when the change was begun."""


def stamp(connection: Connection, workspace: str) -> float:
    """Changes whenever the agents of a workspace do."""
    latest = select(func.max(agents.c.changed_at))
    return connection.scalar(latest.where(agents.c.workspace.in_((workspace, EVERYWHERE)))) or 0.0


def live(connection: Connection, workspace: str) -> dict[str, int]:
    """The live version of each agent, by name."""
    found = select(agents.c.name, agents.c.version)
    rows = connection.execute(found.where(agents.c.workspace == workspace, ~agents.c.removed))
    return dict(rows.all())


def source(connection: Connection, workspace: str, name: str, version: int) -> str | None:
    found = select(versions.c.source).filter_by(workspace=workspace, name=name, version=version)
    return connection.scalars(found).first()


def publish(
    connection: Connection, workspace: str, name: str, source: str, author: str, after: int | None
) -> int:
    """Add a version and make it live. `after` is the live version that it was based on, 0 for a
    new agent, or None to replace whatever is there."""
    key = {"workspace": workspace, "name": name}
    current = connection.scalar(select(agents.c.version).filter_by(**key, removed=False)) or 0
    if after == 0 and current:
        raise Conflict(f"There is already an agent called `{name}`. Edit it, or pick another name.")
    if after and current and after != current:
        raise Conflict(f"Someone changed `{name}` while you were editing it.")
    version = (connection.scalar(select(func.max(versions.c.version)).filter_by(**key)) or 0) + 1
    now = time.time()
    connection.execute(
        versions.insert().values(
            **key, version=version, source=source, author=author, created_at=now
        )
    )
    live_now = {"version": version, "removed": False, "changed_at": now}
    connection.execute(upsert(agents, replace=live_now), key | live_now)
    return version


def remove(connection: Connection, workspace: str, name: str) -> None:
    this = agents.update().filter_by(workspace=workspace, name=name)
    connection.execute(this.values(removed=True, changed_at=time.time()))
