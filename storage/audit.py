"""Queries on the record of who changed what."""

import time

from sqlalchemy import Connection, select

from storage.tables import TABLES, Change, new_id

audit = TABLES["audit"]


def record(connection: Connection, workspace: str, person: str, name: str, what: str) -> None:
    change = Change(
        id=new_id(), workspace=workspace, at=time.time(), person=person, name=name, what=what
    )
    connection.execute(audit.insert(), vars(change))


def latest(connection: Connection, workspace: str, skip: int, count: int) -> list[Change]:
    found = select(audit).filter_by(workspace=workspace).order_by(audit.c.at.desc())
    rows = connection.execute(found.offset(skip).limit(count)).mappings()
    return [Change.model_construct(**row) for row in rows]
