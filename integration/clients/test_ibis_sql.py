"""Without the backend, the SQL that Ibis writes for DuckDB must give DuckDB's answer through ADBC."""

import ibis
import pytest


def test_an_unbound_expression(connection, cursor, duck):
    orders = ibis.table(ibis.Schema.from_pyarrow(connection.adbc_get_table_schema("orders")), name="orders")
    by_year = orders.group_by(year=orders.day.year()).agg(revenue=orders.total.sum()).order_by("year")
    sql = str(ibis.to_sql(by_year, dialect="duckdb"))
    assert cursor.execute(sql).fetchall() == duck.sql(sql).fetchall() != []


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT table_name FROM information_schema.tables
           WHERE table_catalog IN (current_database(), 'temp') AND table_schema = current_schema()""",
        """SELECT table_name, column_name, ordinal_position, data_type, is_nullable, numeric_precision, numeric_scale
           FROM information_schema.columns""",
        "SELECT table_name, estimated_size, column_count, temporary FROM duckdb_tables()",
        "SELECT table_name, column_name, column_index, data_type FROM duckdb_columns() WHERE NOT internal",
        "SELECT value FROM duckdb_settings() WHERE name = 'TimeZone'",
        "SELECT count(*) FROM duckdb_constraints()",
        "SELECT count(*) FROM duckdb_views() WHERE NOT internal",
        "DESCRIBE kinds",
        "DESCRIBE SELECT MAP {'k': [{'order': 1, 'n': {'key': 2}}]} AS m",
    ],
)
def test_catalog_query(cursor, duck, sql):
    cursor.execute(sql)
    assert sorted(cursor.fetchall()) == sorted(duck.sql(sql).fetchall())
