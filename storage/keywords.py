"""Search by keywords, with SQLite's FTS5 or PostgreSQL's text search."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing

TOKENIZER = "tokenize='porter unicode61 remove_diacritics 2'"
MAX_WORDS = 32
_FILLER = """a about after all also am an and any are as at be been before being but by can could
did do does doing for from get had has have how i if in into is it its just m me my no not of on or
our s should so some t than that the their them then there these they this those to us was way we
were what when where which while who why will with would you your"""
FILLER = frozenset(_FILLER.split())
"""They say nothing of a question's subject, and are slow to rank since most texts have them."""

INDEX = {
    "sqlite": (
        "CREATE VIRTUAL TABLE passage_words USING"
        f" fts5(page, text, content=passage, content_rowid=id, {TOKENIZER})",
        "CREATE TRIGGER passage_added AFTER INSERT ON passage BEGIN"
        " INSERT INTO passage_words (rowid, page, text) VALUES (new.id, new.page, new.text); END",
        "CREATE TRIGGER passage_dropped AFTER DELETE ON passage BEGIN"
        " INSERT INTO passage_words (passage_words, rowid, page, text)"
        " VALUES ('delete', old.id, old.page, old.text); END",
    ),
    "postgresql": (
        "CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, Language = english)",
        "CREATE TEXT SEARCH CONFIGURATION stems (PARSER = default)",
        "ALTER TEXT SEARCH CONFIGURATION stems"
        " ADD MAPPING FOR asciiword, word, numword, uint, sfloat WITH stems",
        # As FTS5 does, it drops accents and splits at all punctuation.
        r"""CREATE FUNCTION words_of(text) RETURNS tsvector IMMUTABLE RETURN to_tsvector('stems',
            regexp_replace(regexp_replace(normalize($1, NFD), '[\u0300-\u036f]', '', 'g'),
            '[!-/:-@[-`{-~\u00a0-\u00bf\u2000-\u206f]', ' ', 'g'))""",
        "ALTER TABLE passage ADD words tsvector"
        " GENERATED ALWAYS AS (words_of(page || ' ' || text)) STORED",
        "CREATE INDEX passage_words ON passage USING gin (words)",
    ),
}


def telling_words(query: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w+", query.lower()))
    return ([word for word in words if word not in FILLER] or [*words])[:MAX_WORDS]


def any_word(query: str) -> str:
    """An FTS5 query for the words of `query`. They are quoted, so none is read as an operator."""
    return " OR ".join(f'"{word}"' for word in telling_words(query)) or '""'


def rank(rows: Iterable[tuple[str, str]], query: str, count: int) -> dict[int, float]:
    """The positions and scores of the best of some headings and texts, which are not stored."""
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.execute(
            f"CREATE VIRTUAL TABLE words USING fts5(page, text, content='', {TOKENIZER})"
        )
        memory.executemany("INSERT INTO words VALUES (?, ?)", rows)
        best = "SELECT rowid - 1, -rank FROM words(?) ORDER BY rank LIMIT ?"
        return dict(memory.execute(best, (any_word(query), count)))
