"""Spark gives the same answers through two replicas as with its own reader over the same files."""

from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tpch
from random_queries import Generator, hostile_table
from spark_fixtures import execution, operators, pushed, rows
from spark_sessions import over_chevron, over_files

JOBS = 40
QUERIES_PER_JOB = 25


@pytest.fixture(scope="module")
def files(spark, cluster):
    pq.write_table(hostile_table(), cluster.lake / "hostile.parquet", row_group_size=500)
    pq.write_table(
        pa.table({"day": pa.array([2**31 - 1, 1 - 2**31, 0], pa.date32())}), cluster.lake / "endless.parquet"
    )
    session = over_files(spark, cluster.lake, [*tpch.TABLES, "hostile", "endless"])
    # Parquet's own filters order NaN and -0.0 otherwise than Spark does.
    session.conf.set("spark.sql.parquet.filterPushdown", False)
    return session


@pytest.fixture(scope="module")
def usual(spark, login):
    session = over_chevron(spark, login)
    session.conf.set("spark.sql.adaptive.enabled", True)
    return session


@pytest.fixture(scope="module")
def split(spark, login):
    """As with tables that are too large for one replica, Spark computes whatever cannot be split."""
    return over_chevron(spark, login | {"replica_rows": 0})


@pytest.mark.parametrize("name", tpch.NAMES)
def test_tpch(files, usual, split, name):
    sql = tpch.queries()[name]
    expected = files.sql(sql)
    frames = usual.sql(sql), split.sql(sql)
    assert [(frame.dtypes, rows(frame)) for frame in frames] == [(expected.dtypes, rows(expected))] * 2
    assert "Join" not in operators(frames[0])


def answers(session, queries):
    """Runs queries as one job. Returns the rows of each, and how many of them left a filter to Spark."""
    parts = [f"SELECT {i} AS query, to_json(struct(*)) AS row FROM ({sql})" for i, sql in enumerate(queries)]
    frame = session.sql(" UNION ALL ".join(parts))
    found = defaultdict(Counter)
    for query, row in zip(*frame.toArrow().to_pydict().values(), strict=True):
        found[query][row] += 1
    return found, execution(frame).optimizedPlan().toString().count("- Filter ")


def compare(files, session, queries):
    (expected, filters), (actual, filters_left) = answers(files, queries), answers(session, queries)
    for i, sql in enumerate(queries):
        missing, extra = list(expected[i] - actual[i])[:3], list(actual[i] - expected[i])[:3]
        assert not missing and not extra, f"{sql}\nmissing: {missing}\nextra: {extra}\n{pushed(session.sql(sql))}"
    return filters, filters_left


@pytest.fixture
def configure(files, usual, split):
    def apply(ansi, zone):
        for session in (files, usual, split):
            session.conf.set("spark.sql.ansi.enabled", ansi)
            session.conf.set("spark.sql.session.timeZone", zone)

    yield apply
    apply(True, "Asia/Tokyo")


@pytest.mark.parametrize("job", range(JOBS))
def test_random_filters_and_aggregates(files, usual, split, configure, request, job):
    ansi = job % 4 < 3
    configure(ansi, ["America/New_York", "UTC", "Asia/Kathmandu"][job % 3])
    generator = Generator(f"{request.config.getoption('--seed')}/{job}", ansi)
    queries = [generator.query() for _ in range(QUERIES_PER_JOB)]
    filters, filters_left = compare(files, usual if job % 5 == 0 else split, queries)
    # About one filter in five has a part that is meant to stay in Spark.
    assert filters_left < 0.7 * filters


def test_joins_and_limits(files, usual, split):
    few = "(SELECT * FROM hostile WHERE id < 30)"
    queries = [
        f"SELECT a.id, b.id AS other FROM hostile a {kind} JOIN {few} b "
        f"ON a.{key} {equals} b.{key} AND a.id % 9 = b.id % 9"
        for kind, key, equals in [
            ("", "dbl", "="),
            ("LEFT", "txt", "="),
            ("RIGHT", "single", "<=>"),
            ("FULL", "wide", "="),
        ]
    ]
    queries += [
        f"SELECT id FROM hostile a WHERE {condition}"
        for condition in [
            "dbl IN (SELECT single FROM hostile WHERE id < 9)",
            "tiny NOT IN (SELECT tiny FROM hostile WHERE tiny > 1)",
            "tiny NOT IN (SELECT tiny FROM hostile WHERE tiny > 1 OR tiny IS NULL)",
            "tiny NOT IN (SELECT tiny FROM hostile WHERE id < 0)",
            f"NOT EXISTS (SELECT 1 FROM {few} b WHERE a.txt = b.other AND a.big <> b.big)",
            f"(SELECT count(*) FROM {few} b WHERE a.txt = b.txt) = 0",
            "total > (SELECT avg(total) FROM hostile WHERE flag)",
            f"flag OR EXISTS (SELECT 1 FROM {few} b WHERE a.txt = b.txt)",
            "tiny = (SELECT b.tiny FROM hostile b WHERE b.id = a.id + 1)",
            "tiny BETWEEN (SELECT min(utiny) FROM hostile) AND (SELECT max(utiny) FROM hostile)",
            "tiny <> 0 AND 100 / tiny > 1",
            "upper(txt) = 'X' AND 100 / tiny > 1",
            "CASE WHEN medium BETWEEN -100 AND 100 THEN medium * medium > 4 END",
        ]
    ]
    queries += [
        f"SELECT id, id AS again FROM hostile ORDER BY {order}, id LIMIT 300 OFFSET 2"
        for order in ["dbl", "single DESC", "txt NULLS LAST", "bytes DESC NULLS FIRST", "upper(txt)"]
    ]
    queries += [
        "SELECT txt, count(*) AS n FROM hostile GROUP BY 1 HAVING n > 60 ORDER BY n DESC, txt LIMIT 5",
        "SELECT count(*), sum(price), avg(total), min(txt) FROM hostile WHERE id < 0",
        "SELECT count(*) FROM (SELECT * FROM hostile LIMIT 1500)",
        "SELECT flag, count(DISTINCT txt), count(DISTINCT big) FROM hostile GROUP BY ROLLUP (flag)",
        "SELECT tiny FROM hostile INTERSECT SELECT small FROM hostile EXCEPT SELECT utiny FROM hostile WHERE id < 2",
        "SELECT id, rank() OVER (ORDER BY dbl) FROM hostile WHERE flag",
        "SELECT DISTINCT dbl FROM hostile",
        "SELECT year(day), month(day), dayofyear(day) FROM endless",
    ]
    for session in (usual, split):
        compare(files, session, queries)


@pytest.mark.parametrize(
    "value", ["max(big + 1)", "max(- tiny)", "max(1 / quarters)", "max(ubig * ubig)", "max(CAST(big AS INT))"]
)
def test_what_fails_in_spark_fails_when_pushed(files, split, value):
    sql = f"SELECT {value} FROM hostile"
    assert "max(" in pushed(split.sql(sql))[0]
    for session in (files, split):
        with pytest.raises(Exception, match="(?i)overflow|out of range|by zero|OUT_OF_RANGE"):
            session.sql(sql).collect()
