"""VARIANT columns as Spark writes them: in plain Parquet, whole or shredded, and in Delta Lake and Iceberg tables."""

import json
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from lake_client import served


@pytest.mark.parametrize("kind", ["whole", "bare", "shredded", "delta", "iceberg"])
def test_variants_are_read_as_spark_reads_them(spark: Path, kind: str) -> None:
    table = f"variant_{kind}"
    if kind in ("whole", "bare", "shredded"):
        stored = str(pq.read_metadata(next((spark / "lake" / table).glob("*.parquet"))).schema)
        assert ("typed_value" in stored, "Variant" in stored) == (kind == "shredded", kind != "bare")
    recorded = pq.read_table(spark / "expected/variants.parquet").sort_by("id")["document"].to_pylist()
    expected = [json.loads(text or "null") for text in recorded]
    with served(spark / "lake") as client:
        for column in "v", "nested.inner[1]":
            rows = client.rows(f"SELECT {column} FROM {table} ORDER BY id")
            assert [json.loads(text or "null") for (text,) in rows] == expected
        rows = client.rows(f"SELECT typeof(v), variant_typeof(v.day), v.day::DATE FROM {table} WHERE id = 3")
        assert rows == [("VARIANT", "DATE", date(2024, 2, 29))]
        # Spark orders these two keys by UTF-16, which is not the order of their bytes.
        assert client.rows(f"SELECT v['\uffee']::INT, v['\U0001f600']::INT FROM {table} WHERE id = 4") == [(1, 2)]
        assert client.value(f"SELECT id FROM {table} WHERE v.n = 225 AND v.price = 15.25 AND v.user.name = 'u0'") == 15
