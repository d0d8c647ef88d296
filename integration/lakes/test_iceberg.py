"""Tables written by pyiceberg and by Spark."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import boto3
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from fault_proxy import Fault, proxy
from lake_client import served
from lake_fixtures import CONDITIONS, events
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.table import Table
from pyiceberg.transforms import parse_transform
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType
from seaweed import KEY, REGION, SECRET, Seaweed
from stores import ACCOUNT, Azurite, FakeGCS, Store


@pytest.fixture
def catalog(tmp_path: Path) -> Iterator[Catalog]:
    with load_catalog("test", type="sql", uri=f"sqlite:///{tmp_path}/_catalog.db", warehouse=tmp_path.as_uri()) as opened:
        opened.create_namespace("db")
        yield opened


def partition(table: Table, column: str, transform: str) -> None:
    table.update_spec().add_field(column, parse_transform(transform), f"{column}_part").commit()


def evolve(table: Table) -> None:
    with table.update_schema() as update:
        update.update_column("n", LongType()).update_column("real", DoubleType()).update_column("price", DecimalType(20, 2))
        update.rename_column("record.b", "c").add_column(("record", "d"), StringType()).delete_column("bytes").move_first("day")
    # The new column has an old name, and none of the old values.
    table.update_schema().add_column("bytes", StringType()).commit()


def changes(table: Table) -> list[Callable[[], Any]]:
    return [
        lambda: None,
        lambda: table.append(events(0, 100)),
        lambda: partition(table, "kind", "identity"),
        lambda: table.append(events(100, 200)),
        lambda: table.delete("n = 3"),
        lambda: table.overwrite(events(1000, 1010), "id < 10"),
        lambda: evolve(table),
    ]


def test_a_table_through_its_changes(catalog: Catalog, tmp_path: Path) -> None:
    table = catalog.create_table("db.t", events(0, 1).schema)
    history = {}
    with served(tmp_path / "db") as client:
        with pytest.raises(Error, match="which metadata file is current"):
            client.table("FROM t")
        for change in changes(table):
            change()
            rows = table.scan().to_arrow()
            client.check(f"iceberg_scan('{table.metadata_location}')", rows)
            (tmp_path / "db/t/metadata/version-hint.text").write_text(Path(table.metadata_location).name.removesuffix(".metadata.json") + "\n")
            client.check("t", rows, *CONDITIONS)
            if (snapshot := table.current_snapshot()) and snapshot.snapshot_id not in history:
                history[snapshot.snapshot_id] = rows, datetime.now(UTC)
                time.sleep(0.01)
        for snapshot_id, (rows, moment) in history.items():
            client.check(f"t AT (VERSION => {snapshot_id})", rows)
            client.check(f"t AT (TIMESTAMP => TIMESTAMPTZ '{moment}')", rows)
        first = next(iter(history))
        table.manage_snapshots().create_tag(first, "first").commit()
        client.check(f"iceberg_scan('{table.metadata_location}', ref = 'first')", history[first][0])
        with pytest.raises(Error, match="no snapshot with the id 7"):
            client.table("FROM t AT (VERSION => 7)")
    with served("--table", f"sales.t={table.metadata_location}") as client:
        client.check("sales.t", table.scan().to_arrow())


@pytest.mark.parametrize(
    ("column", "transform", "condition"),
    [
        ("id", "bucket[4]", "id = 42"),
        ("kind", "bucket[16]", "kind = 'x'"),
        ("price", "bucket[4]", "price = -19.75"),
        ("id", "truncate[50]", "id IN (1, 2)"),
        ("kind", "truncate[1]", "kind = 'c/d=e'"),
        ("day", "month", "day > DATE '1970-02-01'"),
        ("moment", "day", "moment < '1969-12-31 12:00:00'"),
        ("instant", "hour", "instant < TIMESTAMPTZ '2024-01-01 00:30:00+00'"),
        ("even", "identity", "even::INT + 1 = 2"),
    ],
)
def test_partitions_prune_without_bounds(catalog: Catalog, column: str, transform: str, condition: str) -> None:
    table, rows = catalog.create_table("db.t", events(0, 1).schema, properties={"write.metadata.metrics.default": "none"}), events(0, 150)
    partition(table, column, transform)
    table.append(rows)
    query, location = f"SELECT sum(n) FROM t WHERE {condition}", f"t={table.metadata_location}"
    with served("--table", location) as client:
        client.check("t", rows, condition, *CONDITIONS)
        answer, kept = client.value(query), {row[0] for row in client.rows(f"SELECT id FROM t WHERE {condition}")}
    files = [Path(task.file.file_path.removeprefix("file://")) for task in table.scan().plan_files()]
    others = [file for file in files if kept.isdisjoint(pq.ParquetFile(file).read(["id"])["id"].to_pylist())]
    max(others, key=lambda file: pq.ParquetFile(file).read(["id"])["id"][0].as_py() * (-1 if ">" in condition else 1)).unlink()
    with served("--table", location) as client:
        assert client.value(query) == answer


def test_files_without_field_ids(catalog: Catalog, tmp_path: Path) -> None:
    rows = events(0, 50).select(["id", "kind", "record"])
    pq.write_table(rows, tmp_path / "imported.parquet")
    table = catalog.create_table("db.t", rows.schema)
    table.add_files([(tmp_path / "imported.parquet").as_uri()])
    table.update_schema().rename_column("kind", "sort").commit()
    with served(tmp_path) as client:
        client.check(f"'{table.metadata_location}'", rows.rename_columns(["id", "sort", "record"]))
    with served(tmp_path / "db") as client, pytest.raises(Error, match="outside the folders that are served"):
        client.table(f"FROM '{table.metadata_location}'")


@pytest.mark.parametrize(
    ("name", "sign", "store"),
    [("position_deletes", "*-deletes.parquet", "s3"), ("iceberg_vectors", "*.puffin", "gcs"), ("equality_deletes", "delete-*", "azure")],
    indirect=["store"],
)
def test_deletes_by_spark(spark: Path, store: Store, name: str, sign: str) -> None:
    assert list((spark / "lake" / name).rglob(sign))
    store.upload(spark / "lake" / name, f"spark-iceberg/{name}/")
    for root in (spark / "lake", f"{store.root}/spark-iceberg"):
        with served(root) as client:
            conditions = ["n = 2", "id IN (3, 4, 33)", "\"at\" < TIMESTAMPTZ '2023-11-15 03:00:00+00'", "nested.x > 200", "price >= 30"]
            client.check(name, pq.read_table(spark / f"expected/{name}.parquet"), *conditions)
            for past in (spark / "expected").glob(f"{name}@*"):
                client.check(f"{name} AT (VERSION => {past.stem.split('@')[1]})", pq.read_table(past), *conditions)


def test_a_hint_that_lags(spark: Path, tmp_path: Path) -> None:
    shutil.copytree(spark / "lake/position_deletes", tmp_path / "t")
    (tmp_path / "t/metadata/version-hint.text").write_text("1\r\n")
    with served(tmp_path) as client:
        client.check("t", pq.read_table(spark / "expected/position_deletes.parquet"))


def test_the_rest_catalog_of_seaweedfs(s3: Seaweed) -> None:
    boto3.client("s3tables").create_table_bucket(name="warehouse")
    url = f"http://127.0.0.1:{s3.catalog_port}"
    signing = {"warehouse": "s3://warehouse/", "prefix": "warehouse", "rest.sigv4-enabled": "true", "rest.signing-name": "s3", "rest.signing-region": REGION}
    rest = load_catalog("rest", type="rest", uri=url, **signing, **s3.for_pyiceberg())
    rest.create_namespace("sales")
    table = rest.create_table("sales.events", events(0, 1).schema)
    with served("--iceberg-catalog", url, *(f"--iceberg-property={key}={value}" for key, value in signing.items())) as client:
        assert client.rows("SELECT table_schema, table_name FROM information_schema.tables") == [("sales", "events")]
        for change in changes(table):
            change()
            client.check("Sales.Events", table.scan().to_arrow(), "id = 42", "kind = 'x'")
        client.check(f"sales.events AT (VERSION => {table.history()[0].snapshot_id})", events(0, 100))
        with pytest.raises(Error, match='did you mean "sales.events"'):
            client.table("FROM sales.event")


def test_credentials_that_the_catalog_gives(store: Store, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    warehouse = store.root.replace("az:", "wasbs:") + "/vended"
    with load_catalog("writer", type="sql", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=warehouse, **store.for_pyiceberg()) as writer:
        writer.create_namespace("db")
        table = writer.create_table("db.t", events(0, 1).schema)
        table.append(events(0, 100))
    right = {"s3.access-key-id": KEY, "s3.secret-access-key": SECRET, "gcs.oauth2.token": "right"}
    if isinstance(store, Azurite):
        right = {f"adls.sas-token.{ACCOUNT}.dfs.core.windows.net": store.signature("rl")}
    given = dict.fromkeys(right, "outdated")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer: dict[str, Any] = {"defaults": {}, "overrides": {}}
            if self.path.split("?")[0].endswith("/tables/t"):
                metadata = json.loads(table.metadata.model_dump_json())
                credentials = [{"prefix": warehouse, "config": given}]
                answer = {"metadata-location": table.metadata_location, "metadata": metadata, "storage-credentials": credentials}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as rest, proxy(store) as before, monkeypatch.context() as own:
        own.setenv("AWS_ACCESS_KEY_ID", "unknown")
        if isinstance(store, Azurite):
            own.setenv(*store.settings(before.endpoint, "AccountKey=d3Jvbmc=").popitem())
        if isinstance(store, FakeGCS):  # it takes any token
            before.choose = lambda line, request: None if b"Bearer right" in request else Fault.FORBID
        threading.Thread(target=rest.serve_forever, daemon=True).start()
        with served("--iceberg-catalog", f"http://127.0.0.1:{rest.server_port}") as client:
            with pytest.raises(Error, match="may not read"):
                client.table("FROM db.t")
            given.update(right)
            client.check("db.t", events(0, 100), "id = 42")
        rest.shutdown()


def test_defaults_for_rows_older_than_their_column(spark: Path, tmp_path: Path) -> None:
    """Spark's SQL cannot add such a column, so it goes into the metadata by hand."""
    shutil.copytree(spark / "lake/iceberg_vectors", tmp_path / "t")
    file = tmp_path / f"t/metadata/v{(tmp_path / 't/metadata/version-hint.text').read_text()}.metadata.json"
    metadata = json.loads(file.read_text())
    fields = next(schema for schema in metadata["schemas"] if schema["schema-id"] == metadata["current-schema-id"])["fields"]
    fields.append({"id": 100, "name": "since", "type": "date", "required": True, "initial-default": "2020-01-02"})
    nested = next(field for field in fields if field["name"] == "nested")
    nested["type"]["fields"].append({"id": 101, "name": "w", "type": "int", "required": False, "initial-default": 5})
    file.write_text(json.dumps(metadata | {"last-column-id": 101}))
    with served(tmp_path) as client:
        assert client.rows("SELECT since::VARCHAR, nested.w FROM t WHERE id = 1 AND nested.w = 5") == [("2020-01-02", 5)]
        assert client.value("SELECT nested FROM t WHERE id = 1") == {"x": 1, "z": "why", "w": 5}
