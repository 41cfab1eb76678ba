"""Has PostgreSQL treat the tables and queries as SQLite does, so that each is written once."""

from typing import Any

from sqlalchemy import JSON, Column, Float, Integer, String, func
from sqlalchemy.dialects.postgresql import dml
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

from storage.backend import Storable

# mypy: allow-untyped-calls, no-warn-return-any


class Types(PGTypeCompiler):
    """Integers have 64 bits, and text sorts by its bytes. Casts are left as they are."""

    def visit_integer(self, type_: Any, **context: Any) -> str:
        return "BIGINT" if isinstance(context.get("type_expression"), Column) else "INTEGER"

    def visit_string(self, type_: Any, **context: Any) -> str:
        return 'TEXT COLLATE "C"' if isinstance(context.get("type_expression"), Column) else "TEXT"

    def visit_JSON(self, type_: Any, **context: Any) -> str:
        """PostgreSQL's own JSON types refuse some values that Python's JSON holds, such as NaN."""
        return "TEXT"


class Definitions(PGDDLCompiler):
    def visit_create_index(self, create: Any, *how: Any, **context: Any) -> str:
        """Naming `postgresql_where` in a table would have SQLite's users import this dialect."""
        options = create.element.dialect_options
        options["postgresql"]["where"] = options["sqlite"]["where"]
        return super().visit_create_index(create, *how, **context)


class Statements(PGCompiler_psycopg):
    def visit_cast(self, cast: Any, **context: Any) -> str:
        """To an integer by dropping the fraction, not by rounding."""
        if isinstance(cast.type, Integer) and isinstance(cast.clause.type, Float):
            cast = func.trunc(cast.clause).cast(cast.type)
        return super().visit_cast(cast, **context)

    def visit_on_conflict_do_update(self, on_conflict: Any, **context: Any) -> str:
        ours = dml.OnConflictDoUpdate(
            index_elements=on_conflict.inferred_target_elements,
            set_=on_conflict.update_values_to_set,
            where=on_conflict.update_whereclause,
        )
        return super().visit_on_conflict_do_update(ours, **context)

    def visit_on_conflict_do_nothing(self, on_conflict: Any, **context: Any) -> str:
        ours = dml.OnConflictDoNothing(index_elements=on_conflict.inferred_target_elements)
        return super().visit_on_conflict_do_nothing(ours, **context)


class LikeSQLite(PGDialect_psycopg):
    type_compiler_cls = Types
    ddl_compiler = Definitions
    statement_compiler = Statements
    # The plain types add no cast to a parameter, so a large number is not cut down to 32 bits.
    colspecs = {**PGDialect_psycopg.colspecs, String: Storable, Integer: Integer, JSON: JSON}  # noqa: RUF012
    supports_native_json_serialization = supports_native_json_deserialization = False
    dialect_injects_custom_json_deserializer = False
    supports_statement_cache = True
