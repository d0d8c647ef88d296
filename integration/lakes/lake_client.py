"""Queries a server, and compares its answers with DuckDB's over the rows that a table should have."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import pyarrow as pa
from harness import Server, running


@dataclass
class Client:
    server: Server
    cursor: Any

    def table(self, sql: str) -> pa.Table:
        self.cursor.execute(sql)
        return self.cursor.fetch_arrow_table()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for row in self.table(sql).to_pylist()]

    def run(self, *statements: str) -> None:
        for sql in statements:
            self.table(sql)

    def value(self, sql: str) -> Any:
        return self.table(sql)[0][0].as_py()

    def check(self, source: str, expected: pa.Table, *conditions: str) -> None:
        """Requires that a table has the expected columns, types and rows, also under each condition, and counts them rightly."""
        duck = connect_duckdb()
        duck.register("arrow", expected)
        duck.execute("CREATE TABLE expected AS FROM arrow")
        columns = sorted(row[:2] for row in duck.execute("DESCRIBE expected").fetchall())
        assert sorted(row[:2] for row in self.rows(f"DESCRIBE FROM {source}")) == columns
        names = ", ".join(f'"{name}"' for name, _ in columns)
        for condition in ("true", *conditions):
            duck.register("got", self.table(f"SELECT {names} FROM {source} WHERE {condition}"))
            wanted = f"SELECT {names} FROM expected WHERE {condition}"
            assert duck.sql(f"({wanted} EXCEPT ALL FROM got) UNION ALL (FROM got EXCEPT ALL {wanted})").to_arrow_table().to_pylist() == [], condition
        for name, _ in columns:
            counts = f'SELECT count(*) AS a, count("{name}") AS b FROM '
            assert self.rows(counts + source) == duck.execute(counts + "expected").fetchall()


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    duck.execute("SET TimeZone = 'UTC'")
    return duck


@contextmanager
def served(*args: object) -> Iterator[Client]:
    with running("serve", "--listen", "127.0.0.1:0", *args) as server, connected(server) as client:
        yield client


@contextmanager
def connected(server: Server) -> Iterator[Client]:
    with adbc.connect(server.uri, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SET TimeZone = 'UTC'")
        cursor.fetchall()
        yield Client(server, cursor)
