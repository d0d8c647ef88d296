"""Plain Parquet on a real S3 server."""

import io
import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from fault_proxy import Fault, proxy
from harness import chevron
from lake_client import served
from lake_fixtures import CONDITIONS, events
from seaweed import Seaweed


def put(s3: Seaweed, key: str, table: pa.Table, **options: Any) -> int:
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    s3.client.put_object(Bucket="lake", Key=key, Body=file.getvalue())
    return file.tell()


def numbers(rows: int) -> pa.Table:
    return pa.table({"id": range(rows), "a": [i * 7919 % 100003 for i in range(rows)], "b": [f"row {i}" for i in range(rows)]})


def test_files_partitions_and_paths(s3: Seaweed, tmp_path: Path) -> None:
    rows = events(0, 200)
    ds.write_dataset(rows, tmp_path / "parts", format="parquet", partitioning=["kind"], partitioning_flavor="hive")
    pq.write_table(rows, tmp_path / "a b+c.parquet", row_group_size=30, write_page_index=True)
    (tmp_path / "parts/_SUCCESS").touch()
    s3.upload(tmp_path, "lake", "plain/")
    s3.client.put_object(Bucket="lake", Key="plain/parts/empty/", Body=b"")
    put(s3, "plain-neighbour/t.parquet", rows)
    with served("s3://lake/plain/", "--table", "one=s3://lake/plain/a b+c.parquet") as client:
        assert client.rows("SHOW TABLES") == [("a b+c",), ("one",), ("parts",)]
        for source in ("PARTS", "one", "'s3://lake/plain/parts/*/*.parquet'", "'a b+c.parquet'"):
            client.check(source, rows, *CONDITIONS)
        for path in ("s3://lake/plain-neighbour/t.parquet", "s3://lake/plain/../plain-neighbour/t.parquet", "../plain-neighbour/*"):
            with pytest.raises(Error, match="outside"):
                client.table(f"FROM '{path}'")


@pytest.mark.parametrize("cache", ["0", "100MB"])
@pytest.mark.parametrize("on_s3", [True, False])
def test_changes_show_in_the_very_next_query(s3: Seaweed, tmp_path: Path, cache: str, on_s3: bool) -> None:
    prefix = f"fresh-{cache}"
    (tmp_path / "t").mkdir()

    def write(name: str, value: int) -> int:
        if on_s3:
            return put(s3, f"{prefix}/t/{name}", pa.table({"v": [value]}), compression="none")
        pq.write_table(pa.table({"v": [value]}), tmp_path / "t" / name, compression="none")
        return (tmp_path / "t" / name).stat().st_size

    size = write("a", 0)
    with served(f"s3://lake/{prefix}" if on_s3 else tmp_path, "--cache-size", cache) as client:
        for value in range(1, 6):
            assert write("a", value) == size
            assert client.rows("SELECT sum(v), max(v) FROM t") == client.rows("SELECT sum(v), max(v) FROM t") == [(value, value)]
        write("b", 10)
        assert client.value("SELECT sum(v) FROM t") == 15
        if on_s3:
            s3.client.delete_object(Bucket="lake", Key=f"{prefix}/t/a")
        else:
            (tmp_path / "t/a").unlink()
        assert client.value("SELECT sum(v) FROM t") == 10


def test_listings_longer_than_a_page(s3: Seaweed, tmp_path: Path) -> None:
    for i in range(1100):
        (tmp_path / f"t/k={i % 11}").mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": [i]}), tmp_path / f"t/k={i % 11}/{i}")
    pq.write_table(numbers(3), tmp_path / "u.parquet")
    s3.upload(tmp_path, "lake", "paged/")
    with served("s3://lake/paged") as client:
        assert client.rows("SELECT count(*) AS n, sum(v) FROM t, U") == [(3300, 3 * sum(range(1100)))]
    with proxy(s3) as counted, served("s3://lake/paged", "--first-file-schema") as client:
        assert client.value("SELECT sum(v) FROM t WHERE k = 7") == sum(range(7, 1100, 11))
        # Beside those of the partition, the planner opens a sample of the files.
        assert 100 <= len({request for request in counted.requests if "/paged/t/k" in request}) <= 140


def test_reads_are_coalesced_and_then_cached(s3: Seaweed) -> None:
    put(s3, "ahead/t.parquet", numbers(400_000), row_group_size=20_000, data_page_size=4096, write_page_index=True)
    query = "SELECT sum(id), sum(a), max(length(b)) FROM t WHERE a > 5"
    assert chevron("analyze", "s3://lake/ahead").returncode == 0
    with proxy(s3) as counted, served("s3://lake/ahead") as client:
        counted.reset()
        first = client.rows(query)
        assert len(counted.requests) <= 24, "each of the 20 row groups is one request"
        counted.reset()
        assert client.rows(query) == first
        assert len(counted.requests) == 1, "a warm query only lists"


def test_a_lookup_fetches_only_its_pages(s3: Seaweed) -> None:
    size = put(s3, "lookup/t.parquet", numbers(1_000_000), use_dictionary=False, data_page_size=8192, write_page_index=True)
    assert chevron("analyze", "s3://lake/lookup").returncode == 0
    with proxy(s3) as counted, served("s3://lake/lookup") as client:
        assert client.value("SELECT b FROM t WHERE id = 654321") == "row 654321"
        assert counted.sent < size / 50


def test_failed_requests_and_broken_responses_are_retried(s3: Seaweed) -> None:
    rows = numbers(100_000)
    put(s3, "flaky/t.parquet", rows, row_group_size=5000)
    with proxy(s3) as flaky, served("s3://lake/flaky", "--cache-size", "0") as client:
        for fault in (Fault.UNAVAILABLE, Fault.CUT):
            flaky.inject(fault)
            client.check("t", rows)
            assert flaky.injected
        flaky.inject(Fault.UNAVAILABLE, always=True)
        with pytest.raises(Error, match="cannot read s3://lake/flaky"):
            client.table("FROM t")


def test_an_object_that_changes_under_a_query_fails_it(s3: Seaweed) -> None:
    put(s3, "pinned/t.parquet", pa.table({"v": [1, 2]}), compression="none")
    with served("s3://lake/pinned", "--cache-size", "0") as client:
        (planned,), _ = client.cursor.adbc_execute_partitions("SELECT sum(v) FROM t")
        # The ticket is read twice, since its first run may have started at once.
        client.cursor.adbc_read_partition(planned)
        assert client.cursor.fetchall() == [(3,)]
        put(s3, "pinned/t.parquet", pa.table({"v": [3, 4]}), compression="none")
        with pytest.raises(Error, match="changed while the query was reading"):
            client.cursor.adbc_read_partition(planned)
            client.cursor.fetchall()
        assert client.value("SELECT sum(v) FROM t") == 7


def test_statistics_of_a_bucket(s3: Seaweed) -> None:
    put(s3, "analyzed/t.parquet", numbers(1000))
    assert chevron("analyze", "s3://lake/analyzed").returncode == 0
    sidecars = list(Path(os.environ["XDG_CACHE_HOME"]).glob("chevron/*/main/t/table.stats"))
    assert {sidecar.stat().st_mode & 0o777 for sidecar in sidecars} == {0o600}
    assert s3.client.list_objects_v2(Bucket="lake", Prefix="analyzed/")["KeyCount"] == 1


@pytest.mark.usefixtures("s3")
def test_wrong_settings_are_explained() -> None:
    assert "AWS credentials" in chevron("sql", "s3://lake", "SELECT 1", AWS_SECRET_ACCESS_KEY="wrong").stderr
    assert 'no bucket "absent"' in chevron("sql", "s3://absent/x", "SELECT 1").stderr


def test_reading_ahead_keeps_within_a_small_memory_limit(s3: Seaweed) -> None:
    size = put(s3, "tight/big.parquet", numbers(2_000_000), row_group_size=50_000, compression="none", use_dictionary=False)
    put(s3, "tight/small.parquet", numbers(1000))
    assert size > 48e6
    with served("s3://lake/tight", "--memory-limit", "48MB") as client:
        for _ in range(2):
            assert client.rows("SELECT sum(id), max(a), max(b) FROM big") == [(sum(range(2_000_000)), 100002, "row 999999")]
            assert client.value("SELECT count(*) FROM big JOIN small USING (b) JOIN big AS again ON again.id = small.a") == 1000
            assert client.value("SELECT b FROM big LIMIT 1") == "row 0"


def test_views_in_a_bucket(s3: Seaweed) -> None:
    put(s3, "defined/t.parquet", numbers(10))
    s3.client.put_object(Bucket="lake", Key="defined/_views/Total.sql", Body="\ufeffSELECT sum(id)\r\nFROM t; -- all\r\n".encode())
    with served("s3://lake/defined", "--writable") as writer, proxy(s3) as counted, served("s3://lake/defined") as reader:
        assert reader.value("FROM total") == 45
        counted.reset()
        assert reader.value("FROM total") == 45
        assert len(counted.requests) == 1, "a warm query of a view only lists"
        writer.rows("CREATE SCHEMA s; CREATE MACRO s.twice(x) AS 2 * x; CREATE OR REPLACE VIEW total AS SELECT s.twice(sum(id)) FROM t")
        assert reader.value("FROM total") == 90
        writer.rows("DROP VIEW total; DROP SCHEMA s CASCADE")
        assert [key["Key"] for key in s3.client.list_objects_v2(Bucket="lake", Prefix="defined/")["Contents"]] == ["defined/t.parquet"]


def test_a_materialized_view_in_a_bucket(s3: Seaweed) -> None:
    def keys() -> list[str]:
        listed = s3.client.list_objects_v2(Bucket="lake", Prefix="stored/_chevron/")
        return [key["Key"] for key in listed.get("Contents", [])]

    query, state = "SELECT sum(id) FROM t", "SELECT state FROM system.materialized_views"
    for name in "ab":
        put(s3, f"stored/t/{name}.parquet", numbers(1000))
    with served("s3://lake/stored", "--writable", "--refresh-interval", "0") as writer:
        writer.rows(f"CREATE MATERIALIZED VIEW total AS {query}")
        put(s3, "stored/t/b.parquet", numbers(10))
        assert (writer.value(query), writer.value(state)) == (499545, "behind")
        writer.rows("REFRESH MATERIALIZED VIEW total")
        with proxy(s3) as counted, served("s3://lake/stored", "--cache-size", "0") as reader:
            assert (reader.value(query), reader.value(state)) == (499545, "current")
            assert reader.value("SELECT uses FROM system.materialized_views") == 1
            for key in keys():
                if key.endswith(".parquet"):
                    s3.client.delete_object(Bucket="lake", Key=key)
            counted.reset()
            assert (reader.value(query), reader.value(state)) == (499545, "damaged")
            assert any("/stored/t/" in request for request in counted.requests)
        writer.rows("REFRESH MATERIALIZED VIEW total")
        with served("s3://lake/stored") as reader:
            assert (reader.value(query), reader.value(state)) == (499545, "current")
        writer.rows("DROP MATERIALIZED VIEW total")
        assert keys() == []
