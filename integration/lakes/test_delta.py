"""Tables written by deltalake and by Spark."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from lake_client import served
from lake_fixtures import CONDITIONS, events
from seaweed import Seaweed, aws_settings
from stores import Store


@pytest.mark.parametrize(("on_s3", "partitions"), [(False, []), (False, ["kind", "even"]), (True, ["kind"])])
def test_a_table_through_its_changes(s3: Seaweed, tmp_path: Path, on_s3: bool, partitions: list[str]) -> None:
    root = "s3://lake/deltalake" if on_s3 else str(tmp_path)
    uri, options = f"{root}/t", aws_settings(s3.endpoint) | {"AWS_ALLOW_HTTP": "true"} if on_s3 else None
    write_deltalake(uri, events(0, 100), partition_by=partitions, storage_options=options)
    table = DeltaTable(uri, storage_options=options)
    wider = events(200, 250).append_column("added", pa.array(["new"] * 50))
    changes = [
        lambda: write_deltalake(table, events(100, 200), mode="append"),
        lambda: table.delete("id % 10 = 3"),
        table.create_checkpoint,
        lambda: table.update(updates={"kind": "'moved'", "n": "n + 100"}, predicate="id < 20"),
        lambda: write_deltalake(table, wider, mode="append", schema_mode="merge"),
        table.optimize.compact,
    ]
    history: dict[int, tuple[pa.Table, datetime]] = {}
    with served(root) as client:
        for change in changes:
            change()
            table.update_incremental()
            rows = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())
            client.check("t", rows, *CONDITIONS)
            time.sleep(1.1 if on_s3 else 0.02)  # S3 stamps objects in whole seconds
            history[table.version()] = rows, datetime.now(UTC) - timedelta(seconds=1 if on_s3 else 0.015)
        for version, (rows, moment) in history.items():
            client.check(f"t AT (VERSION => {version})", rows)
            client.check(f"t AT (TIMESTAMP => TIMESTAMPTZ '{moment}')", rows)
            client.check(f"delta_scan('{uri}', version = {version})", rows)
        with pytest.raises(Error, match="no version as old"):
            client.table("FROM t AT (TIMESTAMP => TIMESTAMP '2001-01-01')")


@pytest.mark.parametrize("column", ["day", "moment", "instant", "n", "real"])
def test_partition_values_of_each_type(tmp_path: Path, column: str) -> None:
    write_deltalake(tmp_path / "t", events(0, 12), partition_by=[column])
    with served("--table", f"t={tmp_path / 't'}") as client:
        client.check("t", events(0, 12), *CONDITIONS)


def test_a_checkpoint_stands_for_the_commits_before_it(tmp_path: Path) -> None:
    for start in range(0, 300, 100):
        write_deltalake(tmp_path / "t", events(start, start + 100), mode="append")
    DeltaTable(tmp_path / "t").create_checkpoint()
    for commit in (tmp_path / "t/_delta_log").glob("*.json"):
        commit.unlink()
    with served(tmp_path) as client:
        client.check("t", events(0, 300), *CONDITIONS)
    # Statistics rule a file out before it is opened.
    next(file for file in (tmp_path / "t").glob("*.parquet") if pq.read_table(file)["id"][0].as_py() == 0).unlink()
    with served(tmp_path) as client:
        assert client.value("SELECT sum(id) FROM t WHERE id >= 100") == sum(range(100, 300))


@pytest.mark.parametrize(("name", "store"), [("delta_by_name", "s3"), ("delta_by_id", "gcs"), ("delta_by_name", "azure")], indirect=["store"])
def test_deletion_vectors_and_column_mapping(spark: Path, store: Store, name: str) -> None:
    assert list((spark / "lake" / name).rglob("deletion_vector_*.bin"))
    store.upload(spark / "lake" / name, f"spark-delta/{name}/")
    for root in (spark / "lake", f"{store.root}/spark-delta"):
        with served(root) as client:
            client.check(name, pq.read_table(spark / f"expected/{name}.parquet"), "n = 2", "part = 'a/b=1'", "nested.z = 'why' AND id < 110")
            client.check(f"{name} AT (VERSION => 1)", pq.read_table(spark / f"expected/{name}@1.parquet"), "id = 13")


def test_plain_partitions_by_spark(spark: Path) -> None:
    with served(spark / "lake") as client:
        client.check("hive", pq.read_table(spark / "expected/hive.parquet"), "name IS NULL", "part = 'a/b=1'")
