"""What the replicas compute, and what is left to Spark."""

import pytest
import tpch
from cluster_fixtures import ODD_TABLE
from pyspark.sql import functions as F
from spark_fixtures import operators, pushed, received, rows
from spark_sessions import over_chevron

ODD = "`" + ODD_TABLE + "`"


@pytest.fixture(scope="module")
def split(spark, login):
    return over_chevron(spark, login | {"replica_rows": 0})


@pytest.mark.parametrize("name", ["q01", "q06", "q14"])
def test_each_replica_aggregates_its_share(split, name):
    frame = split.sql(tpch.queries()[name])
    [scan] = pushed(frame)
    assert scan.startswith("Chevron (partitions: 2, partial)") and "sum(" in scan
    assert rows(frame) and 0 < received(frame)["bytesReceived"] < 20_000


@pytest.mark.parametrize(
    ("sql", "most_rows"),
    [
        ("SELECT upper(l_comment) FROM lineitem LIMIT 5", 10),
        ("SELECT l_comment FROM lineitem ORDER BY l_extendedprice DESC LIMIT 5", 10),
        ("SELECT l_comment FROM lineitem WHERE l_orderkey = 7 AND upper(l_comment) <> 'X'", 7),
        ("SELECT DISTINCT l_linestatus FROM lineitem", 4),
    ],
)
def test_few_rows_are_sent(split, sql, most_rows):
    frame = split.sql(sql)
    assert rows(frame) and received(frame)["numOutputRows"] <= most_rows


def test_only_the_columns_that_spark_needs_are_sent(split):
    [scan] = pushed(split.sql("SELECT upper(o_clerk) FROM orders WHERE o_orderkey < 9"))
    assert 'SELECT t."o_clerk" FROM "main"."orders"' in scan


@pytest.mark.parametrize(
    ("condition", "is_pushed"),
    [
        ("real = 'NaN'", True),
        ("utiny - 1 < 0", True),
        ("uuid LIKE 'ec%b_7%'", True),
        ("clock = '13:14:15' AND span = '3 days'", True),
        ("fine > TIMESTAMP_NTZ '1970-01-01 00:00:00.001'", True),
        ("instant > TIMESTAMP '2024-01-03'", True),
        ("list IS NOT NULL", True),
        ("hour(instant) = 3", False),
        ("upper(uuid) = 'A'", False),
        ("uuid COLLATE UTF8_LCASE > 'A'", False),
        ("uuid RLIKE 'a+'", False),
        ("CAST(real AS STRING) = 'NaN'", False),
        ("day > DATE '0000-01-01'", False),
        ("struct.a = 3", False),
        ("rand(1) < id", False),
    ],
)
def test_only_what_means_the_same_is_pushed(split, condition, is_pushed):
    frame = split.sql(f"SELECT id FROM {ODD} WHERE {condition}")
    assert ("Filter" not in operators(frame)) == is_pushed
    if is_pushed:
        in_spark = split.sql(f"SELECT * FROM {ODD} LIMIT 9999").where(condition).select("id")
        assert "Filter" in operators(in_spark) and sorted(rows(frame)) == sorted(rows(in_spark)) != []


def test_a_table_with_nanoseconds_is_split(split):
    assert "partitions: 2" in pushed(split.sql(f"SELECT fine FROM {ODD}"))[0]


def test_a_join_that_cannot_be_split_needs_tables_that_fit_one_replica(spark, login, split):
    sql = "SELECT count(*) FROM orders FULL JOIN lineitem ON l_orderkey = o_orderkey + 1"
    assert "Join" in operators(split.sql(sql))
    assert "Join" not in operators(over_chevron(spark, login).sql(sql))


def test_a_subquery_does_not_keep_a_large_table_from_being_split(split):
    sql = "SELECT * FROM orders WHERE o_orderkey < 90000 AND o_totalprice > (SELECT avg(o_totalprice) FROM orders)"
    [scan] = pushed(split.sql(sql))
    assert "partitions: 2" in scan and "90000" in scan


def test_a_join_stays_in_spark_if_it_has_a_hint_or_multiplies_rows(spark, login):
    session = over_chevron(spark, login)
    assert "Join" in operators(
        session.sql("SELECT /*+ MERGE(orders) */ * FROM orders JOIN customer ON o_custkey = c_custkey")
    )
    assert "Join" in operators(session.sql("SELECT o_orderkey, c_custkey FROM orders, customer"))


def test_a_runtime_filter_is_pushed(spark, reader):
    keys = spark.range(100).where("id % 50 = 7")
    frame = (
        reader(table="lineitem")
        .load()
        .join(F.broadcast(keys), F.col("l_orderkey") == F.col("id"))
        .select("l_linenumber")
    )
    assert len(rows(frame)) == received(frame)["numOutputRows"] == 7


def test_an_aggregate_of_the_users_query_is_never_partial(reader, cluster):
    sql = "SELECT l_linestatus, count(*) AS n FROM lineitem GROUP BY ALL"
    frame, expected = reader(query=sql, replica_rows=0).load(), sorted(cluster.answer(sql))
    assert sorted(rows(frame.limit(100))) == sorted(rows(frame.distinct())) == expected
    assert sorted(rows(frame.groupBy("l_linestatus").max("n"))) == expected


def test_each_use_of_a_dataframe_has_its_own_filter(reader):
    orders = reader(query="SELECT o_orderkey FROM orders -- all of them").load()
    few, fewer = orders.where("o_orderkey < 8"), orders.where("o_orderkey < 3")
    assert (few.count(), orders.count(), few.union(orders).union(fewer).count()) == (7, 30000, 30009)
    assert sorted(rows(few.join(fewer.hint("merge"), "o_orderkey", "anti"))) == [(3,), (4,), (5,), (6,), (7,)]


def test_the_rule_can_be_excluded(spark, login):
    session = over_chevron(spark, login)
    session.conf.set("spark.sql.optimizer.excludedRules", "chevron.spark.PushDownRule")
    frame = session.sql("SELECT count(*) FROM orders WHERE o_orderkey < 8")
    assert {"Filter", "Aggregate"} <= operators(frame) and rows(frame) == [(7,)]
