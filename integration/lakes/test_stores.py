"""Plain Parquet, views and faults in each object store. What is the same for all is tested on S3."""

import io
import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from fault_proxy import Fault, proxy
from harness import ROOT, chevron
from lake_client import served
from lake_fixtures import CONDITIONS, events
from seaweed import Seaweed
from stores import ACCOUNT, Azurite, Store


def put(store: Store, key: str, table: pa.Table, **options: Any) -> int:
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    store.put(key, file.getvalue())
    return file.tell()


def numbers(rows: int) -> pa.Table:
    return pa.table({"id": range(rows), "a": [i * 7919 % 100003 for i in range(rows)], "b": [f"row {i}" for i in range(rows)]})


def test_files_partitions_and_paths(store: Store, tmp_path: Path) -> None:
    rows = events(0, 200)
    ds.write_dataset(rows, tmp_path / "parts", format="parquet", partitioning=["kind"], partitioning_flavor="hive")
    pq.write_table(rows, tmp_path / "a b+c.parquet", row_group_size=30, write_page_index=True)
    (tmp_path / "parts/_SUCCESS").touch()
    store.upload(tmp_path, "plain/")
    store.put("plain/parts/empty/", b"")
    put(store, "plain-neighbour/t.parquet", rows)
    with served(f"{store.root}/plain/", "--table", f"one={store.root}/plain/a b+c.parquet") as client:
        assert client.rows("SHOW TABLES") == [("a b+c",), ("one",), ("parts",)]
        for source in ("PARTS", "one", f"'{store.root}/plain/parts/*/*.parquet'", "'a b+c.parquet'"):
            client.check(source, rows, *(CONDITIONS if isinstance(store, Seaweed) else CONDITIONS[:4]))
        for path in (f"{store.root}/plain-neighbour/t.parquet", f"{store.root}/plain/../plain-neighbour/t.parquet", "../plain-neighbour/*"):
            with pytest.raises(Error, match="outside"):
                client.table(f"FROM '{path}'")


@pytest.mark.parametrize("cache", ["0", "100MB"])
@pytest.mark.parametrize("where", ["s3", "gcs", "azure", "folder"])
def test_changes_show_in_the_very_next_query(request: pytest.FixtureRequest, tmp_path: Path, cache: str, where: str) -> None:
    store = None if where == "folder" else request.getfixturevalue(where)
    prefix = f"fresh-{cache}"
    (tmp_path / "t").mkdir()

    def write(name: str, value: int) -> int:
        if store:
            return put(store, f"{prefix}/t/{name}", pa.table({"v": [value]}), compression="none")
        pq.write_table(pa.table({"v": [value]}), tmp_path / "t" / name, compression="none")
        return (tmp_path / "t" / name).stat().st_size

    size = write("a", 0)
    with served(f"{store.root}/{prefix}" if store else tmp_path, "--cache-size", cache) as client:
        for value in range(1, 6):
            assert write("a", value) == size
            assert client.rows("SELECT sum(v), max(v) FROM t") == client.rows("SELECT sum(v), max(v) FROM t") == [(value, value)]
        write("b", 10)
        assert client.value("SELECT sum(v) FROM t") == 15
        if store:
            store.delete(f"{prefix}/t/a")
        else:
            (tmp_path / "t/a").unlink()
        assert client.value("SELECT sum(v) FROM t") == 10


def test_listings_longer_than_a_page(store: Store, tmp_path: Path) -> None:
    for i in range(1100):
        (tmp_path / f"t/k={i % 11}").mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"v": [i]}), tmp_path / f"t/k={i % 11}/{i}")
    pq.write_table(numbers(3), tmp_path / "u.parquet")
    store.upload(tmp_path, "paged/")
    with served(f"{store.root}/paged") as client:
        assert client.rows("SELECT count(*) AS n, sum(v) FROM t, U") == [(3300, 3 * sum(range(1100)))]
    with proxy(store) as counted, served(f"{store.root}/paged", "--first-file-schema") as client:
        assert client.value("SELECT sum(v) FROM t WHERE k = 7") == sum(range(7, 1100, 11))
        # Beside those of the partition, the planner opens a sample of the files.
        assert 100 <= len({request for request in counted.requests if "/paged/t/k" in unquote(request)}) <= 140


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


# A request that stalls is given up soon. On a busy machine others may be too, and are made again like it.
IMPATIENT = ("--store-timeout", "1s")


def test_failed_requests_and_broken_responses_are_retried(store: Store) -> None:
    put(store, "flaky/t.parquet", numbers(30_000), row_group_size=10_000)
    query, wanted = "SELECT sum(id), max(b) FROM t", [(sum(range(30_000)), "row 9999")]
    with proxy(store) as flaky, served(f"{store.root}/flaky", "--cache-size", "0", *IMPATIENT) as client:
        assert client.rows(query) == wanted
        for fault in [fault for fault in Fault if fault is not Fault.FORBID]:
            flaky.inject(fault)
            assert client.rows(query) == wanted, fault
            assert flaky.injected >= 2, "the listing and a read"
        flaky.inject(Fault.FORBID, always=True)
        with pytest.raises(Error, match=f"may not read {store.spelled}/flaky"):
            client.table("FROM t")
        flaky.inject(Fault.UNAVAILABLE, "flaky(/|%2F)t.parquet", always=True)
        with pytest.raises(Error, match=f"cannot read {store.spelled}/flaky/t.parquet"):
            client.table("FROM t")


def test_a_write_counts_once_whatever_happens_to_its_requests(store: Store) -> None:
    store.put("lost/_ready", b"")
    with proxy(store) as flaky, served(f"{store.root}/lost", "--writable", *IMPATIENT) as client:
        client.run("CREATE TABLE t AS SELECT 0 AS i")
        faults = [Fault.LOSE_REPLY, Fault.DROP, Fault.UNAVAILABLE, Fault.THROTTLE, Fault.STALL]
        for i, fault in enumerate(faults, 1):
            flaky.inject(fault, rf"(?s)^(PUT|POST) .*v{i + 1}\.metadata\.json")
            client.run(f"INSERT INTO t VALUES ({i})")
            assert flaky.injected == 1, fault
        assert client.rows("FROM t ORDER BY i") == [(i,) for i in range(len(faults) + 1)]

        # This one is sent in two parts. The answer that is lost is that to its last request.
        flaky.inject(Fault.LOSE_REPLY, r"^POST \S*uploadId|comp=blocklist|Content-Range: bytes \d+-\d+/\d")
        client.run("COPY (SELECT md5(range::TEXT) AS text FROM range(300000)) TO 'large.parquet' (COMPRESSION uncompressed)")
        assert flaky.injected == 1
        assert client.value("SELECT count(DISTINCT text) FROM large") == 300000


def test_an_object_that_is_replaced_between_two_reads_gives_no_mixture(store: Store) -> None:
    def write(value: int) -> None:
        put(store, "replaced/t.parquet", pa.table({"v": [value] * 30_000}), use_dictionary=False, compression="none")

    def cut_and_then_replace(line: str, request: bytes) -> Fault | None:
        if "t.parquet" in line:
            reads.append(line)
            if len(reads) == 1:
                return Fault.CUT
            if len(reads) == 2:
                write(2)
        return None

    reads: list[str] = []
    write(1)
    with proxy(store) as before, served(f"{store.root}/replaced", "--cache-size", "0") as client:
        assert client.value("SELECT sum(v) FROM t") == 30_000
        before.choose = cut_and_then_replace
        with pytest.raises(Error, match="changed while the query was reading"):
            client.value("SELECT sum(v) FROM t")
        assert client.value("SELECT sum(v) FROM t") == 60_000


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
    assert s3.keys("analyzed/") == ["analyzed/t.parquet"]


# Asked before the fixtures move the cache folder, in which Go would compile everything anew.
GO_CACHE = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()


def test_the_contract_of_a_store(store: Store) -> None:
    command = ["go", "test", "-tags=checked", "-count=1", "./objectstore/cloud", "-run=^TestContract$", f"-location={store.root}/contract"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0", "GOCACHE": GO_CACHE}, check=True)


def test_wrong_settings_are_explained(store: Store) -> None:
    assert 'no bucket "absent' in chevron("sql", store.root.replace("lake", "absent/x"), "SELECT 1").stderr
    if isinstance(store, Seaweed):
        assert "AWS credentials" in chevron("sql", store.root, "SELECT 1", AWS_SECRET_ACCESS_KEY="wrong").stderr


def test_the_spellings_and_credentials_of_azure(azure: Azurite) -> None:
    put(azure, "spelled/t.parquet", numbers(3))
    put(azure, "secret.parquet", numbers(3))
    # Data Lake Storage lists each directory as such a blob.
    for directory in ("spelled/empty", "spelled/parts"):
        azure.client.upload_blob(directory, b"", metadata={"hdi_isfolder": "true"})
    put(azure, "spelled/parts/a.parquet", numbers(2))
    with served("az://lake/spelled") as client:
        assert client.value("SELECT count(*) FROM parts") == 2
        for root in (azure.spelled, "abfs://lake", f"wasbs://lake@{ACCOUNT}.blob.core.windows.net", f"azure://{ACCOUNT}.blob.core.windows.net/lake"):
            assert client.rows(f"SELECT DISTINCT filename FROM '{root}/spelled/t.parquet'") == client.rows("SELECT DISTINCT filename FROM t")
            with pytest.raises(Error, match="outside"):
                client.table(f"FROM '{root}/secret.parquet'")

    def run(credentials: str, *args: str, endpoint: str = azure.endpoint) -> str:
        done = chevron("sql", "az://lake/spelled", *args, **azure.settings(endpoint, credentials))
        return done.stdout + done.stderr

    signature, query = f"SharedAccessSignature={azure.signature('rl')}", "SELECT max(b) FROM t"
    assert "row 2" in run(signature, query)
    assert "may not write" in run(signature, "--writable", "COPY t TO 'u.parquet'")
    assert "Azure credentials" in run("AccountKey=d3Jvbmc=", query)
    assert "Azure credentials" in run(signature, "--azure-anonymous", query)
    with proxy(azure) as broken:
        broken.inject(Fault.DROP, always=True)
        failure = run(signature, query, endpoint=broken.endpoint)
        assert "cannot read" in failure and "sig=" not in failure


def test_reading_ahead_keeps_within_a_small_memory_limit(s3: Seaweed) -> None:
    size = put(s3, "tight/big.parquet", numbers(2_000_000), row_group_size=50_000, compression="none", use_dictionary=False)
    put(s3, "tight/small.parquet", numbers(1000))
    assert size > 48e6
    with served("s3://lake/tight", "--memory-limit", "48MB") as client:
        for _ in range(2):
            assert client.rows("SELECT sum(id), max(a), max(b) FROM big") == [(sum(range(2_000_000)), 100002, "row 999999")]
            assert client.value("SELECT count(*) FROM big JOIN small USING (b) JOIN big AS again ON again.id = small.a") == 1000
            assert client.value("SELECT b FROM big LIMIT 1") == "row 0"


def test_views_in_a_bucket(store: Store) -> None:
    put(store, "defined/t.parquet", numbers(10))
    store.put("defined/_views/Total.sql", "\ufeffSELECT sum(id)\r\nFROM t; -- all\r\n".encode())
    with served(f"{store.root}/defined", "--writable") as writer, proxy(store) as counted, served(f"{store.root}/defined") as reader:
        assert reader.value("FROM total") == 45
        counted.reset()
        assert reader.value("FROM total") == 45
        assert len(counted.requests) == 1, "a warm query of a view only lists"
        writer.rows("CREATE SCHEMA s; CREATE MACRO s.twice(x) AS 2 * x; CREATE OR REPLACE VIEW total AS SELECT s.twice(sum(id)) FROM t")
        assert reader.value("FROM total") == 90
        writer.rows("DROP VIEW total; DROP SCHEMA s CASCADE")
        assert store.keys("defined/") == ["defined/t.parquet"]


def test_a_materialized_view_in_a_bucket(store: Store) -> None:
    query, state = "SELECT sum(id) FROM t", "SELECT state FROM system.materialized_views"
    for name in "ab":
        put(store, f"stored/t/{name}.parquet", numbers(1000))
    with served(f"{store.root}/stored", "--writable", "--refresh-interval", "0") as writer:
        writer.rows(f"CREATE MATERIALIZED VIEW total AS {query}")
        put(store, "stored/t/b.parquet", numbers(10))
        assert (writer.value(query), writer.value(state)) == (499545, "behind")
        writer.rows("REFRESH MATERIALIZED VIEW total")
        with proxy(store) as counted, served(f"{store.root}/stored", "--cache-size", "0") as reader:
            assert (reader.value(query), reader.value(state)) == (499545, "current")
            assert reader.value("SELECT uses FROM system.materialized_views") == 1
            for key in store.keys("stored/_chevron/"):
                if key.endswith(".parquet"):
                    store.delete(key)
            counted.reset()
            assert (reader.value(query), reader.value(state)) == (499545, "damaged")
            assert any("/stored/t/" in unquote(request) for request in counted.requests)
        writer.rows("REFRESH MATERIALIZED VIEW total")
        with served(f"{store.root}/stored") as reader:
            assert (reader.value(query), reader.value(state)) == (499545, "current")
        writer.rows("DROP MATERIALIZED VIEW total")
        assert store.keys("stored/_chevron/") == []


def test_a_commit_survives_a_hint_that_is_replaced_as_it_is_read(s3: Seaweed) -> None:
    def replace_hint(line: str, request: bytes) -> None:
        if line.startswith("GET /lake/hinted/t/metadata/version-hint.text"):
            s3.put("hinted/t/metadata/version-hint.text", b"1" + b" " * len(before.requests))

    s3.put("hinted/_ready", b"")
    with proxy(s3) as before, served("s3://lake/hinted", "--writable") as client:
        client.run("CREATE TABLE t AS SELECT 1 AS i", "BEGIN", "INSERT INTO t VALUES (2)")
        s3.put("hinted/t/metadata/version-hint.text", b"1\n")
        before.choose = replace_hint
        client.run("COMMIT")
        assert s3.get("hinted/t/metadata/version-hint.text") != b"1\n", "the hint was read"
        assert client.value("SELECT sum(i) FROM t") == 3
