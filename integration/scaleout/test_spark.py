"""The data source in real Spark, installed from its folder. One session serves all the tests."""

import re
import signal
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce

import pytest
from cluster_fixtures import ODD_TABLE
from doomed_replica import doomed
from harness import JDBC_DRIVERS, ROOT, running
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

SHIPPING_PRIORITY = """
    SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
    FROM customer, orders, lineitem
    WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
      AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
    GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, l_orderkey"""
TEXT = 'a "b" {c} ?'


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--target", folder / "site", ROOT / "clients/python"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    assert (folder / "site/pyspark_chevron/py.typed").exists()
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": str(JDBC_DRIVERS[-1]),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.python.filterPushdown.enabled": "true",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("PYTHONPATH", str(folder / "site"))
        environment.setenv("PYSPARK_PYTHON", sys.executable)
        environment.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        # A task gets a second attempt, as it does on a cluster.
        with SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture
def reader(spark, cluster):
    def new(**options):
        url = ",".join(replica.uri for replica in cluster.replicas)
        return spark.read.format("chevron").options(url=url, user="alice", password=cluster.password, partitions=2).options(**options)

    return new


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def shipping_priority(spark, reader, **options):
    for table in ("customer", "orders", "lineitem"):
        reader(table=table, **options).load().createOrReplaceTempView(table)
    return rows(spark.sql(SHIPPING_PRIORITY))


def test_a_join_and_aggregate_equal_one_server(spark, reader, cluster):
    expected = cluster.answer(SHIPPING_PRIORITY)
    assert len(expected) > 100 and shipping_priority(spark, reader, pushdown=True, partitions=4) == expected


def test_a_replica_is_killed_midway(spark, reader, cluster):
    flags = ["--listen", "127.0.0.1:0", *cluster.flags]
    with running("serve", cluster.lake, *flags, status=-signal.SIGKILL) as victim, doomed(victim) as uri:
        answer = shipping_priority(spark, reader, url=f"{uri}, {cluster.replicas[1].uri}")
        assert victim.process.poll() == -signal.SIGKILL
    assert answer == cluster.answer(SHIPPING_PRIORITY)


def test_types(reader):
    row = reader(table=ODD_TABLE).load().where("id = 3").withColumn("instant", F.unix_seconds("instant")).first().asDict(recursive=True)
    assert row == {
        "id": 3, TEXT: "x') OR ('1'='1", "real": 0.0, "price": Decimal("0.375"), "flag": False, "ubig": 2**64 - 4, "utiny": 3, "bytes": b"3",
        "day": date(2024, 1, 4), "moment": datetime.fromisoformat("2024-01-01 03:00"), "instant": datetime(2024, 1, 1, 3, tzinfo=UTC).timestamp(),
        "fine": datetime.fromisoformat("1970-01-01 00:00:00.000001"), "uuid": "eccbc87e-4b5c-e2fe-2830-8fd9f2a7baf3", "clock": "13:14:15",
        "span": "3 days", "list": [3, None], "struct": {"a": 3}, "map": {"k": 3},
    }  # fmt: skip


def test_pushed_filters_keep_the_rows_that_spark_would(reader):
    text, real = F.col(f"`{TEXT}`"), F.col("real")
    pushed = [
        text.isin("it's", "x') OR ('1'='1", "?", None) & (real > F.lit(0.1).cast("float")) & F.col("flag") & (F.col("price") <= Decimal("300.125")),
        ~text.contains("%") & ~text.eqNullSafe("") & (text < "z") & (real == F.lit(0).cast("float")) & F.expr("uuid >= '8' AND bytes > X'32'"),
        text.isNull() & F.expr("day > DATE '2024-02-01' AND moment < TIMESTAMP_NTZ '2024-03-01' AND instant >= TIMESTAMP '2024-02-11 09:00:00'"),
        text.startswith("it") & text.endswith("'s") & F.expr("ubig > 18446744073709550000 AND utiny < 200S AND span LIKE '1%'"),
    ]
    kept_by_spark = F.expr("fine = TIMESTAMP_NTZ '1970-01-01 00:00:00.000001' AND struct.a > 0")
    conditions = [*pushed, kept_by_spark]

    def tagged(load):
        return reduce(DataFrame.union, (load().where(condition).select(F.lit(i), "id") for i, condition in enumerate(conditions)))

    plain = reader(table=ODD_TABLE, partitions=1).load().localCheckpoint()
    filtered = tagged(reader(table=ODD_TABLE, partitions=1, pushdown=True).load)
    expected = sorted(rows(tagged(lambda: plain)))
    assert sorted(rows(filtered)) == expected and len(dict(expected)) == len(conditions)
    plan = filtered._jdf.queryExecution().executedPlan().toString()
    assert len(re.findall(r"\bFilter \(", plan)) == 1, plan


@pytest.mark.parametrize("pushdown", [False, pytest.param(True, marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason="why pushdown is not the default"))])
def test_a_dataframe_is_used_twice(reader, pushdown):
    frame = reader(query="SELECT o_orderkey AS key FROM orders -- all of them", pushdown=pushdown).load()
    assert (frame.where("key < 8").count(), frame.count()) == (7, 30000)


def test_a_schema_picks_columns_of_a_query_that_cannot_be_split(reader, cluster):
    frame = reader(query="SELECT o_orderstatus, count(*) AS n FROM orders GROUP BY ALL;\n").schema("n long").load()
    assert sorted(rows(frame)) == sorted(cluster.answer("SELECT count(*) FROM orders GROUP BY o_orderstatus"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "order"}, 'did you mean "orders"'),
        ({"table": "orders", "query": "SELECT 1"}, "exactly one of the options table and query"),
        ({"table": "orders", "partitons": 3}, r"unknown options \['partitons'\]"),
    ],
)
def test_mistakes_are_named(reader, options, message):
    with pytest.raises(Exception, match=message):
        reader(**options).load()


def test_plain_jdbc_reads_a_table(spark, cluster):
    url = f"jdbc:arrow-flight-sql://127.0.0.1:{cluster.replicas[0].port}?useEncryption=false"
    login = {"user": "alice", "password": cluster.password, "driver": "org.apache.arrow.driver.jdbc.ArrowFlightJdbcDriver"}
    frame = spark.read.jdbc(url, "orders", properties=login).where("o_orderkey < 1000")
    assert sorted(rows(frame)) == cluster.answer("FROM orders WHERE o_orderkey < 1000 ORDER BY o_orderkey")
