"""A small lake, DuckDB over the same data, and servers of it with and without security."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import pytest
import trustme
from harness import HOST, Server, chevron, install_client, serving

collect_ignore = ["tools"]  # test_tools.py runs those

TABLES = {
    "customers": "SELECT i::INT AS id, 'Customer ' || i AS name, ['DK', 'JP', 'KE'][i % 3 + 1] AS country FROM range(30) t(i)",
    "orders": """
        SELECT i AS id, (i % 30)::INT AS customer_id, (i % 97 * 1.25)::DECIMAL(10, 2) AS total,
               DATE '2024-01-01' + (i % 400)::INT AS day, TIMESTAMP '2024-01-01' + to_minutes(i) AS placed,
               CASE WHEN i % 5 > 0 THEN 'note ' || i % 11 END AS note
        FROM range(1000) t(i)""",
    "salaries": "SELECT 'Ada' AS employee, 100 AS wage",
    "kinds": """
        SELECT true AS flag, -8::TINYINT AS tiny, -16::SMALLINT AS small, -32 AS int, -9007199254740993 AS big,
               255::UTINYINT AS utiny, 65535::USMALLINT AS usmall, 4294967295::UINTEGER AS uint,
               18446744073709551615::UBIGINT AS ubig, 1.5::FLOAT AS real, 2.25::DOUBLE AS dbl,
               -12.34::DECIMAL(9, 2) AS price, 12345678901234567890.123::DECIMAL(30, 3) AS wide,
               'héllo 世界' AS text, '\\x00\\xFF'::BLOB AS bytes, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID AS uuid,
               DATE '2024-02-29' AS day, TIME '13:14:15.5' AS clock, TIMESTAMP '2024-02-29 13:14:15.123456' AS moment,
               TIMESTAMPTZ '2024-02-29 13:14:15+00' AS instant, INTERVAL '1 month 2 days 3 seconds' AS span,
               [1, NULL, 3] AS list, {'a': 1, 'b': 'x'} AS struct, MAP {'k': 1} AS map
        UNION ALL BY NAME SELECT NULL AS flag""",
}


@pytest.fixture(scope="session")
def duck() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'")
    for name, query in TABLES.items():
        connection.execute(f"CREATE TABLE {name} AS {query}")
    return connection


@pytest.fixture(scope="session")
def lake(duck: duckdb.DuckDBPyConnection, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("lake")
    for name in TABLES:
        duck.table(name).write_parquet(str(folder / f"{name}.parquet"))
    return folder


@pytest.fixture(scope="session")
def server(lake: Path) -> Iterator[Server]:
    with serving(lake) as started:
        yield started


@pytest.fixture(scope="session")
def python_client(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The wheel of clients/python, which is then installed."""
    return install_client(tmp_path_factory.mktemp("python_client"))


@pytest.fixture
def connection(server: Server) -> Iterator[Any]:
    with adbc.connect(server.uri) as opened:
        yield opened


@pytest.fixture
def cursor(connection: Any) -> Iterator[Any]:
    with connection.cursor() as opened:
        yield opened


@dataclass
class Secrets:
    """Alice sees every table. Bob, and whoever has only a JWT or a certificate, does not see salaries."""

    folder: Path
    authority: trustme.CA
    password: str
    bob_token: str
    jwt_secret: str

    @property
    def ca_file(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def flags(self) -> list[object]:
        identity = self.folder / "server.pem"
        return ["--tls-cert", identity, "--tls-key", identity, "--users", self.folder / "users.yaml"]


@pytest.fixture(scope="session")
def keys(tmp_path_factory: pytest.TempPathFactory) -> Secrets:
    _, token, _, token_hash = chevron("new-token").stdout.split()
    made = Secrets(tmp_path_factory.mktemp("keys"), trustme.CA(), "pass:" + secrets.token_hex(8), token, secrets.token_hex(32))
    made.authority.cert_pem.write_to_path(made.ca_file)
    made.authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(made.folder / "server.pem")
    password_hash = chevron("hash-password", stdin=made.password + "\n").stdout.strip()
    users = {
        "alice": {"password": password_hash, "tables": ["*"]},
        "bob": {"password": password_hash, "tokens": [token_hash], "tables": ["orders", "cust*", "kinds"]},
        "*": {"tables": ["orders"]},
    }
    (made.folder / "users.yaml").write_text(json.dumps(users))
    (made.folder / "jwt.secret").write_text(made.jwt_secret + "\n")
    return made


@pytest.fixture(scope="session")
def secured(lake: Path, keys: Secrets) -> Iterator[Server]:
    with serving(lake, *keys.flags, "--jwt-secret-file", keys.folder / "jwt.secret") as started:
        yield started
        log = started.log.read_text()
    assert not any(secret in log for secret in (keys.password, keys.bob_token, keys.jwt_secret, "eyJ", "session_"))
