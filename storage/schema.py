"""Creating and migrating the tables. Alembic is slow to import, so only a migration does."""

from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlmodel import SQLModel

from storage import (  # noqa: F401 - they add their tables
    arrivals,
    documents,
    drafts,
    files,
    keywords,
    memories,
    pace,
    schedules,
    systems,
    tables,
    web,
)
from storage.backend import Backend, StorageError

MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))


def bring_up_to_date(backend: Backend, connection: Connection) -> None:
    if _revision(connection, backend.name) == REVISIONS[-1]:
        return
    backend.lock_schema(connection)
    if _revision(connection, backend.name):
        migrate(connection)
    else:
        SQLModel.metadata.create_all(connection)
        add_what_differs(connection)
        connection.exec_driver_sql(
            "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"
        )
        connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{REVISIONS[-1]}')")
    connection.commit()


def add_what_differs(connection: Connection) -> None:
    """What the models cannot say, because each database has its own."""
    for statement in keywords.INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    if tables.on_postgres(connection):
        from storage.postgres import add_own_tables

        add_own_tables(connection)


def migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")


def _revision(connection: Connection, name: str) -> str | None:
    names = inspect(connection).get_table_names()
    if not names:
        return None
    if "alembic_version" not in names:
        raise StorageError(f"{name} is another program's database. Change `storage.url`.")
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in REVISIONS:
        raise StorageError(
            f"{name} was written by a newer Threadshot, and has been left as it is. "
            "Upgrade Threadshot, or restore a backup."
        )
    return str(revision)
