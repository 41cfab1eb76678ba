"""What only a shared database has: other writers, a server that goes away, and moving in."""

import asyncio
import subprocess
import threading
from contextlib import AsyncExitStack

import pytest
from sqlalchemy import event
from sqlalchemy.exc import IntegrityError

from agents.transcript import Transcript
from bot.cli.daemon import sole_server
from bot.config import STORAGE_VARIABLE, Config
from bot.features.systems.secrets import KEY_VARIABLE
from bot.history import _store
from storage import documents, erasing, files, schema, sessions, settings, turns, versions
from storage.database import Database, backend_for
from storage.leases import exclusive
from storage.tables import Session, Turn
from tests.cli.conftest import shell  # noqa: F401 - a fixture
from tests.fakes.chat import until
from tests.postgres import PASSWORD, programs

pytestmark = pytest.mark.usefixtures("postgres")

PLACE = {"platform": "p", "workspace": "w", "channel": "c"}


@pytest.fixture
async def dbs(database):
    """As three processes would have it."""
    async with AsyncExitStack() as stack:
        opened = [Database(database) for _ in range(3)]
        for db in opened:
            stack.push_async_callback(db.close)
        yield opened


@pytest.fixture
def cli(shell):  # noqa: F811
    return shell


def count(tx):
    settings.put(tx, "w", "count", now := sum(settings.applying(tx, "w", "count")) + 1)
    return now


def a_turn(text="Hi", message_id="1"):
    said = {"message_id": message_id, "author": "ann", "transcript": Transcript(text)}
    return Turn(**PLACE, **said, session="s", kind="question", sent_at=1, state="done")


def dumped(url, *options):
    dump = subprocess.check_output([programs() / "pg_dump", *options, url], text=True)
    return sorted(line.rstrip(",") for line in dump.splitlines() if not line.startswith("\\"))


def test_the_migrations_build_what_a_new_database_has(postgres, database):
    backend = backend_for(url := postgres.new_database(empty=True))
    with backend.engine.connect() as connection:
        backend.lock_schema(connection)
        schema.migrate(connection)
        connection.commit()
    backend.engine.dispose()
    ours = ("--schema-only", "--exclude-table=alembic_version")
    assert dumped(url, *ours) == dumped(database, *ours)


async def test_five_can_start_at_once_on_an_empty_database(postgres):
    url, together = postgres.new_database(empty=True), threading.Barrier(5)

    def start():
        together.wait()
        return Database(url)

    opened = await asyncio.gather(*(asyncio.to_thread(start) for _ in range(5)))
    assert sorted(await asyncio.gather(*(db.write(count) for db in opened))) == [1, 2, 3, 4, 5]
    await asyncio.gather(*(db.close() for db in opened))


async def test_writers_that_race_lose_nothing_keep_their_order_and_log_nothing(dbs, caplog):
    counted = await asyncio.gather(*(db.write(count) for _ in range(50) for db in dbs))
    assert sorted(counted) == [*range(1, 151)]
    assert counted[::3] == sorted(counted[::3])
    drafts = [db.write(versions.add_draft, "w", "a", "", "", "ann", None) for db in dbs * 10]
    assert sorted(await asyncio.gather(*drafts)) == [*range(1, 31)]
    assert caplog.messages == []


async def test_a_true_duplicate_is_an_error(dbs):
    await dbs[0].write(turns.add, a_turn())
    with pytest.raises(IntegrityError, match="turn_message"):
        await dbs[1].write(turns.add, a_turn())


async def test_a_frozen_writer_loses_its_locks_and_starts_again(dbs):
    frozen, thawed = threading.Event(), threading.Event()

    def freezing(tx):
        counted = count(tx)
        frozen.set()
        thawed.wait()
        return counted

    slow = dbs[0].write(freezing)
    await until(frozen.is_set)
    first = await dbs[1].write(count)
    thawed.set()
    assert (first, await slow) == (1, 2)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
async def test_reads_and_writes_outwait_a_restart(postgres, dbs, caplog, mode):
    db = dbs[0]
    await db.write(count)
    postgres.stop(mode)
    try:
        waiting = [db.write(count), db.write(count), db.read(turns.get, "none")]
        await until(lambda: caplog.messages)
    finally:
        postgres.start()
    assert await asyncio.gather(*waiting) == [2, 3, None]
    assert PASSWORD not in caplog.text
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("arrived", [True, False])
async def test_a_commit_that_gets_no_reply_takes_effect_once(dbs, arrived):
    def cut(tx):
        driver = tx.connection.driver_connection
        if arrived:
            driver.commit()
        driver.close()

    await dbs[0].write(lambda tx: None)
    event.listen(dbs[0]._connection, "commit", cut, once=True)
    assert await dbs[0].write(count) == 1
    assert await dbs[1].write(count) == 2


@pytest.mark.parametrize("erasing_is_first", [True, False])
@pytest.mark.parametrize("change", ["erase", "edit"])
async def test_no_summary_outlives_what_it_covers(dbs, erasing_is_first, change):
    times = {"started_at": 0, "last_message_at": 1}
    session, turn = Session(**PLACE, **times, id="s", thread="t", audience="public"), a_turn()
    await dbs[0].write(lambda tx: (sessions.add(tx, session), turns.add(tx, turn)))
    erase = {
        "erase": lambda tx: erasing.erase_answer(tx, turn.id),
        "edit": lambda tx: erasing.rewrite(tx, turn.id, "Bye", 2),
    }[change]
    early, late = [lambda tx: _store(tx, session, [turn], "Said hi"), erase][
        :: -1 if erasing_is_first else 1
    ]
    begun, overtaken = threading.Event(), threading.Event()

    def slowly(tx):
        sessions.get(tx, "s")
        begun.set()
        overtaken.wait()
        late(tx)

    slow = dbs[0].write(slowly)
    await until(begun.is_set)
    await dbs[1].write(early)
    overtaken.set()
    await slow
    assert (await dbs[0].read(sessions.get, "s")).summary == ""


async def test_a_lease_has_one_holder_at_a_time(dbs):
    seen = []

    async def hold(db):
        async with exclusive(db, "thing"):
            seen.append("in")
            await db.write(count)
            seen.append("out")

    await asyncio.gather(*map(hold, dbs))
    assert seen == ["in", "out"] * 3


async def test_a_silent_holder_loses_its_lease(dbs, monkeypatch):
    monkeypatch.setattr("storage.leases.LEASE_SECONDS", 0.2)
    thawed = threading.Event()
    async with AsyncExitStack() as taken:
        with pytest.raises(TimeoutError):
            async with exclusive(dbs[0], "thing"):
                dbs[0].write(lambda tx: thawed.wait())
                await asyncio.create_task(taken.enter_async_context(exclusive(dbs[1], "thing")))
                thawed.set()
                await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (lambda url: url + "x", "does not exist"),
        (lambda url: url.replace("@", "x@"), "password authentication failed"),
        (lambda url: url.replace("not-", "n@t-"), "write @ as %40"),
        (lambda url: url.replace("not-", "%zz"), "percent-encoded"),
    ],
)
async def test_a_wrong_url_is_one_line_without_the_password(
    cli, database, monkeypatch, wrong, said
):
    monkeypatch.setenv(STORAGE_VARIABLE, wrong(database))
    result = await cli.run("token", "list")
    [line] = result.stderr.splitlines()
    assert (result.exit_code, said in line, "the-logs" in line) == (1, True, False)
    assert (await cli.run("doctor")).stdout.count("FAIL") == 1


async def test_doctor_asks_for_a_secrets_key(cli, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    result = await cli.run("doctor")
    assert (result.exit_code, KEY_VARIABLE in result.stdout) == (0, True)


async def test_a_backup_can_be_restored(cli, postgres, database, monkeypatch):
    await cli.run("chat", input="My ferry is the Bute.\n")
    monkeypatch.setenv("PATH", str(cli.folder))
    assert "pg_dump" in (await cli.run("backup", "copy")).stderr
    monkeypatch.setenv("PATH", str(programs()))
    assert (await cli.run("backup", "copy")).exit_code == 0
    assert (cli.folder / "copy").stat().st_mode & 0o077 == 0
    restored = postgres.new_database(empty=True)
    subprocess.run(["pg_restore", "--exit-on-error", "--dbname", restored, "copy"], check=True)
    assert dumped(restored, "--data-only") == dumped(database, "--data-only")


async def test_a_copy_carries_on_where_sqlite_left_off(cli, postgres, monkeypatch):
    monkeypatch.delenv(STORAGE_VARIABLE)
    monkeypatch.setattr("storage.copying.BATCH_BYTES", 1)
    await cli.run("chat", input="My ferry is the Bute.\nTabs\tand \\N and \\. stay ⛴\n")
    db, turn = Database(cli.folder / "bot.db"), a_turn()
    await db.write(files.add_made, turn, "all.bin", bytes(range(256)))
    await db.write(settings.put, "w", "third", 1 / 3)
    kept, dropped = [await db.write(documents.add_source, "w", each, "") for each in "ab"]
    await db.write(documents.add_passages, kept.id, 1, [("Pets", "Dogs sail free.")])
    await db.write(documents.drop_source, dropped.id)
    await db.close()

    url = postgres.new_database(empty=True)
    with sole_server(cli.folder / "bot.db"):
        assert "Stop it first" in (await cli.run("copy", url)).stderr
    result = await cli.run("copy", url)
    assert (result.exit_code, PASSWORD in result.output) == (0, False)
    assert "turn: 2 rows" in result.stderr
    assert "is not empty" in (await cli.run("copy", url)).stderr

    db = Database(url)
    assert await db.read(files.made_in, turn.id) == {"all.bin": bytes(range(256))}
    assert await db.read(settings.applying, "w", "third") == [1 / 3]
    assert len(await db.read(documents.by_keywords, [kept.id], "dog", 5)) == 1
    assert (await db.write(documents.add_source, "w", "c", "")).id > dropped.id
    await db.close()
    monkeypatch.setenv(STORAGE_VARIABLE, url)
    (cli.folder / "bot.db-chat").rename(Config.load().beside("chat"))
    await cli.run("chat", "--continue", input="Which ferry?\n")
    assert "Tabs\tand \\N and \\. stay ⛴" in cli.prompt()


async def test_a_copy_that_reads_back_differently_leaves_nothing(cli, database, monkeypatch):
    monkeypatch.delenv(STORAGE_VARIABLE)
    await cli.run("chat", input="Hello\n")
    cli.sql("CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
    cli.sql("CREATE TRIGGER lossy BEFORE INSERT ON turn FOR EACH ROW EXECUTE FUNCTION lose()")
    result = await cli.run("copy", database)
    assert (result.exit_code, "`turn` did not read back" in result.stderr) == (1, True)
    assert cli.sql("SELECT * FROM session") == []
