"""TPC-H and a table of awkward columns, behind two replicas that share a key and their users."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import pytest
import tpch
from harness import Server, chevron, serving

ODD_TABLE = 'odd "table"; --'
ODD_ROWS = """
    SELECT i::INT AS id, ['it''s', '%', '?', 'x'') OR (''1''=''1', 'é', '', NULL][i % 7 + 1] AS "a ""b"" {c} ?",
           ['0.1', 'nan', '-0.0', '0', NULL][i % 5 + 1]::FLOAT AS real,
           (i / 8)::DECIMAL(9, 3) AS price, i % 2 = 0 AS flag,
           (18446744073709551615 - i)::UBIGINT AS ubig, (i % 256)::UTINYINT AS utiny, i::VARCHAR::BLOB AS bytes,
           DATE '2024-01-01' + i::INT AS day, TIMESTAMP '2024-01-01' + to_hours(i) AS moment,
           TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_hours(i) AS instant, make_timestamp_ns(i * 1000) AS fine,
           md5(i::VARCHAR)::UUID AS uuid, TIME '13:14:15' AS clock, to_days(i::INT) AS span,
           [i::UINTEGER, NULL] AS list, {'a': i} AS struct, MAP {'k': i} AS map
    FROM range(3000) t(i)"""


@dataclass
class Cluster:
    """Alice sees every table. Bob sees lineitem, and on the second replica nothing."""

    lake: Path
    flags: list[object]
    password: str
    replicas: list[Server]

    def connect(self, replica: int, user: str = "alice") -> Any:
        return adbc.connect(self.replicas[replica].uri, {"username": user, "password": self.password}, autocommit=True)

    def answer(self, sql: str) -> list[tuple[Any, ...]]:
        """Returns the rows of a query that one server runs alone."""
        with self.connect(0) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    lake, keys, password = tmp_path_factory.mktemp("lake"), tmp_path_factory.mktemp("keys"), secrets.token_hex(8)
    tpch.generate(lake, 0.02)
    duckdb.connect().execute(f"COPY ({ODD_ROWS}) TO $1", [str(lake / f"{ODD_TABLE}.parquet")])
    hashed = chevron("hash-password", stdin=password + "\n").stdout.strip()
    (keys / "key").write_text(secrets.token_hex(32) + "\n")

    def flags(name: str, tables_of_bob: list[str]) -> list[object]:
        users = {"alice": {"password": hashed, "tables": ["*"]}, "bob": {"password": hashed, "tables": tables_of_bob}}
        (keys / name).write_text(json.dumps(users))
        return ["--signing-key-file", keys / "key", "--users", keys / name, "--stats-dir", keys / f"{name}-statistics"]

    # The replicas differ in their statistics, their cache and their cores.
    usual = flags("first", ["lineitem"])
    with serving(lake, *usual) as first, pytest.MonkeyPatch.context() as environment:
        environment.setenv("GOMAXPROCS", "5")
        with serving(lake, *flags("second", []), "--cache-size", 0) as second:
            environment.undo()
            started = Cluster(lake, usual, password, [first, second])
            started.answer("ANALYZE lineitem; ANALYZE orders")
            yield started
