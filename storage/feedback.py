"""Queries on how answers were received: thumbs, and the turns that want an editor's eye."""

from sqlalchemy import Connection, bindparam, func, literal_column, select

from storage.sessions import sessions
from storage.tables import TABLES, Turn, upsert
from storage.turns import change, get, turns

ratings = TABLES["rating"]

_REROUTED = select(turns.c.meant_for, func.substr(turns.c.question, 1, 300)).where(
    turns.c.workspace == bindparam("workspace"), turns.c.meant_for != literal_column("''")
)


def rate(connection: Connection, turn: Turn, person: str, good: bool) -> None:
    row = {"turn": turn.id, "workspace": turn.workspace, "person": person, "good": good}
    connection.execute(upsert(ratings, replace=["good"]), row)
    if not good:
        change(connection, turn.id, reviewed=False)


def rerouted(connection: Connection, workspace: str) -> dict[str, list[str]]:
    """The questions that editors have said were for each agent."""
    taught: dict[str, list[str]] = {}
    for agent, question in connection.execute(_REROUTED, {"workspace": workspace}):
        taught.setdefault(agent, []).append(question)
    return taught


def to_review(
    connection: Connection, workspace: str, agent: str, editor: str
) -> tuple[Turn | None, int]:
    """The newest failed or disliked turn that `editor` may see, and how many there are."""
    disliked = select(ratings.c.turn).where(ratings.c.workspace == workspace, ~ratings.c.good)
    failed = select(turns.c.id).filter_by(workspace=workspace, agent=agent)
    failed = failed.where(turns.c.outcome.in_(("failed", "limit"))).correlate(None)
    public = select(sessions.c.id).where(
        sessions.c.id == turns.c.session, sessions.c.audience == "public"
    )
    which = (
        turns.c.id.in_(failed.union_all(disliked))
        & (turns.c.agent == agent)
        & (turns.c.kind == "question")
        & ~turns.c.reviewed
        & (turns.c.shared | (turns.c.author == editor) | public.exists())
    )
    times = connection.execute(select(turns.c.sent_at, turns.c.id).where(which)).all()
    return get(connection, max(times).id) if times else None, len(times)
