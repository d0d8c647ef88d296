"""SQL that Ibis compiles for DuckDB must give DuckDB's answer."""

import ibis
import pytest
from ibis import _

ORDERS = ibis.table(
    {"id": "int64", "customer_id": "int32", "total": "decimal(10, 2)", "day": "date", "placed": "timestamp", "note": "string"}, name="orders"
)
CUSTOMERS = ibis.table({"id": "int32", "name": "string", "country": "string"}, name="customers")
BY_CUSTOMER = ibis.window(group_by="customer_id", order_by="id")

EXPRESSIONS = {
    "filter": ORDERS.filter(_.total > 100, _.note.notnull(), _.day.between("2024-02-01", "2024-09-01")),
    "mutate": ORDERS.mutate(half=_.id / 2, rest=_.id % 3, kind=ibis.cases((_.total > 50, "large"), else_="small"), n=_.note.fill_null("-")),
    "join": ORDERS.join(CUSTOMERS, ORDERS.customer_id == CUSTOMERS.id).group_by("country").agg(n=_.count(), revenue=_.total.sum()),
    "outer join": CUSTOMERS.left_join(ORDERS.filter(_.id < 10), [("id", "customer_id")]),
    "anti join": CUSTOMERS.anti_join(ORDERS.filter(_.id < 10), [("id", "customer_id")]),
    "aggregates": ORDERS.agg(notes=_.note.nunique(), middle=_.id.median(), large=_.id.count(where=_.total > 50), last=_.day.argmax(_.id)),
    "window": ORDERS.select("id", rank=ibis.row_number().over(BY_CUSTOMER), before=_.total.lag().over(BY_CUSTOMER), run=_.total.cumsum(order_by="id")),
    "top": ORDERS.order_by(_.total.desc(), "id").limit(7, offset=2),
    "value counts": ORDERS.note.value_counts(),
    "sets": CUSTOMERS.select("id").difference(ORDERS.filter(_.id < 5).select(id=_.customer_id)).union(CUSTOMERS.select("id").filter(_.id > 27)),
    "subquery": ORDERS.filter(_.customer_id.isin(CUSTOMERS.filter(_.country == "DK").id), _.total > _.total.mean()),
    "strings": CUSTOMERS.select(a=_.name.upper()[2:5], b=_.name.re_extract(r"(\d+)", 1), c=_.name.contains("1"), d=_.name.split(" ")[1], e=_.name + "!"),
    "dates": ORDERS.select(a=_.day.year(), b=_.placed.truncate("h"), c=_.day + ibis.interval(days=3), d=_.day.strftime("%Y/%m"), e=_.day.day_of_week.index()),
    "distinct": ORDERS.select("note").distinct(),
    "unnest": CUSTOMERS.select("id", word=_.name.split(" ").unnest()),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression(cursor, duck, name):
    sql = str(ibis.to_sql(EXPRESSIONS[name], dialect="duckdb"))
    cursor.execute(sql)
    got, want = cursor.fetch_arrow_table(), duck.sql(sql).to_arrow_table()
    assert (got.schema.names, got.schema.types) == (want.schema.names, want.schema.types)
    assert want.num_rows > 0
    assert sorted(map(repr, got.to_pylist())) == sorted(map(repr, want.to_pylist()))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT table_name FROM information_schema.tables WHERE table_catalog IN (current_database(), 'temp') AND table_schema = current_schema()",
        "SELECT table_name, column_name, ordinal_position, data_type, is_nullable, numeric_precision, numeric_scale FROM information_schema.columns",
        "SELECT table_name, estimated_size, column_count, temporary FROM duckdb_tables()",
        "SELECT table_name, column_name, column_index, data_type FROM duckdb_columns() WHERE NOT internal",
        "SELECT value FROM duckdb_settings() WHERE name = 'TimeZone'",
        "SELECT count(*) FROM duckdb_constraints()",
        "SELECT count(*) FROM duckdb_views() WHERE NOT internal",
        "DESCRIBE kinds",
    ],
)
def test_catalog_query(cursor, duck, sql):
    cursor.execute(sql)
    assert sorted(cursor.fetchall()) == sorted(duck.sql(sql).fetchall())
