"""Stored secrets, and the servers that admins have connected."""

from typing import Any, Literal

from sqlalchemy import JSON, Connection, String, select
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, upsert


class SealedSecret(SQLModel):
    workspace: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    host: str
    sent_as: str
    sealed: bytes = b""


class SecretRow(SealedSecret, table=True):
    __tablename__ = "secret"


class Server(SQLModel):
    """An MCP server or a remote agent. For one in the operator's config, `url` is empty."""

    workspace: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    kind: Literal["mcp", "agent"] = Field(sa_type=String)
    url: str = ""
    secret: str = ""
    tools: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    """As an admin last saw them."""
    waived: list[str] = Field(default_factory=list, sa_type=JSON)
    """The tools that need no approval."""


class ServerRow(Server, table=True):
    __tablename__ = "server"


_secrets, _servers = TABLES["secret"], TABLES["server"]


def secrets(connection: Connection, /, **key: str) -> list[SealedSecret]:
    found = select(_secrets).filter_by(**key).order_by(_secrets.c.name)
    return [SealedSecret.model_construct(**row) for row in connection.execute(found).mappings()]


def secret(connection: Connection, workspace: str, name: str) -> SealedSecret | None:
    return next(iter(secrets(connection, workspace=workspace, name=name)), None)


def put_secret(connection: Connection, row: SealedSecret) -> None:
    connection.execute(upsert(_secrets, replace=["host", "sent_as", "sealed"]), row.model_dump())


def drop_secret(connection: Connection, workspace: str, name: str) -> None:
    connection.execute(_secrets.delete().filter_by(workspace=workspace, name=name))


def servers(connection: Connection, workspace: str) -> dict[str, Server]:
    found = select(_servers).filter_by(workspace=workspace).order_by(_servers.c.name)
    rows = connection.execute(found).mappings()
    return {row["name"]: Server.model_construct(**row) for row in rows}


def put_server(connection: Connection, server: Server) -> None:
    changing = ["kind", "url", "secret", "tools", "waived"]
    connection.execute(upsert(_servers, replace=changing), server.model_dump())


def waive(connection: Connection, workspace: str, name: str, tool: str, waived: bool) -> list[str]:
    """Returns all the server's waived tools."""
    server = servers(connection, workspace).get(name)
    tools = [each for each in (server.waived if server else ()) if each != tool] + [tool] * waived
    changed = _servers.update().filter_by(workspace=workspace, name=name)
    connection.execute(changed.values(waived=tools))
    return tools


def drop_server(connection: Connection, workspace: str, name: str) -> None:
    connection.execute(_servers.delete().filter_by(workspace=workspace, name=name))
