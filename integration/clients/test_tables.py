"""Writing tables with the stock drivers."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa
from harness import HERE, JDBC_DRIVERS, Server, java, serving
from network import Relay
from pyarrow import flight


@pytest.fixture
def writable(tmp_path: Path) -> Iterator[Server]:
    with serving(tmp_path, "--writable") as started:
        yield started


@pytest.fixture
def writer(writable: Server) -> Iterator[Any]:
    with adbc.connect(writable.uri) as connection, connection.cursor() as cursor:
        yield cursor


def committed(server: Server, query: str) -> list[tuple[Any, ...]]:
    """Returns what another connection sees."""
    with adbc.connect(server.uri) as connection, connection.cursor() as cursor:
        return cursor.execute(query).fetchall()


def test_adbc_writes_wait_for_commit(writable, writer):
    writer.execute("CREATE TABLE t (k INT NOT NULL, v TEXT DEFAULT 'new')")
    writer.executemany("INSERT INTO t (k) VALUES (?)", [(k,) for k in range(1000)])
    assert writer.rowcount == 1000
    assert committed(writable, "SHOW TABLES") == []
    writer.connection.commit()
    writer.executemany("UPDATE t SET v = ? WHERE k < ?", [("low", 10), ("lowest", 1)])
    assert writer.rowcount == 11
    assert writer.execute("DELETE FROM t WHERE k >= ?", (5,)).rowcount == 995
    assert writer.execute("SELECT v, count(*) FROM t GROUP BY v ORDER BY v").fetchall() == [("low", 4), ("lowest", 1)]
    writer.connection.rollback()
    assert committed(writable, "SELECT v, count(*) FROM t GROUP BY v") == [("new", 1000)]


def test_a_statement_after_a_failed_commit_does_not_commit_by_itself(writable, writer):
    writer.adbc_ingest("t", pa.table({"n": [0]}))
    writer.connection.commit()
    writer.execute("UPDATE t SET n = n + 1")
    with adbc.connect(writable.uri, autocommit=True) as other, other.cursor() as cursor:
        cursor.execute("UPDATE t SET n = n + 10")
    with pytest.raises(adbc.Error, match="rolled back"):
        writer.connection.commit()
    writer.execute("UPDATE t SET n = n + 1")
    with pytest.raises(adbc.Error, match="missing a valid transaction"):
        writer.connection.commit()
    assert committed(writable, "FROM t") == [(10,)]


def test_a_batch_of_parameters_is_one_commit(writable, tmp_path):
    with adbc.connect(writable.uri, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE t (k TINYINT)")
        for statement in ("INSERT INTO t VALUES (?)", "INSERT INTO t SELECT ?"):
            with pytest.raises(adbc.Error, match="TINYINT"):
                cursor.executemany(statement, [(1,), (300,)])
        cursor.executemany("INSERT INTO t VALUES (?)", [(k,) for k in range(100)])
    assert committed(writable, "SELECT count(*) FROM t") == [(100,)]
    assert len(list(tmp_path.glob("t/**/*.parquet"))) == 1


def test_an_insert_takes_any_number_of_parameters(writable):
    keys = pa.array(range(600_000))
    rows = pa.table({"v": keys.cast(pa.string()), "k": keys}).to_reader(max_chunksize=100_000)
    with adbc.connect(writable.uri, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE t (k INT, v TEXT)")
        cursor.executemany("INSERT INTO t VALUES ($k, $v)", pa.table({"v": ["x"], "k": [-1]}))
        cursor.executemany("INSERT INTO t (v, k) VALUES (?, ?)", rows)
    assert committed(writable, "SELECT count(*), count(*) FILTER (v = k::TEXT) FROM t") == [(600_001, 600_000)]


def test_preparing_and_describing_write_nothing(writable, writer):
    writer.execute("CREATE TABLE t (k INT)")
    for statement in ("INSERT INTO t VALUES (1)", "CREATE TABLE u AS SELECT 1", "DROP TABLE t"):
        writer.adbc_prepare(statement)
        writer.adbc_execute_schema(statement)
    writer.connection.commit()
    assert (committed(writable, "SHOW TABLES"), committed(writable, "FROM t")) == ([("t",)], [])


@pytest.mark.parametrize("temporary", [False, True])
def test_every_mode_of_ingest(writer, temporary):
    def ingest(mode: str, *keys: int) -> list[int]:
        assert writer.adbc_ingest("t", pa.record_batch({"k": pa.array(keys, pa.int64())}), mode, temporary=temporary) == len(keys)
        return [k for (k,) in writer.execute("FROM t ORDER BY k").fetchall()]

    with pytest.raises(adbc.Error, match="there is no table"):
        ingest("append", 0)
    assert ingest("create", 1) == [1]
    with pytest.raises(adbc.Error, match="exists"):
        ingest("create", 0)
    assert ingest("append", 2, 3) == [1, 2, 3]
    assert ingest("create_append", 4) == [1, 2, 3, 4]
    writer.connection.commit()
    assert ingest("replace", 5) == [5]
    writer.connection.rollback()
    assert ingest("append") == [1, 2, 3, 4]
    with pytest.raises(adbc.Error, match="an empty batch"):
        writer.adbc_ingest("t", pa.schema({"k": pa.int64()}).empty_table().to_reader(), "append")
    writer.execute("DROP TABLE t")
    assert ingest("create_append", 6) == [6]


def test_an_upload_that_breaks_off_leaves_nothing(writable):
    batch = pa.record_batch({"k": range(100_000)})

    def batches() -> Iterator[pa.RecordBatch]:
        yield from (batch, batch)
        raise OSError("the source went away")

    with adbc.connect(writable.uri, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("t", batch)
        with pytest.raises(Exception, match="went away"):
            cursor.adbc_ingest("t", pa.RecordBatchReader.from_batches(batch.schema, batches()), "append")
    assert committed(writable, "SELECT count(*) FROM t") == [(100_000,)]


def test_every_type_comes_back_as_it_went_in(writable, writer, cursor):
    kinds = cursor.execute("FROM kinds").fetch_arrow_table()
    writer.adbc_ingest("t", kinds)
    writer.connection.commit()
    assert writer.execute("FROM t").fetch_arrow_table() == kinds


def test_pandas_and_sqlalchemy_write(writable, writer):
    frame = pd.DataFrame({"k": [1, 2], "v": ["a", None]})
    for if_exists in ("fail", "append", "replace", "append"):
        assert frame.to_sql("t", writer.connection, index=False, if_exists=if_exists) == 2
    engine = sa.create_engine(f"adbc+flightsql://127.0.0.1:{writable.port}?tls=false")
    table = sa.Table("t", sa.MetaData(), autoload_with=engine)
    with engine.begin() as connection:
        connection.execute(table.insert(), [{"k": 3, "v": "c"}, {"k": 4, "v": "d"}])
        connection.execute(table.delete().where(table.c.k == 1))
    engine.dispose()
    assert committed(writable, "SELECT k FROM t ORDER BY k") == [(2,), (2,), (3,), (4,)]


def test_a_commit_fails_if_a_restart_took_the_writes(tmp_path):
    with ExitStack() as resources:
        after = resources.enter_context(serving(tmp_path, "--writable"))
        with serving(tmp_path, "--writable") as before:
            relay = resources.enter_context(closing(Relay(before.port)))
            connection = resources.enter_context(adbc.connect(f"grpc://127.0.0.1:{relay.port}"))
            resources.enter_context(connection.cursor()).adbc_ingest("t", pa.table({"k": [1]}))
            relay.target = after.port
            relay.cut()
        with pytest.raises(adbc.Error, match="all that it had not committed"):
            connection.commit()
        assert committed(after, "SHOW TABLES") == []


def test_plain_flight_writes_once(writable):
    with flight.connect(writable.uri) as client:

        def run(statement: str) -> flight.Ticket:
            return client.get_flight_info(flight.FlightDescriptor.for_command(statement)).endpoints[0].ticket

        rows = pa.table({"k": [1]})
        for _ in range(2):
            stream, _ = client.do_put(flight.FlightDescriptor.for_path("t"), rows.schema)
            with stream:
                stream.write_table(rows)
        ticket = run("INSERT INTO t VALUES (2)")
        assert [client.do_get(ticket).read_all().to_pydict() for _ in range(2)] == [{"Count": [1]}] * 2
        with pytest.raises(pa.ArrowInvalid, match="cannot be a ticket"):
            client.do_get(flight.Ticket("SELECT 1; INSERT INTO t VALUES (3)")).read_all()
        run("BEGIN")
        with pytest.raises(pa.ArrowInvalid, match="a reconnect would undo that"):
            run("INSERT INTO t VALUES (4)")
    assert committed(writable, "FROM t ORDER BY k") == [(1,), (1,), (2,)]


@pytest.mark.parametrize("driver", JDBC_DRIVERS, ids=lambda driver: driver.stem)
def test_jdbc_writes(writable, driver):
    url = f"jdbc:arrow-flight-sql://127.0.0.1:{writable.port}?useEncryption=false"
    assert java(driver, HERE / "JdbcChecks.java", "writes", url).endswith("passed\n")
