"""Queries on what is kept for one person: their storage with each agent, and half-done forms."""

import time

from sqlalchemy import Connection, select

from storage.tables import TABLES, new_id, touch_sessions, upsert

user_data = TABLES["user_data"]
forms = TABLES["form"]


def data(connection: Connection, /, **key: str) -> str:
    return connection.scalar(select(user_data.c.data).filter_by(**key)) or "{}"


def save_data(connection: Connection, /, before: str, after: str, **key: str) -> bool:
    """False if it is no longer as it was `before`."""
    if unchanged := data(connection, **key) == before:
        connection.execute(upsert(user_data, replace=["data"]), key | {"data": after})
    return unchanged


def keep_form(connection: Connection, workspace: str, person: str, form: str, turn: str) -> str:
    touch_sessions(connection, TABLES["turn"].c.id == turn)
    row = {"id": new_id(), "workspace": workspace, "person": person, "form": form, "turn": turn}
    connection.execute(forms.insert().values(**row, created_at=time.time()))
    return row["id"]


def form(connection: Connection, workspace: str, person: str, form_id: str) -> str | None:
    theirs = select(forms.c.form).filter_by(id=form_id, workspace=workspace, person=person)
    return connection.scalars(theirs).first()


def drop_forms(connection: Connection, before: float) -> None:
    connection.execute(forms.delete().where(forms.c.created_at < before))
