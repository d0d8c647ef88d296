"""Saved views through a stock driver, on a server with a users file."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import dbapi as adbc
from harness import chevron, serving


def test_a_view_restricts_a_user_on_every_server(tmp_path: Path) -> None:
    lake = tmp_path / "lake"
    lake.mkdir()
    pq.write_table(pa.table({"clerk": ["ann", "bob"], "total": [1, 2], "card": ["3", "secret"]}), lake / "orders.parquet")
    password = chevron("hash-password", stdin="secret\n").stdout.strip()
    users = {"root": {"tables": ["*"], "write": ["*"]}, "ann": {"tables": ["reports.*"]}}
    (tmp_path / "users.yaml").write_text(json.dumps({name: user | {"password": password} for name, user in users.items()}))
    flags = ("--users", tmp_path / "users.yaml")
    with (
        serving(lake, *flags, "--writable") as writer,
        serving(lake, *flags) as reader,
        adbc.connect(writer.uri, db_kwargs={"username": "root", "password": "secret"}, autocommit=True) as root,
        adbc.connect(reader.uri, db_kwargs={"username": "ann", "password": "secret"}, autocommit=True) as ann,
        root.cursor() as defining,
        ann.cursor() as reading,
    ):
        defining.execute("CREATE SCHEMA reports")
        defining.execute("CREATE VIEW reports.mine AS SELECT total, card FROM orders WHERE clerk = current_user")

        catalogs = ann.adbc_get_objects(catalog_filter="chevron").read_all().to_pylist()
        listed = [
            (schema["db_schema_name"], table["table_name"], table["table_type"], [c["column_name"] for c in table["table_columns"]])
            for schema in catalogs[0]["catalog_db_schemas"]
            for table in schema["db_schema_tables"] or []
        ]
        assert listed == [("reports", "mine", "view", ["total", "card"])]

        query = "SELECT total FROM reports.mine WHERE card::INT > ?"
        reading.execute(query, (0,))
        assert reading.fetchall() == [(1,)]
        defining.execute("CREATE OR REPLACE VIEW reports.mine AS SELECT 10 * total AS total, card FROM orders WHERE clerk = current_user")
        reading.execute(query, (0,))
        assert reading.fetchall() == [(10,)]
        with pytest.raises(adbc.Error, match='no table "orders"'):
            reading.execute("FROM orders")
