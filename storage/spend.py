"""Queries on what was spent, and on how the agents did."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from sqlalchemy import BigInteger, Connection, case, func, literal_column, select

from agents.transcript import Usage
from storage.feedback import ratings
from storage.tables import TABLES, upsert
from storage.turns import turns

spend = TABLES["spend"]

_CHARGE = upsert(spend, add=["input_tokens", "output_tokens", "dollars"])
_DAY = func.cast(turns.c.sent_at, BigInteger) // literal_column("86400", BigInteger)
_TOKENS = func.coalesce(func.sum(spend.c.input_tokens + spend.c.output_tokens), 0)
_DOLLARS = func.coalesce(func.sum(spend.c.dollars), 0.0)


@dataclass
class Figures:
    turns: int = 0
    failures: int = 0
    seconds: float = 0
    """From question to answer, over all the turns."""
    thumbs_up: int = 0
    thumbs_down: int = 0
    tokens: int = 0
    dollars: float = 0


def charge(connection: Connection, /, usage: Usage, dollars: float, **key: str) -> None:
    tokens = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    connection.execute(_CHARGE, {**key, **tokens, "dollars": dollars})


def total(connection: Connection, /, **scope: str) -> tuple[int, float]:
    """Tokens and dollars."""
    sums = select(_TOKENS, _DOLLARS).select_from(spend).filter_by(**scope)
    tokens, dollars = connection.execute(sums).one()
    return tokens, dollars


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def figures(
    connection: Connection, workspace: str, days: int, person: str = ""
) -> dict[tuple[str, str], Figures]:
    """By day and agent, for a workspace or one person in it. Today is the last of the `days`."""
    since = (time.time() // 86_400 - days + 1) * 86_400
    answered = [turns.c.outcome != "", turns.c.agent != ""]
    asked = [*answered, turns.c.workspace == workspace, turns.c.sent_at >= since]
    asked += [turns.c.author == person] if person else []
    keys = (_DAY, turns.c.agent)
    failed = func.sum(case((turns.c.outcome.in_(("failed", "limit")), 1), else_=0))
    ran = select(*keys, func.count(), failed, func.sum(turns.c.seconds)).where(*asked)
    date = cache(lambda day: day_of(day * 86_400))
    found = {
        (date(day), agent): Figures(*counts)
        for day, agent, *counts in connection.execute(ran.group_by(*keys)).all()
    }

    rated = select(*keys, func.count(), func.sum(case((ratings.c.good, 1), else_=0)))
    rated = rated.join_from(ratings, turns, ratings.c.turn == turns.c.id)
    # Few turns are rated, so for a whole workspace no index of turns must look worth starting from.
    by_rating = [*answered, ratings.c.workspace == workspace, turns.c.sent_at + 0 >= since]
    rated = rated.where(*(asked if person else by_rating))
    for day, agent, all_thumbs, up in connection.execute(rated.group_by(*keys)).all():
        entry = found.setdefault((date(day), agent), Figures())
        entry.thumbs_up, entry.thumbs_down = up, all_thumbs - up

    spent = select(spend.c.day, spend.c.agent, _TOKENS, _DOLLARS).where(
        spend.c.workspace == workspace, spend.c.day >= day_of(since)
    )
    spent = spent.filter_by(person=person) if person else spent
    for day, agent, tokens, dollars in connection.execute(spent.group_by("day", "agent")).all():
        entry = found.setdefault((day, agent), Figures())
        entry.tokens, entry.dollars = tokens, dollars
    return found
