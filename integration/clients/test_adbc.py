"""Python's ADBC driver, and the data frame libraries on top of it."""

import datetime as dt
import threading
import time
from decimal import Decimal

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from harness import chevron, serving

pytestmark = pytest.mark.filterwarnings("error")

ENDLESS = "SELECT sum(a.range * b.range % 7) FROM range(1000000) a, range(1000000) b"


def rows(cursor, sql, parameters=None):
    cursor.execute(sql, parameters)
    return cursor.fetchall()


def test_every_type_equals_duckdbs_export(cursor, duck):
    cursor.execute("FROM kinds")
    got, want = cursor.fetch_arrow_table(), duck.sql("FROM kinds").to_arrow_table()
    got.validate(full=True)
    assert got.schema.types == want.schema.types
    assert got.to_pylist() == want.to_pylist()


def test_one_schema_from_prepare_to_stream(cursor):
    described = cursor.adbc_execute_schema("FROM kinds WHERE int < ?", (0,))
    cursor.execute("FROM kinds WHERE int < ?", (0,))
    assert cursor.fetch_arrow_table().schema.equals(described, check_metadata=True)
    assert described.field("price").metadata[b"ARROW:FLIGHT:SQL:SCALE"] == b"2"


def test_empty_result_has_its_columns(cursor):
    assert rows(cursor, "SELECT id, note FROM orders WHERE id < 0") == []
    assert [column[0] for column in cursor.description] == ["id", "note"]


def test_pandas_and_polars(connection, duck):
    query = "SELECT country, count(*) AS n FROM orders o JOIN customers c ON c.id = customer_id GROUP BY ALL ORDER BY 1"
    want = duck.sql(query).fetchall()
    assert list(pd.read_sql(query, connection).itertuples(index=False, name=None)) == want
    assert pl.read_database(query, connection).rows() == want
    assert len(pd.read_sql_table("customers", connection)) == 30


@pytest.mark.parametrize(
    ("condition", "parameters"),
    [
        ("id = ?", (7,)),
        ("id < ?", (2.5,)),
        ("id = $2 OR customer_id = $1 AND id < $2", (3, 100)),
        ("total > ? AND day <= ?", (Decimal("119.995"), dt.date(2024, 6, 1))),
        ("day = ?", ("2024-01-03",)),
        ("placed < ?", (dt.datetime(2024, 1, 1, 0, 2, 0, 1),)),
        ("note LIKE ? AND id < 50", ("%e 1%",)),
        ("note = ?", ("x' OR '1' = '1",)),
        ("note IS NOT DISTINCT FROM ? AND id < 20", (None,)),
        ("list_contains(?, id)", ([4, 5],)),
    ],
)
def test_parameters(cursor, duck, condition, parameters):
    query = f"SELECT id FROM orders WHERE {condition} ORDER BY id"
    assert rows(cursor, query, parameters) == duck.execute(query, parameters).fetchall()


def test_parameter_types_are_inferred(cursor):
    schema = cursor.adbc_prepare("FROM orders WHERE id = ? AND day > ? AND note LIKE ? LIMIT ?")
    assert schema.types == [pa.int64(), pa.date32(), pa.string(), pa.int64()]


def test_batch_of_parameters(cursor):
    assert rows(cursor, "SELECT name FROM customers WHERE id = ?", pa.record_batch({"id": [2, 99, 1]})) == [("Customer 2",), ("Customer 1",)]


def test_wrong_number_of_parameters(cursor):
    with pytest.raises(adbc.ProgrammingError, match="2 parameters, but 1 values"):
        cursor.execute("SELECT ? + ?", (1,))


def test_system_tables_are_listed_when_asked_for(connection):
    def listed(**filters):
        catalogs = connection.adbc_get_objects(catalog_filter="chevron", **filters).read_all().to_pylist()
        schemas = {schema["db_schema_name"]: schema["db_schema_tables"] for schema in catalogs[0]["catalog_db_schemas"]}
        return {table["table_name"]: table for table in schemas["system"] or []}

    assert listed() == {}
    tables = listed(db_schema_filter="system")
    assert {"sessions", "statistics", "duckdb_tables"} <= tables.keys()
    assert tables["rules"]["table_type"] == "system table"
    names = [column["column_name"] for column in tables["rules"]["table_columns"]]
    assert names == ["rule_name", "required", "enabled"]
    assert listed(table_types_filter=["system table"]).keys() == tables.keys()


def test_catalog(connection):
    catalogs = connection.adbc_get_objects(table_name_filter="cust%").read_all().to_pylist()
    [table] = [t for c in catalogs for s in c["catalog_db_schemas"] for t in s["db_schema_tables"]]
    assert (table["table_name"], table["table_type"]) == ("customers", "table")
    assert [(c["column_name"], c["xdbc_type_name"]) for c in table["table_columns"]] == [("id", "INTEGER"), ("name", "VARCHAR"), ("country", "VARCHAR")]
    assert connection.adbc_get_table_schema("salaries").names == ["employee", "wage"]
    assert "view" in connection.adbc_get_table_types()
    assert connection.adbc_get_info()["vendor_name"] == "Chevron"
    version = chevron("version").stdout.split()[1]
    assert connection.adbc_get_info()["vendor_version"] == f"duckdb v{duckdb.__version__} dialect, Chevron {version}"
    assert (connection.adbc_current_catalog, connection.adbc_current_db_schema) == ("chevron", "main")


def test_session_options(connection, cursor):
    connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.TimeZone": "Asia/Tokyo"})
    assert rows(cursor, "SELECT instant::VARCHAR FROM kinds WHERE flag") == [("2024-02-29 22:14:15+09",)]
    with pytest.raises(adbc.ProgrammingError, match="invalid value"):
        connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.TimeZone": "Mars"})


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_compression(connection, cursor, codec):
    want = rows(cursor, "FROM orders")
    connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.compression": codec})
    assert rows(cursor, "FROM orders") == want


def test_ingest_and_join(cursor, duck):
    frame = pd.DataFrame({"customer_id": [1, 2], "tier": pd.Categorical(["gold", "tin"])})
    assert cursor.adbc_ingest("tiers", pa.table(frame), temporary=True) == 2
    assert cursor.adbc_ingest("tiers", pl.DataFrame({"TIER": ["tin"], "customer_id": [3]}), mode="append", temporary=True) == 1
    query = "SELECT tier, count(*) FROM orders JOIN tiers USING (customer_id) GROUP BY tier ORDER BY tier"
    assert rows(cursor, query) == [("gold", 34), ("tin", 68)]
    with pytest.raises(adbc.Error, match="exists"):
        cursor.adbc_ingest("tiers", pa.table(frame), temporary=True)
    kinds = duck.sql("FROM kinds").to_arrow_table()
    cursor.adbc_ingest("tiers", kinds, mode="replace", temporary=True)
    cursor.execute("FROM tiers")
    assert cursor.fetch_arrow_table().to_pylist() == kinds.to_pylist()


def test_pandas_writes_to_the_temporary_schema(connection):
    frame = pd.DataFrame({"x": [1.5, None], "when": pd.to_datetime(["2024-01-01", "2024-06-01"])})
    frame.to_sql("frame", connection, schema="temp", index=False)
    pd.testing.assert_frame_equal(pd.read_sql("FROM frame", connection), frame)
    for if_exists, rows in ("append", 4), ("replace", 2):
        frame.to_sql("frame", connection, schema="temp", index=False, if_exists=if_exists)
        assert len(pd.read_sql("FROM frame", connection)) == rows


def test_scratch_space_is_per_connection(server, connection, cursor):
    cursor.execute("CREATE TEMP TABLE few AS FROM orders WHERE id < ?", (3,))
    cursor.execute("CREATE TEMP VIEW ids AS SELECT id FROM few")
    connection.commit()
    cursor.execute("DROP VIEW ids")
    connection.rollback()
    assert rows(cursor, "FROM ids") == [(0,), (1,), (2,)]
    with adbc.connect(server.uri) as other, other.cursor() as stranger, pytest.raises(adbc.ProgrammingError, match='no table "few"'):
        stranger.execute("FROM few")


def test_scratch_space_is_bounded_and_freed(lake):
    fill = "CREATE TEMP TABLE {} AS FROM range(3000000)"
    with serving(lake, "--memory-limit", "100MB", "--spill-limit", "100MB", "--idle-timeout", "2s") as server:
        with adbc.connect(server.uri) as connection, connection.cursor() as cursor:
            with pytest.raises(adbc.Error, match="--spill-limit"):
                for name in "abcde":
                    cursor.execute(fill.format(name))
            time.sleep(3)
            with pytest.raises(adbc.ProgrammingError, match="lay idle"):
                cursor.execute("FROM a")
        for _ in range(5):
            with adbc.connect(server.uri) as connection, connection.cursor() as cursor:
                cursor.execute(fill.format("a"))
                assert cursor.rowcount == 3000000


@pytest.mark.parametrize("statement", ["INSERT INTO salaries VALUES ('x', 1)", "DELETE FROM orders", "DROP TABLE orders", "CREATE TABLE t AS SELECT 1"])
def test_the_lake_is_read_only(cursor, statement):
    with pytest.raises(adbc.Error, match="read-only"):
        cursor.execute(statement)


def test_ingest_into_the_lake_is_refused(cursor):
    with pytest.raises(adbc.Error, match="read-only.*temporary=True"):
        cursor.adbc_ingest("t", pa.table({"a": pa.repeat(1, 4_000_000)}).to_reader(max_chunksize=100_000))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT 1\nFROM ordrs", r'NOT_FOUND.*did you mean "orders"\?\s+LINE 2: FROM ordrs\n {13}\^'),
        ("SELECT totl FROM orders", r'NOT_FOUND.*did you mean "total"'),
        ("SELECT FROM WHERE", r"INVALID_ARGUMENT(.|\n)*LINE 1"),
        ("SELECT big * big FROM kinds", r"(?i)InvalidArgument.*overflow|overflow.*InvalidArgument"),
        ("-- nothing", "no statement"),
    ],
)
def test_errors(cursor, statement, message):
    with pytest.raises(Exception, match=message):
        rows(cursor, statement)
    assert rows(cursor, "SELECT 1") == [(1,)]


def test_large_values_are_split_by_bytes(cursor):
    cursor.execute("SELECT repeat(chr(65 + range::INT % 26), 100000) AS s FROM range(400)")
    sizes = [(batch.num_rows, batch.nbytes) for batch in cursor.fetch_record_batch()]
    assert sum(count for count, _ in sizes) == 400
    assert max(size for _, size in sizes) < 4 << 20


def test_an_endless_result_streams(cursor):
    cursor.execute("FROM range(1000000000000000)")
    assert cursor.fetchmany(3) == [(0,), (1,), (2,)]


def test_cancel(cursor):
    threading.Timer(0.5, cursor.adbc_cancel).start()
    with pytest.raises(Exception, match="(?i)cancel"):
        rows(cursor, ENDLESS)
    assert rows(cursor, "SELECT 1") == [(1,)]


def test_partition_is_read_by_another_connection(server, cursor):
    [partition], _ = cursor.adbc_execute_partitions("SELECT count(*) FROM orders")
    with adbc.connect(server.uri) as other, other.cursor() as reader:
        for _ in range(2):
            reader.adbc_read_partition(partition)
            assert reader.fetchall() == [(1000,)]


def test_a_script_returns_the_rows_of_its_last_statement(cursor):
    assert rows(cursor, "SET TimeZone = 'Asia/Tokyo'; SELECT 42") == [(42,)]
