"""One Spark for all tests, set up to start and to plan quickly, and ways to see what it pushed."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from cluster_fixtures import Cluster
from harness import JDBC_DRIVERS
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from spark_sessions import start_spark

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
LOGGING = """
rootLogger.level = warn
rootLogger.appenderRef.file.ref = file
appender.file.type = File
appender.file.name = file
appender.file.fileName = {}
"""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--seed", type=int, default=1, help="of the random queries")


@pytest.fixture(scope="session")
def spark_log(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("spark") / "log"


@pytest.fixture(scope="session")
def spark(spark_log: Path) -> Iterator[SparkSession]:
    logging = spark_log.with_name("log4j2.properties")
    logging.write_text(LOGGING.format(spark_log))
    settings = {
        "spark.driver.extraClassPath": str(JDBC_DRIVERS[-1]),
        "spark.driver.extraJavaOptions": f"{QUICK_JVM} -Dlog4j2.configurationFile={logging}",
        "spark.driver.memory": "2g",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.shuffle.partitions": "1",
    }
    # A task gets a second attempt, as it does on a cluster.
    with start_spark("local[2,2]", spark_log.parent, settings) as session:
        yield session
    # The connector falls back on Spark if the server refuses its SQL, which would hide a mistake from the tests.
    assert re.findall(".*that Chevron refused.*", spark_log.read_text()) == []


@pytest.fixture(scope="session")
def login(cluster: Cluster) -> dict[str, Any]:
    return {"url": ",".join(replica.uri for replica in cluster.replicas), "user": "alice", "password": cluster.password}


@pytest.fixture
def reader(spark: SparkSession, login: dict[str, Any]) -> Callable[..., DataFrameReader]:
    return lambda **options: spark.read.format("chevron").options(**login | options)


def rows(frame: DataFrame) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in frame.collect()]


def execution(frame: DataFrame) -> Any:
    return frame._jdf.queryExecution()


def operators(frame: DataFrame) -> set[str]:
    """Returns the kinds of logical operators that are left to Spark."""
    return set(re.findall(r"^[ :+-]*(\w+)", execution(frame).optimizedPlan().toString(), re.MULTILINE))


def scans(frame: DataFrame) -> list[Any]:
    leaves = execution(frame).sparkPlan().collectLeaves()
    return [leaves.apply(i) for i in range(leaves.size())]


def pushed(frame: DataFrame) -> list[str]:
    """Returns the description of each scan, which has its SQL."""
    return [scan.scan().description() for scan in scans(frame)]


def received(frame: DataFrame) -> dict[str, int]:
    """Returns the bytes and rows that Chevron sent for a frame that was collected without adaptive execution."""
    totals = {"bytesReceived": 0, "numOutputRows": 0}
    leaves = execution(frame).executedPlan().collectLeaves()
    for leaf in map(leaves.apply, range(leaves.size())):
        if leaf.metrics().contains("bytesReceived"):
            totals = {name: total + leaf.metrics().apply(name).value() for name, total in totals.items()}
    return totals
