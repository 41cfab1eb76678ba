"""What the installations hold. Large tables are filled in SQL, by copying one real row."""

import os
import random
import time
from contextlib import asynccontextmanager
from itertools import cycle, islice, product
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from sqlalchemy import NullPool, create_engine

from agents import BUILTINS, Transcript
from agents.authoring.markdown import read_agent
from bot.events import Place
from bot.features.documents.converting import Section
from bot.features.documents.passages import split
from bot.outlines import write_outline
from bot.sessions import open_session
from storage import documents, turns, versions
from storage.database import Database
from storage.tables import TABLES, Turn, new_id
from tests.fakes.slack_server import TEAM

FERRY = Path(__file__).parents[2] / "examples/ferry.md"
SOURCE = FERRY.read_text("utf-8")
WORKSPACE = f"slack:{TEAM}"
DAYS = 30
PROSE = "\n\n".join(topics.values())
"""Python's language reference, as its `help()` has it."""

WAITER = '''
import asyncio
from pathlib import Path

from agents import CodeShotAgent

agent = CodeShotAgent("I wait.", "Q: Wait\\nAsk Func[wait]:\\nFunc[wait] says: Done.\\nA: Done.")


@agent.register_func
async def wait() -> None:
    """Wait for a minute."""
    (mark := Path(__file__).with_name("waiting")).touch()
    try:
        await asyncio.sleep(60)
    finally:
        mark.unlink()
'''
SPINNER = """I keep a core busy.

## Funcs

```python
def spin() -> None:
    while True:
        pass
```
"""
AGENT_FILES = {
    "ferry.md": SOURCE,
    "waiter.py": WAITER,
    "spinner.md": SPINNER,
    "reader.md": "---\nfuncs: [fetch, chart, search_documents, ask_agent]\n---\nI look things up.",
}


def numbered(text, n):
    return text.replace("name: ferry", f"name: ferry-{n}").replace("Sailing", f"Line {n}'s", 1)


def with_examples(name, count):
    """An agent whose examples all differ, and whose Func's arguments are words of the question."""
    pick, words = random.Random(0).choice, sorted({w for w in PROSE.split() if w.isalpha()})
    stanzas = (
        f"Q: {pick(words)} boats to {port} for {day}\n"
        f"Ask Func[sailings]: port={port} day={day}\nFunc[sailings] says: 13:30\nA: At 13:30."
        for port, day in ((pick(words).title(), pick(words)) for _ in range(count))
    )
    code = '```python\ndef sailings(port: str, day: str) -> str:\n    return "13:30"\n```'
    parts = f"---\nname: {name}\n---", "## Examples", *stanzas, "## Funcs", code
    return "\n\n".join(parts)


def table(rows):
    pick = random.Random(0).randrange
    lines = (
        f"2024-{pick(1, 13):02}-{pick(1, 29):02},Buyer {pick(999)},{pick(10**6) / 100}"
        for _ in range(rows)
    )
    return "\n".join(("day,who,amount", *lines)).encode()


def prose(chars):
    return (PROSE * (chars // len(PROSE) + 1))[:chars]


@asynccontextmanager
async def filling(path):
    """A new database, written without the log and the syncs that would double the time."""
    await Database(path).close()
    with create_engine(f"sqlite:///{path}", poolclass=NullPool).begin() as tx:
        for pragma in "journal_mode = OFF", "synchronous = OFF", "cache_size = -500000":
            tx.exec_driver_sql(f"PRAGMA {pragma}")
        yield tx
    with path.open("rb") as file:
        os.fsync(file)


def add_agents(tx, workspaces, count):
    outline = write_outline(read_agent(SOURCE, funcs=BUILTINS))
    for workspace, n in product(workspaces, range(count)):
        key, texts = (workspace, f"ferry-{n}"), (numbered(SOURCE, n), numbered(outline, n))
        versions.publish(tx, *key, versions.add_draft(tx, *key, *texts, "admin", None))


def add_turn(tx, place, transcript):
    session = open_session(tx, place, now := time.time(), empty=True)
    turn = Turn(
        **{name: getattr(place, name) for name in ("platform", "workspace", "channel")},
        session=session.id,
        message_id=new_id(),
        author="someone",
        kind="question",
        transcript=transcript,
        agent="ferry",
        sent_at=now,
        state="done",
        pending=False,
    )
    turns.add(tx, turn)
    return turn


def copy_row(tx, table, row_id, count, **changes):
    """`changes` are SQL, in which `n` counts the copies from 0."""
    changes = {"id": "printf('%s-%07d', id, n)"} | changes
    names = TABLES[table].c.keys()
    tx.exec_driver_sql(
        "WITH RECURSIVE copies(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < ?)"
        f" INSERT INTO {table} ({', '.join(names)})"
        f" SELECT {', '.join(changes.get(name, name) for name in names)}"
        f" FROM (SELECT * FROM {table} WHERE id = ?) CROSS JOIN copies",
        (count, row_id),
    )


def lengthen(tx, turn_id, count):
    """Put earlier turns in a turn's thread."""
    copy_row(tx, "turn", turn_id, count, message_id="id || n", sent_at=f"sent_at - {count} + n")


def add_sessions(tx, place, count, turns_each, **changes):
    """Spread evenly over the last `DAYS`."""
    answer = Transcript("When is the next boat?", answer="At 13:30. " * 30, outcome="answered")
    turn, total, span = add_turn(tx, place, answer), count * turns_each, (DAYS - 1) * 86_400.0
    thread = "thread || printf('-%07d', n)"
    since = f"last_message_at - {span} * ({count} - n) / {count}"
    copy_row(tx, "session", turn.session, count, thread=thread, last_message_at=since)
    copy_row(
        *(tx, "turn", turn.id, total),
        session=f"printf('%s-%07d', session, n / {turns_each})",
        message_id="printf('%s-%07d', id, n)",
        sent_at=f"sent_at - {span} * ({total} - n) / {total}",
        **changes,
    )


def add_turns(tx, workspace, count):
    """By 199 people. Half are one agent's, 2% failed, and a tenth are rated."""
    add_sessions(
        *(tx, Place("slack", workspace, "C0PAST", "past", "public"), count // 4, 4),
        author="'person-' || (n % 199)",
        agent=f"'ferry-' || iif(n % 2, n / 2 % {count // 1_000}, 0)",
        outcome="iif(n % 50, 'answered', 'failed')",
    )
    tx.exec_driver_sql(
        "INSERT INTO rating (turn, person, workspace, good)"
        " SELECT id, author, workspace, rowid % 55 > 0 FROM turn WHERE rowid % 11 = 0"
    )
    tx.exec_driver_sql(
        "INSERT INTO spend (workspace, day, person, channel, agent, model,"
        " input_tokens, output_tokens, dollars)"
        " SELECT workspace, date(sent_at, 'unixepoch') AS day, author, channel, agent, 'fake',"
        " 500 * count(*), 50 * count(*), 0 FROM turn NOT INDEXED GROUP BY day, author, agent"
    )


def add_passages(tx, workspace, agent, model, count):
    """`PROSE` over and over, with random vectors, as an upload to an agent."""
    source = documents.add_source(tx, workspace, "", agent).id
    passages = [(each.page, each.text) for each in split([Section(PROSE)])]
    document = documents.put_document(tx, source, "reference", "uploaded")
    documents.add_passages(tx, source, document, [*islice(cycle(passages), count)])
    vectors = np.random.default_rng(0).standard_normal((count, 384), np.float32)
    ids = documents.unembedded(tx, source, model)
    rows = [(model, vector.tobytes(), id_) for id_, vector in zip(ids, vectors, strict=True)]
    tx.exec_driver_sql("UPDATE passage SET model = ?, vector = ? WHERE id = ?", rows)
    documents.change_source(tx, source, embedded_with=model)
