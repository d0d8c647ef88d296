"""Writes, with Spark, the tables that pyiceberg and deltalake cannot: write_with_spark.py JARS FOLDER.

FOLDER/lake gets the tables. FOLDER/expected gets what Spark itself reads from them, as NAME.parquet or NAME@VERSION.parquet.
"""

import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

ROWS = """
    SELECT id, CAST(id % 7 AS INT) AS n, IF(id % 5 = 0, NULL, concat('name ', id % 11)) AS name, concat('a/b=', id % 2) AS part,
           CAST(id / 8 AS DECIMAL(9, 2)) AS price, timestamp_seconds(1700000000 + id * 600) AS at,
           named_struct('x', CAST(id AS INT), 'y', 'why') AS nested, array(named_struct('p', CAST(id AS INT))) AS items
    FROM range({0}, {1}, 1, 1)"""


# Objects whose members vary in type and presence, other documents, and values that JSON has no type for.
VARIANTS = """
    SELECT id, v, named_struct('inner', array(v)) AS nested FROM (SELECT id, CASE id % 10
        WHEN 0 THEN NULL WHEN 1 THEN parse_json('null') WHEN 2 THEN parse_json('[1, "two", [3.5], {"k": null}]')
        WHEN 3 THEN to_variant_object(named_struct('n', id, 'day', DATE '2024-02-29', 'text', repeat('long', 30)))
        WHEN 4 THEN parse_json('{"n": "none", "\uffee": 1, "\U0001f600": 2, "tags": {}}')
        ELSE parse_json(format_string('{"n": %d, "price": %d.25, "tags": ["a", %d], "user": {"name": "u%d"}}',
            id * id, id, id, id % 3))
    END AS v FROM range(0, 200, 1, 1))"""


class Writer:
    def __init__(self, jars: Path, folder: Path) -> None:
        self.lake, self.expected = folder / "lake", folder / "expected"
        self.expected.mkdir(parents=True)
        settings = {
            "spark.driver.extraClassPath": f"{jars}/*",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.databricks.delta.snapshotPartitions": "1",
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.cache-enabled": "false",
            "spark.sql.catalog.ice.warehouse": str(folder),
        }
        self.spark: Any = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def run(self, table: str, *statements: str) -> None:
        for statement in statements:
            self.spark.sql(statement.replace("$t", table))

    def record(self, name: str, table: str) -> None:
        pq.write_table(self.spark.sql(f"SELECT * FROM {table}").toArrow(), self.expected / f"{name}.parquet")

    def java_table(self, name: str) -> Any:
        return self.spark._jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(self.spark._jsparkSession, f"ice.lake.{name}")

    def iceberg_merge_on_read(self, name: str, version: int) -> None:
        """Version 2 deletes rows by position files, and version 3 by deletion vectors."""
        table = f"ice.lake.{name}"
        self.run(
            table,
            f"""CREATE TABLE $t USING iceberg PARTITIONED BY (days(at), bucket(3, id)) TBLPROPERTIES ('format-version' = '{version}',
                'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read') AS {ROWS.format(0, 300)}""",
            "DELETE FROM $t WHERE id % 10 = 3",
        )
        self.record(f"{name}@{self.java_table(name).currentSnapshot().snapshotId()}", table)
        self.run(
            table,
            "UPDATE $t SET name = 'updated' WHERE n = 2",
            "ALTER TABLE $t ALTER COLUMN nested.x TYPE BIGINT",
            "ALTER TABLE $t RENAME COLUMN nested.y TO z",
            "ALTER TABLE $t ADD COLUMN items.element.q STRING FIRST",
            "ALTER TABLE $t ALTER COLUMN price TYPE DECIMAL(24, 2)",
        )
        self.record(name, table)

    def iceberg_equality_deletes(self, name: str) -> None:
        table = f"ice.lake.{name}"
        self.run(table, f"CREATE TABLE $t USING iceberg AS {ROWS.format(0, 300)}")
        self.delete_equal(name, ["id"], [(id_,) for id_ in range(2**40, 2**40 + 3)], "WHERE id < 40 AND id % 3 = 0")
        self.delete_equal(name, ["n", "name"], [(1, None), (2, "name 5")])
        # A delete does not reach rows that come after it, and holds when its column has been renamed or widened.
        self.run(table, f"INSERT INTO $t {ROWS.format(0, 20)}", "ALTER TABLE $t RENAME COLUMN name TO title", "ALTER TABLE $t ALTER COLUMN n TYPE BIGINT")
        self.record(name, table)

    def delete_equal(self, name: str, columns: list[str], keys: list[tuple[Any, ...]], where: str = "WHERE false") -> None:
        """Spark's SQL never writes equality deletes, so this does as Flink does: it commits a file of keys through Iceberg's own API."""
        iceberg, table = self.spark._jvm.org.apache.iceberg, self.java_table(name)
        ids = [table.schema().findField(column).fieldId() for column in columns]
        found = self.spark.sql(f"SELECT {', '.join(columns)} FROM ice.lake.{name} {where}")
        rows = found.union(self.spark.createDataFrame(keys, found.schema)).toArrow()
        fields = [field.with_metadata({"PARQUET:field_id": str(id_)}) for field, id_ in zip(rows.schema, ids, strict=True)]
        path = self.lake / name / "data" / f"delete-{'-'.join(columns)}.parquet"
        pq.write_table(rows.cast(pa.schema(fields)), path)
        java_ids = self.spark.sparkContext._gateway.new_array(self.spark._jvm.int, len(ids))
        for position, id_ in enumerate(ids):
            java_ids[position] = id_
        file = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(java_ids).withPath(str(path))
        table.newRowDelta().addDeletes(file.withFileSizeInBytes(path.stat().st_size).withRecordCount(len(rows)).build()).commit()

    def delta_with_features(self, name: str, mapping: str, checkpoints: str) -> None:
        table = f"delta.`{self.lake / name}`"
        self.run(
            table,
            f"""CREATE TABLE $t USING delta PARTITIONED BY (part) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
                'delta.columnMapping.mode' = '{mapping}', 'delta.checkpointPolicy' = '{checkpoints}', 'delta.checkpointInterval' = '2',
                'delta.enableTypeWidening' = 'true') AS {ROWS.format(0, 300)}""",
            "DELETE FROM $t WHERE id % 10 = 3",
        )
        self.record(f"{name}@1", table)
        self.run(
            table,
            "UPDATE $t SET name = 'updated' WHERE n = 2",
            "ALTER TABLE $t RENAME COLUMN nested.y TO z",
            "ALTER TABLE $t ALTER COLUMN n TYPE DOUBLE",
            "DELETE FROM $t WHERE id BETWEEN 100 AND 120",
        )
        self.record(name, table)

    def variants(self) -> None:
        """Records the documents as JSON, which is the same for all of the tables."""
        shredding = "n bigint, price decimal(9, 2), day date, tags array<string>, user struct<name: string>"
        for name, shreds, annotates in ("whole", False, True), ("bare", False, False), ("shredded", True, True):
            self.spark.conf.set("spark.sql.variant.writeShredding.enabled", shreds)
            self.spark.conf.set("spark.sql.variant.forceShreddingSchemaForTest", shredding if shreds else "")
            self.spark.conf.set("spark.sql.parquet.variant.annotateLogicalType.enabled", annotates)
            self.spark.sql(VARIANTS).write.parquet(str(self.lake / f"variant_{name}"))
        self.spark.conf.unset("spark.sql.variant.forceShreddingSchemaForTest")
        self.run("ice.lake.variant_iceberg",
                 f"CREATE TABLE $t USING iceberg TBLPROPERTIES ('format-version' = '3') AS {VARIANTS}")
        properties = "'delta.columnMapping.mode' = 'name', 'delta.enableVariantShredding' = 'true'"
        self.run(f"delta.`{self.lake / 'variant_delta'}`",
                 f"CREATE TABLE $t USING delta TBLPROPERTIES ({properties}) AS {VARIANTS}")
        self.record("variants", f"(SELECT id, to_json(v) AS document FROM ({VARIANTS}))")

    def hive(self, name: str) -> None:
        self.spark.sql(ROWS.format(0, 100)).write.partitionBy("name", "part").parquet(str(self.lake / name))
        self.record(name, f"(SELECT * EXCEPT (at), CAST(at AS TIMESTAMP_NTZ) AS at FROM parquet.`{self.lake / name}`)")


if __name__ == "__main__":
    writer = Writer(Path(sys.argv[1]), Path(sys.argv[2]))
    writer.iceberg_merge_on_read("position_deletes", 2)
    writer.iceberg_merge_on_read("iceberg_vectors", 3)
    writer.iceberg_equality_deletes("equality_deletes")
    writer.delta_with_features("delta_by_name", "name", "classic")
    writer.delta_with_features("delta_by_id", "id", "v2")
    writer.hive("hive")
    writer.variants()
    writer.spark.stop()
