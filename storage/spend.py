"""Queries on tokens spent."""

from sqlalchemy import Connection, func, select

from agents.transcript import Usage
from storage.database import upsert
from storage.tables import TABLES

spend = TABLES["spend"]

_CHARGE = upsert(spend, add=["input_tokens", "output_tokens"])


def charge(connection: Connection, /, usage: Usage, **key: str) -> None:
    tokens = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    connection.execute(_CHARGE, key | tokens)


def total(connection: Connection, /, **scope: str) -> int:
    tokens = func.sum(spend.c.input_tokens + spend.c.output_tokens)
    return connection.scalar(select(tokens).select_from(spend).filter_by(**scope)) or 0
