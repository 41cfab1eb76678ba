"""The index of documents: where they come from, their passages, and those passages' vectors."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, UniqueConstraint, func, select
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Field, SQLModel

from storage.keywords import any_word, telling_words
from storage.tables import TABLES, on_postgres

SOURCE_SHIFT = 32
"""A passage's id starts with its source's, so that FTS5 can keep to some sources without a join."""
MERGED_PAGES = 200


class Source(SQLModel):
    """A file, folder or address that agents list, or all that was uploaded to one agent."""

    id: int = Field(default=None, primary_key=True)
    workspace: str
    entry: str
    """Empty for uploads."""
    agent: str
    """Only for uploads."""
    read_at: float = 0
    problems: list[str] = Field(default_factory=list, sa_type=JSON)
    """What could not be reached then."""
    embedded_with: str = ""
    """The model from which every passage has a vector, if there is one."""
    revision: int = 0
    """Grows with each change, and numbers new passages."""


class SourceRow(Source, table=True):
    __tablename__ = "document_source"
    __table_args__ = (
        UniqueConstraint("workspace", "entry", "agent"),
        {"sqlite_autoincrement": True},
    )


class Document(SQLModel):
    id: int = Field(default=None, primary_key=True)
    source: int
    name: str
    stamp: str = ""
    """Changes when its content does. Empty until all of its passages are stored."""
    problem: str = ""


class DocumentRow(Document, table=True):
    __tablename__ = "document"
    __table_args__ = (UniqueConstraint("source", "name"), {"sqlite_autoincrement": True})


class PassageRow(SQLModel, table=True):
    __tablename__ = "passage"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    document: int = Field(index=True)
    model: str = ""
    page: str
    text: str
    vector: bytes | None = None


sources, documents, passages = TABLES["document_source"], TABLES["document"], TABLES["passage"]

# `ts_rank` knows how often a passage has a word, but not how rare that is. As in BM25, a rare
# word counts for much more, and a long passage for a little less.
_BEST_ON_POSTGRES = f"""
    WITH size AS MATERIALIZED (
        SELECT count(*)::float AS passages FROM unnest(%(sources)s::bigint[]) AS source
        JOIN passage ON id >= source << {SOURCE_SHIFT} AND id < (source + 1) << {SOURCE_SHIFT}
    ), word AS MATERIALIZED (
        SELECT lexeme, quote_literal(lexeme)::tsquery AS query FROM unnest(words_of(%(words)s))
    ), hit AS (
        SELECT id, ts_rank(words, query) / (length(words) + 200) AS rank,
            count(*) OVER (PARTITION BY lexeme) AS hits
        FROM word, LATERAL (SELECT id, words FROM passage WHERE words @@ query OFFSET 0) AS found
        WHERE id >> {SOURCE_SHIFT} = ANY (%(sources)s::bigint[])
    )
    SELECT id, sum(rank * ln(1 + (passages - hits + 0.5) / (hits + 0.5))) AS score
    FROM hit, size GROUP BY id ORDER BY score DESC, id LIMIT %(most)s
"""


def source(connection: Connection, workspace: str, entry: str, agent: str) -> Source | None:
    found = select(sources).filter_by(workspace=workspace, entry=entry, agent=agent)
    row = connection.execute(found).mappings().first()
    return Source.model_construct(**row) if row else None


def add_source(connection: Connection, workspace: str, entry: str, agent: str) -> Source:
    new = {"workspace": workspace, "entry": entry, "agent": agent}
    connection.execute(insert(sources).on_conflict_do_nothing(), new)
    return Source.model_construct(
        **connection.execute(select(sources).filter_by(**new)).mappings().one()
    )


def all_sources(connection: Connection) -> list[Source]:
    return [Source.model_construct(**row) for row in connection.execute(select(sources)).mappings()]


def change_source(connection: Connection, /, source_id: int, **values: Any) -> None:
    connection.execute(sources.update().filter_by(id=source_id).values(**values))


def drop_source(connection: Connection, source_id: int) -> None:
    connection.execute(sources.delete().filter_by(id=source_id))


def with_uploads(connection: Connection) -> set[tuple[str, str]]:
    """Workspaces and agents."""
    filled = select(documents).where(documents.c.source == sources.c.id).exists()
    found = select(sources.c.workspace, sources.c.agent).filter_by(entry="").where(filled)
    return {(workspace, agent) for workspace, agent in connection.execute(found)}


def documents_of(connection: Connection, source_id: int) -> dict[str, Document]:
    rows = connection.execute(select(documents).filter_by(source=source_id).order_by("name"))
    return {row["name"]: Document.model_construct(**row) for row in rows.mappings()}


def put_document(
    connection: Connection, source_id: int, name: str, stamp: str = "", problem: str = ""
) -> int:
    state = {"stamp": stamp, "problem": problem}
    put = insert(documents).values(source=source_id, name=name, **state)
    put = put.on_conflict_do_update(["source", "name"], set_=state)
    return int(connection.execute(put.returning(documents.c.id)).scalar_one())


def drop_document(connection: Connection, document_id: int) -> None:
    connection.execute(documents.delete().filter_by(id=document_id))


def passages_of(connection: Connection, document_id: int) -> dict[int, tuple[str, str]]:
    found = select(passages.c.id, passages.c.page, passages.c.text).filter_by(document=document_id)
    return {id_: (page, text) for id_, page, text in connection.execute(found)}


def add_passages(
    connection: Connection, source_id: int, document_id: int, new: Sequence[tuple[str, str]]
) -> None:
    last = (source_id << SOURCE_SHIFT) + _revise(connection, source_id, len(new))
    rows = [
        {"id": id_, "document": document_id, "page": page, "text": text}
        for id_, (page, text) in enumerate(new, last - len(new) + 1)
    ]
    connection.execute(passages.insert(), rows)
    change_source(connection, source_id, embedded_with="")


def drop_passages(connection: Connection, source_id: int, ids: Sequence[int]) -> None:
    connection.execute(passages.delete().where(passages.c.id.in_(ids)))
    _revise(connection, source_id)


def merge_words(connection: Connection, first: bool) -> bool:
    """FTS5 keeps dropped words until its parts are merged. Does a little, and says if it did."""
    if on_postgres(connection):
        return False
    before = connection.scalar(select(func.total_changes()))
    merge = "INSERT INTO passage_words (passage_words, rank) VALUES ('merge', ?)"
    connection.exec_driver_sql(merge, (-MERGED_PAGES if first else MERGED_PAGES,))
    return bool(connection.scalar(select(func.total_changes() - before > 1)))


def unembedded(connection: Connection, source_id: int, model: str) -> list[int]:
    found = select(passages.c.id).where(_within(source_id), passages.c.model != model)
    return list(connection.scalars(found))


def put_vectors(
    connection: Connection, source_id: int, model: str, vectors: dict[int, bytes]
) -> None:
    for id_, vector in vectors.items():
        connection.execute(passages.update().filter_by(id=id_).values(model=model, vector=vector))
    _revise(connection, source_id)


def mark_embedded(connection: Connection, source_id: int, model: str, last: int) -> None:
    """Unless passages have been added beyond the `last` that was embedded."""
    later = select(passages.c.id).where(_within(source_id), passages.c.id > last)
    if not connection.scalar(later.where(passages.c.model != model).limit(1)):
        change_source(connection, source_id, embedded_with=model)


def vectors_of(connection: Connection, source_id: int, model: str) -> tuple[list[int], bytearray]:
    """The ids of passages, and their vectors end to end."""
    ids, joined = [], bytearray()
    found = select(passages.c.id, passages.c.vector).where(_within(source_id))
    for id_, vector in connection.execute(found.filter_by(model=model)):
        ids.append(id_)
        joined += vector
    return ids, joined


def by_keywords(
    connection: Connection, source_ids: Collection[int], query: str, count: int
) -> dict[int, float]:
    if on_postgres(connection):
        values = {"sources": [*source_ids], "words": " ".join(telling_words(query)), "most": count}
        return dict(connection.exec_driver_sql(_BEST_ON_POSTGRES, values).all())
    best = (
        "SELECT rowid, -bm25(passage_words) AS score FROM passage_words(?)"
        f" WHERE rowid >> {SOURCE_SHIFT} IN ({', '.join('?' * len(source_ids))})"
        " ORDER BY score DESC LIMIT ?"
    )
    return dict(connection.exec_driver_sql(best, (any_word(query), *source_ids, count)).all())


def quoted(connection: Connection, ids: Sequence[int]) -> dict[int, tuple[int, str, str, str]]:
    """Each passage's source, document, page and text."""
    columns = (documents.c.source, documents.c.name, passages.c.page, passages.c.text)
    found = select(passages.c.id, *columns).join(documents, documents.c.id == passages.c.document)
    return {row[0]: row[1:] for row in connection.execute(found.where(passages.c.id.in_(ids)))}


def _within(source_id: int) -> ColumnElement[bool]:
    return passages.c.id.between(source_id << SOURCE_SHIFT, ((source_id + 1) << SOURCE_SHIFT) - 1)


def _revise(connection: Connection, source_id: int, by: int = 1) -> int:
    grown = sources.update().filter_by(id=source_id).values(revision=sources.c.revision + by)
    return int(connection.execute(grown.returning(sources.c.revision)).scalar_one())
