"""Other engines read the tables that Chevron writes, and Chevron goes on after their changes."""

import os
import re
import shutil
import sys
from pathlib import Path

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from harness import ROOT
from lake_client import Client, connect_duckdb, connected, served
from lake_fixtures import CONDITIONS, events
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.table import StaticTable
from pyiceberg.types import StringType
from seaweed import REGION, Seaweed
from write_with_spark import Writer

LAYOUTS = ["", "PARTITIONED BY (kind, month(day)) SORTED BY (price DESC)", "PARTITIONED BY (bucket(2, id), truncate(2000, price), year(instant), even)"]

# DuckDB runs these too. Each kind of change comes after others whose files it has to deal with.
CHANGES = [
    "DELETE FROM t WHERE id % 9 = 0",
    "UPDATE t SET kind = 'moved', price = price + 1 WHERE id BETWEEN 40 AND 60",
    "ALTER TABLE t ADD COLUMN note TEXT",
    "MERGE INTO t USING (SELECT i AS id FROM range(190, 210) r(i)) s USING (id) WHEN MATCHED THEN UPDATE SET note = 'old' WHEN NOT MATCHED THEN INSERT BY NAME",
    "ALTER TABLE t DROP COLUMN real",
    "ALTER TABLE t RENAME COLUMN n TO m",
    "DELETE FROM t WHERE kind = 'x'",
]


def current_metadata(table: Path) -> Path:
    return table / f"metadata/v{(table / 'metadata/version-hint.text').read_text().strip()}.metadata.json"


def read_with_pyiceberg(table: Path, condition: str = "true") -> pa.Table:
    return StaticTable.from_metadata(str(current_metadata(table))).scan(condition).to_arrow()


def assert_same(got: pa.Table, wanted: pa.Table) -> None:
    assert got.column_names == wanted.column_names
    assert connect_duckdb().sql("(FROM got EXCEPT ALL FROM wanted) UNION ALL (FROM wanted EXCEPT ALL FROM got)").to_arrow_table().to_pylist() == []


def create_changed(client: Client, lake: Path, layout: str) -> pa.Table:
    """Makes the table t, changes it, and returns the rows that DuckDB has after the same changes."""
    rows, duck = events(0, 200), connect_duckdb()
    pq.write_table(rows, lake / "source.parquet")
    duck.execute("CREATE TABLE t AS FROM rows")
    client.run(f"CREATE OR REPLACE TABLE t {layout} AS FROM source", *CHANGES)
    for change in CHANGES:
        duck.execute(change)
    return duck.sql("FROM t").to_arrow_table()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pyiceberg_reads_what_is_written(tmp_path: Path, layout: str) -> None:
    with served(tmp_path, "--writable") as client:
        expected = create_changed(client, tmp_path, layout)
        client.check("t", expected, *CONDITIONS)
        assert_same(read_with_pyiceberg(tmp_path / "t"), expected)
        for condition in ("id = 43", "kind = 'c/d=e'", "kind IS NULL", "price < 0.00", "day >= '1970-01-01'"):
            assert_same(read_with_pyiceberg(tmp_path / "t", condition), client.table(f"FROM t WHERE {condition}"))
        client.run("OPTIMIZE t", "VACUUM t RETAIN '0 days'")
        assert_same(read_with_pyiceberg(tmp_path / "t"), expected)
        client.run("ALTER TABLE t RENAME TO u")
        assert_same(read_with_pyiceberg(tmp_path / "u"), expected)
        assert not (tmp_path / "t").exists()


def test_writing_after_pyiceberg_in_a_folder(tmp_path: Path) -> None:
    lake = tmp_path / "lake"
    lake.mkdir()
    with served(lake, "--writable") as client, load_catalog("other", type="sql", uri=f"sqlite:///{tmp_path}/catalog.db") as catalog:
        client.run("""CREATE TABLE t PARTITIONED BY ("é 1") AS SELECT i::TINYINT AS i, i % 2 AS "é 1", to_days(i::INT) AS span FROM range(4) r(i)""")
        catalog.create_namespace("db")
        table = catalog.register_table("db.t", str(current_metadata(lake / "t")))
        table.append(table.scan("i = 3").to_arrow())
        table.delete("i = 0")
        # It has no catalog of folders, so its commit is handed over as such a catalog would make it.
        shutil.copy(table.metadata_location, lake / "t/metadata/v2.metadata.json")
        theirs = [path for path in (lake / "t").rglob("*") if path.is_file() and not re.search("chevron|c4e7c4e7|^v", path.name)]
        client.run("INSERT INTO t VALUES (4, 0, '1 year')", "DELETE FROM t WHERE i = 1", "OPTIMIZE t", "VACUUM t RETAIN '0 days'")
        wanted = [(2, "TINYINT", "2 days"), (3, "TINYINT", "3 days"), (3, "TINYINT", "3 days"), (4, "TINYINT", "1 year")]
        assert client.rows("SELECT i, typeof(i), span::TEXT FROM t ORDER BY i") == wanted
        assert sorted(read_with_pyiceberg(lake / "t")["span"].to_pylist()) == sorted(row[2] for row in wanted)
        client.run("DROP TABLE t")
        assert client.rows("SHOW TABLES") == []
        assert theirs and all(path.exists() for path in theirs)


def take_turns(client: Client, peer: Catalog) -> None:
    """Makes db.t beside db.first, and changes it by turns with pyiceberg. One row is left."""
    client.run("BEGIN", "CREATE TABLE db.t AS SELECT 1 AS i")
    with connected(client.server) as other:
        assert other.rows("SELECT table_name FROM information_schema.tables") == [("first",)]
    with pytest.raises(Error, match="must be the only one"):
        client.run("CREATE TABLE db.u AS SELECT 1 AS i")
    client.run("ROLLBACK")
    assert peer.list_tables("db") == [("db", "first")]

    client.run("CREATE TABLE db.t PARTITIONED BY (p) AS SELECT i::SMALLINT AS i, i % 2 AS p FROM range(6) r(i)", "DELETE FROM db.t WHERE i = 0")
    table = peer.load_table("db.t")
    table.append(table.scan("i = 5").to_arrow())
    with table.update_schema() as update:
        update.add_column("note", StringType())
    client.run("UPDATE db.t SET note = 'five' WHERE i = 5", "ALTER TABLE db.t RENAME COLUMN i TO j", "OPTIMIZE db.t", "VACUUM db.t RETAIN '0 days'")
    assert client.rows("SELECT typeof(j), sum(j)::INT, count(note) FROM db.t GROUP BY 1") == [("SMALLINT", 20, 2)]
    assert_same(peer.load_table("db.t").scan().to_arrow(), client.table("FROM db.t"))
    client.run("CREATE OR REPLACE TABLE db.t AS SELECT 'new' AS s")
    assert peer.load_table("db.t").scan().to_arrow().to_pylist() == [{"s": "new"}]


def test_the_rest_catalog_is_written(s3: Seaweed) -> None:
    boto3.client("s3tables").create_table_bucket(name="written")
    url = f"http://127.0.0.1:{s3.catalog_port}"
    signing = {"warehouse": "s3://written/", "prefix": "written", "rest.sigv4-enabled": "true", "rest.signing-name": "s3", "rest.signing-region": REGION}
    rest = load_catalog("rest", type="rest", uri=url, **signing, **s3.for_pyiceberg())
    rest.create_namespace("db")
    rest.create_table("db.first", events(0, 1).schema)  # SeaweedFS removes a namespace whose last file is deleted
    with served("--writable", "--iceberg-catalog", url, *(f"--iceberg-property={key}={value}" for key, value in signing.items())) as client:
        take_turns(client, rest)
        with pytest.raises(Error, match="does not rename"):
            client.run("ALTER TABLE db.t RENAME TO u")
        client.run("DROP TABLE db.t")
        assert rest.list_tables("db") == [("db", "first")]


def test_taking_turns_with_spark(tmp_path: Path, request: pytest.FixtureRequest) -> None:
    if not request.config.getoption("--with-spark"):
        pytest.skip("starting Spark is slow; give --with-spark")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    lake = tmp_path / "lake"
    lake.mkdir()
    spark = Writer(ROOT / ".cache/lakes/jars", tmp_path).spark

    def compare(name: str, condition: str = "true") -> None:
        assert_same(spark.sql(f"SELECT * FROM ice.lake.{name} WHERE {condition}").toArrow(), client.table(f"FROM {name} WHERE {condition}"))

    with served(lake, "--writable") as client:
        for layout in LAYOUTS:
            expected = create_changed(client, lake, layout)
            client.run("VACUUM t RETAIN '0 days'")
            assert_same(spark.sql("SELECT * FROM ice.lake.t").toArrow(), expected)
            for condition in CONDITIONS:
                # Spark lacks the one spelling. For the other, Iceberg's library skips files whose NaNs Spark would match.
                if "TIMESTAMPTZ" not in condition and "ratio" not in condition:
                    compare("t", condition)
            for theirs, ours in [
                ("INSERT INTO ice.lake.t SELECT * FROM ice.lake.t WHERE id < 20", "DELETE FROM t WHERE id = 11"),
                ("ALTER TABLE ice.lake.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')", "INSERT INTO t (id) VALUES (500)"),
                ("DELETE FROM ice.lake.t WHERE id % 10 = 3", "UPDATE t SET m = 0 WHERE id % 10 < 5"),
                ("ALTER TABLE ice.lake.t ADD PARTITION FIELD bucket(2, m)", "UPDATE t SET m = 1 WHERE id % 10 = 6"),
                ("CALL ice.system.rewrite_data_files('lake.t')", "DELETE FROM t WHERE id = 17"),
                ("CALL ice.system.rewrite_manifests('lake.t')", "OPTIMIZE t"),
                ("ALTER TABLE ice.lake.t ALTER COLUMN m TYPE BIGINT", "INSERT INTO t (id, m) VALUES (501, 5000000000)"),
                ("CALL ice.system.expire_snapshots('lake.t', TIMESTAMP '2100-01-01')", "VACUUM t RETAIN '0 days'"),
            ]:
                spark.sql(theirs).collect()
                compare("t")
                client.run(ours)
                compare("t")
        client.run("ALTER TABLE t RENAME TO u")
        compare("u")
        client.run("""CREATE TABLE t PARTITIONED BY ("é 1") AS SELECT i AS "é 1", i::UBIGINT AS big, [i::TINYINT] AS tiny FROM range(3) r(i)""")
        compare("t")
        spark.sql("CREATE TABLE ice.lake.s PARTITIONED BY (truncate(5, id)) AS SELECT id FROM range(10)")
        client.run("BEGIN", "DELETE FROM s WHERE id IN (1, 5, 6, 7, 8, 9)", "TRUNCATE u", "COMMIT")
        spark.sql("INSERT INTO ice.lake.s VALUES (20)")
        assert client.rows("FROM s ORDER BY id") == [(0,), (2,), (3,), (4,), (20,)]
        assert spark.sql("SELECT * FROM ice.lake.u").count() == 0
    spark.stop()
