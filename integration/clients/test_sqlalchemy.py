"""SQLAlchemy 2, through the dialect for ADBC drivers."""

import datetime as dt

import pandas as pd
import pytest
import sqlalchemy as sa


@pytest.fixture
def engine(server):
    made = sa.create_engine(f"adbc+flightsql://127.0.0.1:{server.port}?tls=false")
    yield made
    made.dispose()


def test_inspection(engine):
    inspector = sa.inspect(engine)
    assert sorted(inspector.get_table_names()) == ["customers", "kinds", "orders", "salaries"]
    assert "main" in inspector.get_schema_names()
    assert [column["name"] for column in inspector.get_columns("customers")] == ["id", "name", "country"]
    assert inspector.has_table("orders") and not inspector.has_table("absent")


def test_reflected_join(engine, duck):
    metadata = sa.MetaData()
    orders, customers = (sa.Table(name, metadata, autoload_with=engine) for name in ("orders", "customers"))
    query = (
        sa.select(customers.c.country, sa.func.count().label("n"))
        .join_from(orders, customers, orders.c.customer_id == customers.c.id)
        .where(orders.c.day >= dt.date(2024, 6, 1), customers.c.country.in_(["DK", "JP"]))
        .group_by(customers.c.country)
        .order_by(customers.c.country)
        .limit(5)
    )
    want = duck.sql("""
        SELECT country, count(*) FROM orders o JOIN customers c ON customer_id = c.id
        WHERE day >= '2024-06-01' AND country <> 'KE' GROUP BY 1 ORDER BY 1""").fetchall()
    with engine.connect() as connection:
        assert connection.execute(query).all() == want


def test_pandas(engine):
    frame = pd.read_sql(sa.text("SELECT name FROM customers WHERE id = :id"), engine, params={"id": 4})
    assert frame["name"].tolist() == ["Customer 4"]
