"""Creating and migrating the tables. Alembic is slow to import, so only a migration does."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect
from sqlmodel import SQLModel

from agents.errors import ThreadshotError
from storage import (  # noqa: F401 - they add their tables
    documents,
    files,
    memories,
    schedules,
    systems,
    tables,
    web,
)

MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))


def bring_up_to_date(engine: Engine, path: Path) -> None:
    with engine.connect() as connection:
        if _revision(connection, path) == REVISIONS[-1]:
            return
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # Another process may be doing the same.
        if _revision(connection, path):
            migrate(connection)
        else:
            SQLModel.metadata.create_all(connection)
            connection.exec_driver_sql(
                "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"
            )
            connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{REVISIONS[-1]}')")
        connection.commit()


def migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")


def _revision(connection: Connection, path: Path) -> str | None:
    names = inspect(connection).get_table_names()
    if not names:
        return None
    if "alembic_version" not in names:
        raise ThreadshotError(f"{path} is another program's database. Change `storage.url`.")
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in REVISIONS:
        raise ThreadshotError(
            f"{path} was written by a newer Threadshot, and has been left as it is. "
            "Upgrade Threadshot, or restore a backup."
        )
    return str(revision)
