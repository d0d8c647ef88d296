"""Local Spark with the connector, for the tests and the benchmark."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness import ROOT
from pyspark.sql import SparkSession

JAR = ROOT / "clients/spark/target/chevron-spark.jar"


def start_spark(master: str, folder: Path, settings: Mapping[str, str]) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    usual = {
        "spark.jars": str(JAR),
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(master).config(map={**usual, **settings}).getOrCreate()


def over_files(spark: SparkSession, lake: Path, tables: Iterable[str]) -> SparkSession:
    """Returns a session in which Spark reads the tables with its own Parquet reader."""
    session = spark.newSession()
    for table in tables:
        session.read.parquet(str(lake / f"{table}.parquet")).createTempView(table)
    return session


def over_chevron(spark: SparkSession, options: Mapping[str, object]) -> SparkSession:
    """Returns a session whose current catalog, lake, is Chevron's."""
    session = spark.newSession()
    session.conf.set("spark.sql.catalog.lake", "chevron.spark.ChevronCatalog")
    for name, value in options.items():
        session.conf.set(f"spark.sql.catalog.lake.{name}", str(value))
    session.conf.set("spark.sql.defaultCatalog", "lake")
    return session
