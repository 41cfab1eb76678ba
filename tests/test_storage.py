"""The database: its schema, its writer and its file."""

import asyncio
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from sqlmodel import SQLModel

from agents.errors import ThreadshotError
from agents.transcript import Step, Transcript, Usage
from storage import documents, schema, settings, spend, turns, versions
from storage.database import Database
from storage.tables import Turn


@pytest.fixture
async def db(database):
    db = Database(database)
    yield db
    await db.close()


def objects(connection):
    return {
        *connection.exec_driver_sql("SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL")
    }


@pytest.mark.sqlite
async def test_the_migrations_build_what_a_new_database_has(db):
    with create_engine("sqlite://").connect() as migrated:
        schema.migrate(migrated)
        assert objects(migrated) == await db.read(objects)
        ours = {
            "include_name": lambda name, kind, _: (
                kind != "table" or name in SQLModel.metadata.tables
            )
        }
        assert (
            compare_metadata(MigrationContext.configure(migrated, opts=ours), SQLModel.metadata)
            == []
        )


@pytest.mark.sqlite
async def test_only_the_owner_can_read_the_files(db, tmp_path):
    await db.write(settings.put, "w", "name", 1)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer Threadshot"),
        ("DROP TABLE alembic_version", "another program's"),
    ],
)
async def test_a_database_that_is_not_ours_to_open_is_left_untouched(tmp_path, change, message):
    await Database(path := tmp_path / "bot.db").close()
    with closing(sqlite3.connect(path)) as other, other:
        other.execute(change)
    before = path.read_bytes()
    with pytest.raises(ThreadshotError, match=message):
        Database(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_named(tmp_path):
    (path := tmp_path / "notes.txt").write_text("Dear diary, " * 100)
    with pytest.raises(ThreadshotError, match=r"notes\.txt: file is not a database"):
        Database(path)


async def test_one_job_s_fault_undoes_it_alone(db):
    def faulty(tx):
        settings.put(tx, "w", "bad", 1)
        raise ValueError("no")

    jobs = (
        db.write(settings.put, "w", "a", 1),
        db.write(faulty),
        db.write(settings.put, "w", "b", 2),
    )
    assert isinstance((await asyncio.gather(*jobs, return_exceptions=True))[1], ValueError)
    values = [await db.read(settings.applying, "w", name) for name in ("a", "bad", "b")]
    assert values == [[1], [], [2]]


@pytest.mark.sqlite
async def test_a_write_to_a_full_disk_waits_until_there_is_room(db):
    tries = []

    def squeezed(tx):
        tries.append(1)
        tx.exec_driver_sql(f"PRAGMA max_page_count = {1 if len(tries) < 3 else 10**6}")
        settings.put(tx, "w", "big", "x" * 100_000)

    await db.write(squeezed)
    assert (len(tries), await db.read(settings.applying, "w", "big")) == (3, ["x" * 100_000])


async def test_any_arguments_can_be_stored_and_read_back(db):
    nested = []
    for _ in range(198):
        nested = [nested]
    step = Step("f", {"deep": nested, "half": "\ud83d", "inf": float("inf"), "big": 10**30})
    where = dict.fromkeys(
        ("session", "platform", "workspace", "channel", "message_id", "author"), ""
    )
    turn = Turn(**where, kind="question", transcript=Transcript("Hi", [step]), sent_at=0)
    await db.write(turns.add, turn)
    stored = (await db.read(turns.get, turn.id)).transcript
    assert (stored.question, stored.steps[0].args) == ("Hi", step.args | {"half": "?"})


async def test_no_character_makes_a_query_fail(db):
    odd = "a\0b\ud83d"
    await db.write(settings.put, odd, odd, {odd: [odd, float("inf")]})
    assert await db.read(settings.applying, odd, odd) == [{odd: [odd, float("inf")]}]
    assert await db.read(documents.by_keywords, [1], odd + "'\\ & !", 5) == {}


async def test_large_numbers_are_added_exactly(db):
    key = dict.fromkeys(("workspace", "day", "person", "channel", "agent", "model"), "")
    for _ in range(2):
        await db.write(spend.charge, Usage(2**40, 1), 1 / 3, **key)
    assert repr(await db.read(spend.total, workspace="")) == repr((2**41 + 2, 2 / 3))


async def test_an_agent_s_change_shows_whatever_the_clock_says(db, monkeypatch):
    await db.write(versions.add_draft, "w", "first", "", "", "ann", 0)
    stamps = {await db.read(versions.stamp, "w")}
    monkeypatch.setattr("storage.versions.time", SimpleNamespace(time=lambda: 1.0))
    for change in (
        lambda tx: versions.add_draft(tx, "w", "second", "", "", "ann", 0),
        lambda tx: versions.add_draft(tx, "w", "second", "", "", "ann", 1),
        lambda tx: versions.publish(tx, "w", "second", 2),
    ):
        await db.write(change)
        stamps.add(await db.read(versions.stamp, "w"))
    assert len(stamps) == 4


async def test_keywords_match_by_stem_and_favour_the_rare_word(db):
    texts = ["Ferries and ferries", "A ferry", "The ferry’s café/bar", "Dogs", "Cats", "A ferry."]
    for entry in "ours", "theirs":
        source = await db.write(documents.add_source, "w", entry, "")
        await db.write(documents.add_passages, source.id, source.id, [("", t) for t in texts])
    scores = await db.read(documents.by_keywords, [source.id], "Has the FERRY a cafe?", 10)
    assert [id_ - (source.id << 32) for id_ in scores][:2] == [3, 1]
    assert len(scores) == 4
