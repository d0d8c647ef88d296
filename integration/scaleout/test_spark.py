"""The data source's types and options, and the catalog."""

import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import adbc_driver_flightsql.dbapi as adbc
import pytest
from cluster_fixtures import ODD_TABLE
from harness import serving
from pyspark.sql import functions as F
from spark_fixtures import execution, rows
from spark_sessions import JAR, over_chevron

TEXT = 'a "b" {c} ?'


def test_the_jar_has_no_class_that_could_clash():
    with zipfile.ZipFile(JAR) as jar:
        assert {name.split("/")[0] for name in jar.namelist() if name.endswith(".class")} == {"chevron"}


def test_types(reader):
    row = (
        reader(table=ODD_TABLE)
        .load()
        .where("id = 3")
        .withColumn("instant", F.unix_seconds("instant"))
        .first()
        .asDict(recursive=True)
    )
    assert row == {
        "id": 3, TEXT: "x') OR ('1'='1", "real": 0.0, "price": Decimal("0.375"), "flag": False,
        "ubig": 2**64 - 4, "utiny": 3, "bytes": b"3", "day": date(2024, 1, 4),
        "moment": datetime.fromisoformat("2024-01-01 03:00"),
        "instant": datetime(2024, 1, 1, 3, tzinfo=UTC).timestamp(),
        "fine": datetime.fromisoformat("1970-01-01 00:00:00.000003"), "uuid": "eccbc87e-4b5c-e2fe-2830-8fd9f2a7baf3",
        "clock": "13:14:15", "span": "3 days", "list": [3, None], "struct": {"a": 3}, "map": {"k": 3},
    }  # fmt: skip


def test_types_that_parquet_files_do_not_have(reader):
    query = """SELECT 'b'::ENUM('b', 'a') AS label, [1, 2]::INT[2] AS pair, {'a': 'x'}::VARIANT AS variant,
                      NULL AS nothing, (2::HUGEINT << 99) AS huge, TIMESTAMP_S '2024-01-01' AS seconds,
                      [INTERVAL 1 DAY] AS spans,
                      MAP {1: {'s': TIMESTAMP_S '2024-01-01', 'ns': [TIMESTAMP_NS '2024-01-01', NULL]}} AS nested"""
    new_year = datetime.fromisoformat("2024-01-01")
    assert reader(query=query).load().where("label > 'a'").first().asDict(recursive=True) == {
        "label": "b", "pair": [1, 2], "variant": '{"a":"x"}', "nothing": None, "huge": 2**100, "seconds": new_year,
        "spans": "[1 day]", "nested": {1: {"s": new_year, "ns": [new_year, None]}},
    }  # fmt: skip


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_nanoseconds_are_not_cut(reader, form):
    value = form.format("TIMESTAMP_NS '2024-01-01 00:00:00.000000001'")
    with pytest.raises(Exception, match='"fine" has a value that Spark cannot hold'):
        reader(query=f"SELECT {value} AS fine").load().collect()


def test_the_servers_apply_the_filter_of_a_query_to_each_partition(reader, cluster):
    query = "SELECT l_orderkey, l_linenumber FROM lineitem WHERE l_quantity < 3 AND l_comment LIKE '%the%'"
    frame = reader(query=query, partitions=2).load()
    assert frame.rdd.getNumPartitions() == 2 and sorted(rows(frame)) == sorted(cluster.answer(query))


def test_a_schema_picks_columns_of_a_query_that_cannot_be_split(reader, cluster):
    frame = reader(query="SELECT o_orderstatus, count(*) AS n FROM orders GROUP BY ALL;\n").schema("n long").load()
    assert sorted(rows(frame)) == sorted(cluster.answer("SELECT count(*) FROM orders GROUP BY o_orderstatus"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "order"}, 'did you mean "orders"'),
        ({"query": "SELECT 1"}, "exactly one of the options table and query"),
        ({"partitons": 3}, r"unknown options \[partitons\]"),
        ({"adbc.flight.sql.oauth.flow": "x"}, r"unknown options \[adbc.flight.sql.oauth.flow\]"),
        ({"partitions": 0}, "partitions must be a whole number from 1"),
        ({"url": "127.0.0.1:32010"}, "must list the replicas as grpc://HOST:PORT"),
        ({"adbc.flight.sql.rpc.timeout_seconds.query": "soon"}, "must be a number of seconds"),
        ({"adbc.flight.sql.client_option.tls_skip_verify": "true"}, "needs every url to start with grpc.tls"),
        ({"password": "wrong"}, "password"),
    ],
)
def test_mistakes_are_named(reader, options, message):
    with pytest.raises(Exception, match=message):
        reader(**{"table": "orders"} | options).load()


def test_a_schema_must_have_the_tables_types(reader):
    with pytest.raises(Exception, match='"o_orderkey" is bigint, not string'):
        reader(table="orders").schema("o_orderkey string").load().collect()


def test_sparks_own_catalog_can_name_a_table(spark, login):
    options = ", ".join(f"{name} '{value}'" for name, value in login.items())
    spark.sql(f"CREATE TABLE countries USING chevron OPTIONS ({options}, table 'nation')")
    assert rows(spark.sql("SELECT count(*) FROM countries")) == [(25,)]


def test_a_dataframe_cannot_be_written(spark, login):
    with pytest.raises(Exception, match="only reads, so writing a DataFrame is not supported"):
        spark.range(1).write.format("chevron").options(**login, table="new").mode("append").save()


@pytest.fixture(scope="module")
def shop(spark, tmp_path_factory):
    """A session over a lake with a second schema and a view."""
    with serving(tmp_path_factory.mktemp("shop"), "--writable") as server:
        script = """CREATE SCHEMA "Sales";
                    CREATE TABLE "Sales".items AS SELECT i AS id, i % 10 AS kind FROM range(100) t(i);
                    INSERT INTO "Sales".items VALUES (100, 0);
                    CREATE VIEW kinds AS SELECT DISTINCT kind FROM "Sales".items"""
        with adbc.connect(server.uri, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.executescript(script)
        yield over_chevron(spark, {"url": server.uri})


def test_the_catalog_has_schemas_tables_and_views(shop):
    assert {"main", "Sales"} <= {name for (name,) in rows(shop.sql("SHOW NAMESPACES"))}
    assert rows(shop.sql("SHOW TABLES")) == [("main", "kinds", False)]
    assert shop.catalog.tableExists("lake.main.kinds") and not shop.catalog.tableExists("lake.main.items")
    assert rows(shop.sql("SHOW TABLES IN lake.sales")) == [("sales", "items", False)]
    assert rows(shop.sql("SELECT count(*) FROM kinds JOIN lake.sales.ITEMS USING (kind)")) == [(101,)]
    with pytest.raises(Exception, match="TABLE_OR_VIEW_NOT_FOUND"):
        shop.sql("SELECT * FROM nowhere.items")
    with pytest.raises(Exception, match="SCHEMA_NOT_FOUND"):
        shop.sql("SHOW TABLES IN nowhere")


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE t (a INT)",
        "INSERT INTO sales.items VALUES (1, 1)",
        "DELETE FROM sales.items",
        "DROP TABLE sales.items",
        "ALTER TABLE sales.items ADD COLUMN a INT",
        "CREATE NAMESPACE n",
    ],
)
def test_the_catalog_refuses_changes(shop, statement):
    with pytest.raises(Exception, match="connector only reads"):
        shop.sql(statement)


def test_statistics_reach_spark(spark, login):
    session = over_chevron(spark, login)
    session.conf.set("spark.sql.cbo.enabled", True)
    statistics = execution(session.sql("SELECT o_orderkey FROM orders")).optimizedPlan().stats()
    key = statistics.attributeStats().values().head()
    assert (str(statistics.rowCount().get()), key.min().get(), key.max().get()) == ("30000", 1, 120_000)
    assert 27_000 < int(str(key.distinctCount().get())) < 33_000


def test_spark_broadcasts_a_small_table(spark, reader):
    frame = spark.range(10**9).join(reader(table="nation").load(), F.col("id") == F.col("n_nationkey"))
    assert "BroadcastHashJoin" in execution(frame).executedPlan().toString()


def test_plain_jdbc_reads_a_table_in_parallel_with_pushdown(spark, cluster):
    url = f"jdbc:arrow-flight-sql://127.0.0.1:{cluster.replicas[0].port}?useEncryption=false"
    login = {
        "user": "alice",
        "password": cluster.password,
        "driver": "org.apache.arrow.driver.jdbc.ArrowFlightJdbcDriver",
    }
    orders = spark.read.jdbc(
        url, "orders", column="o_orderkey", lowerBound=1, upperBound=120_000, numPartitions=2, properties=login
    )
    condition = """o_orderdate > DATE '1998-01-01' AND o_totalprice < 90000.5
                   AND o_orderstatus IN ('O', 'F') AND o_comment LIKE '%the%'"""
    frame = orders.where(condition)
    assert sorted(rows(frame)) == cluster.answer(f"FROM orders WHERE {condition} ORDER BY o_orderkey") != []
    assert "Filter (" not in frame._jdf.queryExecution().executedPlan().toString()
