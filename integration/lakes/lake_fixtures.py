"""The object stores and the Spark tables that the tests share."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pytest
from harness import ROOT
from lake_client import connect_duckdb
from seaweed import Seaweed, seaweed
from stores import Azurite, FakeGCS, Store, azurite, fake_gcs

HERE = Path(__file__).resolve().parent


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kills", type=int, default=10, help="how often a writing server is killed")
    parser.addoption("--with-spark", action="store_true", help="also have Spark read and change the tables that Chevron writes")
    parser.addoption("--mysqld", help="the server of MySQL, with which to test the SQL catalog too")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps the statistics of buckets out of the user's own cache folder."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def s3() -> Iterator[Seaweed]:
    with tempfile.TemporaryDirectory() as folder, seaweed(Path(folder)) as store:
        yield store


@pytest.fixture(scope="session")
def gcs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[FakeGCS]:
    with fake_gcs(tmp_path_factory.mktemp("gcs")) as store:
        yield store


@pytest.fixture(scope="session")
def azure(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Azurite]:
    with azurite(tmp_path_factory.mktemp("azure")) as store:
        yield store


@pytest.fixture(params=["s3", "gcs", "azure"])
def store(request: pytest.FixtureRequest) -> Store:
    found: Store = request.getfixturevalue(request.param)
    return found


@pytest.fixture(scope="session")
def spark() -> Path:
    """The folder that write_with_spark.py fills. It is kept for as long as the writers stay the same, and is moved once written."""
    inputs = [HERE / name for name in ("write_with_spark.py", "pom.xml", "requirements.txt")]
    cache = ROOT / ".cache/lakes"
    folder = cache / f"spark-{hashlib.sha256(b''.join(path.read_bytes() for path in inputs)).hexdigest()[:12]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            settings = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
            subprocess.run([sys.executable, inputs[0], cache / "jars", f"{scratch}/tables"], env=settings, cwd=scratch, check=True)
            shutil.move(f"{scratch}/tables", folder)
    return folder


def events(start: int, stop: int) -> pa.Table:
    """Rows with a column of most types, NULLs, and times on both sides of 1970."""
    query = f"""
        SELECT i AS id, (i % 7)::INT AS n, CASE WHEN i % 5 > 0 THEN ['a b', 'c/d=e', 'é%20', 'x'][i % 4 + 1] END AS kind,
               'a text that is longer than the bounds that writers keep: ' || i AS text, (i / 4 - 20)::DECIMAL(9, 2) AS price,
               CASE WHEN i % 50 = 0 THEN 'NaN'::DOUBLE ELSE i / 8 END AS ratio, (i / 2)::FLOAT AS real, i % 2 = 0 AS even,
               DATE '1969-12-01' + i::INT AS day, TIMESTAMP '1969-12-30 00:00:00.000999' + to_hours(i) AS moment,
               TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_minutes(i) AS instant, encode(i::VARCHAR) AS bytes,
               [i, NULL] AS list, CASE WHEN i % 3 > 0 THEN {{'a': i::INT, 'b': 'b'}} END AS record, MAP {{'k': i}} AS map
        FROM range({start}, {stop}) t(i)"""
    return connect_duckdb().sql(query).to_arrow_table()


# Conditions on events that bounds and partitions can prune by, rightly or wrongly.
CONDITIONS = [
    "id = 42",
    "id IN (1, 150, 999)",
    "id >= 100",
    "kind = 'c/d=e'",
    "kind IS NULL",
    "kind > 'b'",
    "text = 'a text that is longer than the bounds that writers keep: 99'",
    "price = -19.75",
    "price < 0",
    "ratio > 1000",
    "day = DATE '1969-12-31'",
    "day > DATE '1970-02-01'",
    "moment BETWEEN '1969-12-31 23:00:00.0005' AND '1970-01-01 01:00:00'",
    "moment > '1970-01-03 03:00:00.0005'",
    "instant < TIMESTAMPTZ '2024-01-01 01:00:00+00'",
    "record.a = 4",
    "NOT even",
]
