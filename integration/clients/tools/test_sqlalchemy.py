"""SQLAlchemy and pandas, through the dialect for DuckDB over Flight SQL."""

import datetime as dt
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from harness import chevron
from snippets import run_snippet, snippets

pytestmark = pytest.mark.filterwarnings("ignore:.*reflection on indices")


@pytest.fixture
def engine(server):
    made = sa.create_engine(f"gizmosql://127.0.0.1:{server.port}")
    yield made
    made.dispose()


def carry_out(server, script):
    done = chevron("sql", server.uri, script)
    assert done.returncode == 0, done.stderr


def test_the_snippet(server, tmp_path):
    snippet = snippets("SQLAlchemy and pandas")["python"]
    assert run_snippet("python", snippet.code, server, tmp_path) == snippet.printed


def test_reflection(server, engine):
    carry_out(server, """
        CREATE SCHEMA shop;
        CREATE TABLE shop.items (
            id BIGINT NOT NULL, name TEXT DEFAULT 'new', price DECIMAL(9, 2), sold BOOLEAN, day DATE, seen TIMESTAMP);
        INSERT INTO shop.items VALUES (1, 'pen', 1.25, true, '2025-01-31', '2025-01-31 12:00:00.5');
        CREATE VIEW shop.sold AS SELECT id, price FROM shop.items WHERE sold""")
    inspector = sa.inspect(engine)
    assert "shop" in inspector.get_schema_names()
    assert (inspector.get_table_names("shop"), inspector.get_view_names("shop")) == (["items"], ["sold"])
    assert inspector.has_table("items", "shop") and not inspector.has_table("items")
    columns = inspector.get_columns("items", "shop")
    assert [(column["name"], column["nullable"], column["default"]) for column in columns[:2]] == [
        ("id", False, None), ("name", True, "'new'"),
    ]

    metadata = sa.MetaData(schema="shop")
    metadata.reflect(engine, views=True)
    items, sold = metadata.tables["shop.items"], metadata.tables["shop.sold"]
    assert [column.type.python_type for column in items.c] == [int, str, Decimal, bool, dt.date, dt.datetime]
    query = sa.select(items).join(sold, sold.c.id == items.c.id).where(items.c.day >= dt.date(2025, 1, 1)).limit(5)
    with engine.connect() as connection:
        assert connection.execute(query).all() == [
            (1, "pen", Decimal("1.25"), True, dt.date(2025, 1, 31), dt.datetime(2025, 1, 31, 12, 0, 0, 500_000)),
        ]


def test_reflection_keeps_to_the_grants(server, secured, password):
    carry_out(server, """
        CREATE TABLE orders (id INT); CREATE TABLE costs (id INT); CREATE SCHEMA hr; CREATE TABLE hr.pay (wage INT)""")
    engine = sa.create_engine(f"gizmosql://ada:{password}@127.0.0.1:{secured.port}")
    inspector = sa.inspect(engine)
    assert "hr" not in inspector.get_schema_names() and inspector.get_table_names() == ["orders"]
    assert not inspector.has_table("costs") and inspector.get_columns("pay", "hr") == []
    engine.dispose()


def test_the_limits_of_the_dialect_are_as_documented(server, engine):
    pd.DataFrame({"x": [0.1]}).to_sql("narrow", engine, index=False)
    assert pd.read_sql(sa.text("SELECT typeof(x) AS type FROM narrow"), engine)["type"].tolist() == ["FLOAT"]
    carry_out(server, "CREATE VIEW instants AS SELECT to_timestamp(0) AS moment")
    with pytest.raises(ValueError, match="Unsupported column type"):
        sa.inspect(engine).get_columns("instants")
    assert pd.read_sql_query(sa.text("FROM instants"), engine)["moment"].tolist() == [pd.Timestamp(0, tz="UTC")]


def test_transactions(engine):
    notes = sa.Table("notes", sa.MetaData(), sa.Column("id", sa.Integer), sa.Column("text", sa.String(20)))
    notes.create(engine)
    with engine.begin() as connection:
        connection.execute(notes.insert(), [{"id": 1, "text": "kept"}, {"id": 2, "text": None}])
        connection.execute(notes.update().where(notes.c.id == 2).values(text="changed"))
    with engine.connect() as connection:
        connection.execute(notes.delete())
        assert connection.execute(notes.select()).all() == []
        connection.rollback()
        assert connection.execute(notes.select().order_by(notes.c.id)).all() == [(1, "kept"), (2, "changed")]
    notes.drop(engine)
    assert not sa.inspect(engine).has_table("notes")


def test_each_mode_of_to_sql(engine):
    frame = pd.DataFrame({
        "n": pd.array([1, None], "Int64"),
        "x": [0.1, np.nan],
        "text": ["it's", None],
        "flag": [True, False],
        "seen": pd.to_datetime(["2025-01-31 12:00:00.000001", None]),
        "nothing": [None, None],
    })
    options = {"index": False, "dtype": {"x": sa.Double}}
    frame.to_sql("modes", engine, **options)
    with pytest.raises(ValueError, match="already exists"):
        frame.to_sql("modes", engine, **options)
    frame.to_sql("modes", engine, **options, if_exists="append")
    assert len(pd.read_sql("modes", engine)) == 4
    frame.to_sql("modes", engine, **options, if_exists="replace")
    pd.testing.assert_frame_equal(pd.read_sql("modes", engine).astype(frame.dtypes), frame, check_exact=True)


def test_a_frame_of_100_megabytes(engine, capsys):
    rows, random = 1_000_000, np.random.default_rng(1)
    frame = pd.DataFrame({
        "id": np.arange(rows),
        "customer": random.integers(0, 50_000, rows),
        "price": random.random(rows),
        "placed": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 10**13, rows), "us"),
        "note": [f"{n:060x}" for n in random.integers(0, 2**62, rows)],
    })
    assert frame.memory_usage(deep=True).sum() >= 100e6
    start = time.monotonic()
    frame.to_sql("large", engine, index=False, chunksize=100_000, dtype={"price": sa.Double})
    written = time.monotonic()
    read = pd.read_sql(sa.text("SELECT * FROM large"), engine)
    with capsys.disabled():
        print(f"to_sql {written - start:.1f} s, read_sql {time.monotonic() - written:.1f} s")
    pd.testing.assert_frame_equal(read, frame, check_exact=True)
