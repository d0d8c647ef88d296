"""DuckDB and pyarrow read what COPY writes, in a folder and on a real S3 server."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from fault_proxy import proxy
from lake_client import Client, connect_duckdb, served
from stores import Store

COLUMNS = {
    "flag": "i % 3 = 0",
    "tiny": "(i % 256 - 128)::TINYINT",
    "small": "(i % 999 - 500)::SMALLINT",
    "whole": "(i * 7919 % 100003)::INTEGER",
    "big": "i * -1000000007",
    "utiny": "(i % 256)::UTINYINT",
    "usmall": "(65535 - i % 7)::USMALLINT",
    "uwhole": "(4294967295 - i * 50000)::UINTEGER",
    "ubig": "(18446744073709551615 - i::HUGEINT * 300000000000000)::UBIGINT",
    "single": "(i % 100 / 4)::FLOAT",
    "real": "i / 8 - 100",
    "cents": "(i % 500 - 250)::DECIMAL(9, 2)",
    "money": "(i - 25000)::DECIMAL(18, 3)",
    "wide": "((i - 25000)::HUGEINT * 100000000000000000)::DECIMAL(25, 1)",
    "label": """['', 'a,b', 'é"', 'two' || chr(10) || 'lines', '#1', ' x ', repeat('long é', 99)][i % 7 + 1]""",
    "unique_text": "md5(i::VARCHAR)",
    "bytes": "unhex(md5((i % 50)::VARCHAR))",
    "id": "md5(i::VARCHAR)::UUID",
    "day": "DATE '1969-12-01' + (i % 3000)::INTEGER",
    "clock": "TIME '00:00:00' + to_microseconds(i * 1000003)",
    "stamp": "TIMESTAMP '1969-12-31' + to_microseconds(i * 9000001)",
    "nanos": "(TIMESTAMP '2020-01-01' + to_seconds(i))::TIMESTAMP_NS",
    "instant": "(TIMESTAMP '2020-01-01' + to_seconds(i))::TIMESTAMPTZ",
    "span": "to_months((i % 3)::INTEGER) + to_days((i % 40)::INTEGER) + to_milliseconds(i % 5)",
    "list": "[[i, NULL], [], NULL, [1]][:i % 5]",
    "record": "{'a': nullif(i % 4, 0), 'b': [{'c': 'x' || i % 3}]}",
    "map": "MAP {'k' || i % 2: [i], 'z': NULL}",
}
# The second half of the rows has NULLs.
ROWS = (
    "SELECT i, "
    + ", ".join(f'CASE WHEN i < 25000 OR i % 11 > 0 THEN {value} END AS "{name}"' for name, value in COLUMNS.items())
    + " FROM range(50000) t(i) ORDER BY i"
)


@pytest.fixture(scope="module")
def lake(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Path, Client]]:
    folder = tmp_path_factory.mktemp("copies")
    with served(folder, "--writable") as client:
        client.rows(f"CREATE TEMP TABLE t AS {ROWS}")
        yield folder, client


@pytest.fixture(scope="module")
def duck():
    duck = connect_duckdb()
    duck.execute(f"CREATE TABLE t AS {ROWS}")
    return duck


def expect_same(duck, source: str, condition: str = "true") -> None:
    assert duck.sql(f"FROM {source}").to_arrow_table().equals(duck.sql(f"FROM t WHERE {condition}").to_arrow_table())


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli", "uncompressed"])
def test_parquet(lake, duck, tmp_path, codec):
    folder, client = lake
    client.rows(f"COPY t TO '{codec}.parquet' (COMPRESSION {codec}, ROW_GROUP_SIZE 30000, KV_METADATA {{origin: 'test'}})")
    ours, theirs = folder / f"{codec}.parquet", tmp_path / "duckdb.parquet"
    assert duck.sql(f"FROM '{ours}'").types == duck.sql("FROM t").types
    expect_same(duck, f"'{ours}'")
    duck.execute(f"COPY t TO '{theirs}'")
    want = pq.read_table(theirs)
    assert pq.read_table(ours).cast(want.schema).equals(want)
    metadata = pq.read_metadata(ours)
    assert metadata.metadata[b"origin"] == b"test" and metadata.row_group(0).column(0).has_column_index


def test_statistics_prune_rightly(lake, duck):
    folder, client = lake
    client.rows("COPY t TO 'pruned.parquet' (ROW_GROUP_SIZE 5000)")
    for name in list(COLUMNS)[:-3]:
        for extreme in duck.sql(f'SELECT min("{name}")::VARCHAR, max("{name}")::VARCHAR FROM t').fetchall()[0]:
            count = f"""SELECT count(*) FROM %s WHERE "{name}" = '{extreme.replace("'", "''")}'"""
            want = duck.sql(count.replace("%s", "t", 1)).fetchall()[0][0]
            assert duck.sql(count.replace("%s", f"'{folder}/pruned.parquet'", 1)).fetchall()[0][0] == want, name
            assert client.value(count.replace("%s", "pruned", 1)) == want, name
    client.rows("COPY (FROM (VALUES (1.0::DOUBLE), ('nan'::DOUBLE)) v(x)) TO 'nan.parquet'")
    assert duck.sql(f"SELECT count(*) FROM '{folder}/nan.parquet' WHERE x > 5").fetchall()[0][0] == 1


@pytest.mark.parametrize(
    ("name", "reader"),
    [("a.csv", "read_csv"), ("b.tsv.gz", "read_csv"), ("c.csv.zst", "read_csv"), ("d.jsonl", "read_json"), ("e.jsonl.gz", "read_json")],
)
def test_text(lake, duck, name, reader):
    folder, client = lake
    client.rows(f"COPY (FROM t WHERE i % 3 = 0) TO '{name}'")
    columns = {row[0]: row[1] for row in duck.sql("DESCRIBE t").fetchall()}
    options = ", allow_quoted_nulls = false" if reader == "read_csv" else ""
    expect_same(duck, f"{reader}('{folder / name}', columns = {columns}{options})", "i % 3 = 0")


def test_partitions(lake, duck):
    folder, client = lake
    rows = "SELECT i, ['a/b', 'c d+e', 'é=%41', NULL][i % 4 + 1] AS k, DATE '2024-01-01' + (i % 3)::INT AS d FROM range(1000) t(i)"
    client.rows(f"COPY ({rows}) TO 'parts' (FORMAT parquet, PARTITION_BY (k, d))")
    want = duck.sql(f"SELECT i, k, d::VARCHAR AS d FROM ({rows}) ORDER BY i").to_arrow_table().to_pylist()
    assert ds.dataset(folder / "parts", partitioning="hive").to_table().sort_by("i").to_pylist() == want
    assert duck.sql(f"SELECT i, k, d::VARCHAR AS d FROM '{folder}/parts/**/*.parquet' ORDER BY i").to_arrow_table().to_pylist() == want


def test_a_bucket(store: Store):
    with proxy(store) as counted, served(f"{store.root}/copies", "--writable") as client:
        large = f"COPY (SELECT range AS n, md5(range::VARCHAR) AS text FROM range(600000)) TO '{store.root}/copies/large.parquet'"
        client.rows(large)
        assert sum(bool(re.match("PUT .*(partNumber|upload_id|blockid)=", request)) for request in counted.requests) == 3, "it was sent in parts"
        with pytest.raises(Error, match="exists already"):
            client.rows(large)
        client.rows("COPY (SELECT n, n % 3 AS k FROM large) TO 'parts' (FORMAT parquet, PARTITION_BY k)")
        assert client.value("SELECT sum(n) FROM parts WHERE k = 1") == sum(range(1, 600000, 3))
    assert pq.read_table(io.BytesIO(store.get("copies/large.parquet")))["n"].to_pylist() == list(range(600000))
    assert store.keys("copies/") == ["copies/large.parquet"] + [f"copies/parts/k={k}/data_0.parquet" for k in range(3)]
