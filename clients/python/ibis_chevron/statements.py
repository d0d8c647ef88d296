"""The SQL that is not compiled from an expression. Every name goes through quote, and every value through literal.

It is written as text because sqlglot's nodes for these statements change between the releases that Ibis allows.
"""

from collections.abc import Iterable, Mapping, Sequence

import sqlglot.expressions as sge
from ibis import Schema
from ibis.expr.datatypes import DataType
from ibis.util import gen_name

from .compiler import ChevronType

# Ibis's "database" is a schema: "schema", "catalog.schema", or a tuple of those names.
Database = str | Sequence[str | None] | None
TEMP = ("temp", "main")


def quote(name: str) -> str:
    return sge.to_identifier(name, quoted=True).sql("duckdb")


def literal(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(str(key))}: {literal(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, DataType):
        return literal(ChevronType.to_string(value))
    return sge.convert(value).sql("duckdb")


def namespace(database: Database) -> tuple[str | None, str | None]:
    """Returns the catalog and the schema."""
    parts = database.split(".") if isinstance(database, str) else list(database or ())
    if len(parts) > 2:
        raise ValueError(f"the database {database!r} has more parts than a catalog and a schema")
    catalog, schema = [None, None, *parts][-2:]
    return catalog or None, schema or None


def qualified(database: Database, name: str | None = None) -> str:
    return ".".join(quote(part) for part in (*namespace(database), name) if part is not None)


def listed(names: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + quote(name) for name in names)


def create(kind: str, target: str, *, temp: bool, overwrite: bool) -> str:
    return f"CREATE {'OR REPLACE ' * overwrite}{'TEMP ' * temp}{kind} {target}"


def drop(kind: str, target: str, *, force: bool) -> str:
    return f"DROP {kind} {'IF EXISTS ' * force}{target}"


def create_table(target: str, schema: Schema, query: str | None, *, temp: bool, overwrite: bool) -> list[str]:
    """Returns one statement or several. The query has the schema's names, and may read the target."""
    head = create("TABLE", target, temp=temp, overwrite=overwrite)
    types = {name: ChevronType.to_string(dtype) for name, dtype in schema.items()}
    columns = ", ".join(f"{quote(name)} {types[name]}{'' if schema[name].nullable else ' NOT NULL'}" for name in types)
    if query is None:
        return [f"{head} ({columns})"]
    casts = ", ".join(f"CAST({quote(name)} AS {sql_type}) AS {quote(name)}" for name, sql_type in types.items())
    rows = f"SELECT {casts} FROM ({query})"
    if all(dtype.nullable for dtype in schema.types):
        return [f"{head} AS {rows}"]

    # CREATE TABLE AS cannot declare NOT NULL. The rows are read and checked before the target is replaced.
    staged = qualified(TEMP, gen_name("staged"))
    return [
        f"CREATE TEMP TABLE {staged} ({columns})",
        f"INSERT INTO {staged} {rows}",
        f"{head} ({columns})",
        f"INSERT INTO {target} FROM {staged}",
        f"DROP TABLE {staged}",
    ]


def insert(target: str, columns: Sequence[str], query: str) -> str:
    return f"INSERT INTO {target} ({listed(columns)}) SELECT * FROM ({query})"


def replace_rows(target: str, columns: Sequence[str], query: str) -> str:
    """Unlike TRUNCATE and then INSERT, this loses nothing if the query fails or reads the target."""
    return merge(target, columns, query, "false", "WHEN NOT MATCHED BY SOURCE THEN DELETE")


def upsert(target: str, columns: Sequence[str], query: str, keys: Sequence[str]) -> str:
    condition = " AND ".join(f"target.{quote(key)} = source.{quote(key)}" for key in keys)
    updates = ", ".join(f"{quote(name)} = source.{quote(name)}" for name in columns if name not in keys)
    return merge(target, columns, query, condition, f"WHEN MATCHED THEN UPDATE SET {updates}" if updates else "")


def merge(target: str, columns: Sequence[str], query: str, condition: str, clause: str) -> str:
    """Returns a MERGE that inserts the rows that have no match, and has one more clause."""
    return (
        f"MERGE INTO {target} AS target USING ({query}) AS source({listed(columns)}) ON {condition} {clause} "
        f"WHEN NOT MATCHED THEN INSERT ({listed(columns)}) VALUES ({listed(columns, 'source.')})"
    )


def read(function: str, paths: str | list[str], options: Mapping[str, object]) -> str:
    named = (f"{quote(name)} = {literal(value)}" for name, value in options.items() if value is not None)
    return f"SELECT * FROM {function}({', '.join([literal(paths), *named])})"
