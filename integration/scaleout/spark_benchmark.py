"""Times TPC-H in Spark, with its own Parquet reader and through two replicas, all on this machine. It needs Linux."""

import argparse
import ctypes
import os
import re
import secrets
import shutil
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import tpch
from harness import Server, serving
from pyspark.sql import SparkSession
from spark_sessions import over_chevron, over_files, start_spark

# Large enough that the JVM compiles its hot loops.
WARM_UP_SCALE = 0.1
# The model's cluster. Spark keeps this machine's cores, and each replica gets as many of its own.
MODEL_REPLICAS = 10
MODEL_BYTES_PER_SECOND = 10e9 / 8
CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    rows: list[Any]
    seconds: float
    spark_cpu: float
    replica_cpu: list[float]
    # Whatever the replicas wrote, which includes plans, tickets and HTTP/2's frames.
    bytes_moved: int

    @property
    def shared_cpu(self) -> float:
        return 2 * min(self.replica_cpu)

    @property
    def sole_cpu(self) -> float:
        return sum(self.replica_cpu) - self.shared_cpu

    @property
    def other_seconds(self) -> float:
        """The time that the replicas' work does not explain, which is taken to be Spark's."""
        return self.seconds - sum(self.replica_cpu) / CORES


def cpu_seconds(pid: int) -> float:
    """Reads the process's clock, since /proc counts only hundredths of a second."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def bytes_written(pid: int) -> int:
    return int(re.findall(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[0])


def spark_jvm(session: Any) -> Any:
    return session._jvm


def run(session: SparkSession, sql: str, replicas: Sequence[Server]) -> Run:
    pids = [replica.process.pid for replica in replicas]
    jvm = spark_jvm(session).ProcessHandle.current().pid()

    def counters() -> list[float]:
        return [time.perf_counter(), sum(map(bytes_written, pids)), cpu_seconds(jvm), *map(cpu_seconds, pids)]

    before = counters()
    rows = session.sql(sql).collect()
    seconds, moved, spark_cpu, *replica_cpu = (end - start for start, end in zip(before, counters(), strict=True))
    return Run(rows, seconds, spark_cpu, replica_cpu, int(moved))


def median_run(session: SparkSession, sql: str, replicas: Sequence[Server], runs: int) -> Run:
    return sorted((run(session, sql, replicas) for _ in range(runs)), key=lambda one: one.seconds)[runs // 2]


def modelled_seconds(measured: Run, replicas: int) -> float:
    """The model of docs/scale-out.md. A query that is split sends more with more replicas, as partial aggregates do."""
    growth = replicas / 2 if measured.shared_cpu > measured.sole_cpu else 1
    network = growth * measured.bytes_moved / MODEL_BYTES_PER_SECOND
    return (measured.shared_cpu / replicas + measured.sole_cpu) / CORES + measured.other_seconds + network


def start_replicas(resources: ExitStack, lake: Path, key: Path, memory: str) -> list[Server]:
    replicas = [
        resources.enter_context(serving(lake, "--signing-key-file", key, "--memory-limit", memory)) for _ in range(2)
    ]
    if not (lake / "_chevron").exists():
        with adbc.connect(replicas[0].uri, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.executescript("ANALYZE")
    return replicas


def fill_page_cache(lake: Path) -> None:
    """Otherwise whichever reader comes first would wait for the disk."""
    for table in tpch.TABLES:
        with open(lake / f"{table}.parquet", "rb") as file, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(file, nowhere)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument(
        "--scale", type=float, default=1, help="of the tables, which are generated into a temporary folder"
    )
    parser.add_argument(
        "--lake", type=Path, help="the absolute path of a folder with TPC-H's tables, in place of --scale"
    )
    parser.add_argument("--queries", default="", help="a regular expression for their names, such as 'q01|q06'")
    parser.add_argument(
        "--runs", type=int, default=3, help="through the replicas, after a first one that fills their caches"
    )
    parser.add_argument("--spark-runs", type=int, default=1, help="with Spark's own reader")
    parser.add_argument("--replica-rows", type=int, help="the connector's option replica_rows")
    parser.add_argument("--spark-memory", default="8g", help="the heap of Spark")
    parser.add_argument("--replica-memory", default="4GB", help="of each replica")
    parser.add_argument("--explain", action="store_true", help="print what is pushed, and time nothing")
    return parser.parse_args()


def report(
    files: SparkSession, chevron: SparkSession, replicas: Sequence[Server], queries: dict[str, str], options: Any
) -> None:
    print(f"Seconds on {CORES} cores. The last two columns are a model, with {CORES} more cores for each replica.")
    print(
        "query  own reader  its CPU | first run  Chevron  speed-up  kB moved  Spark CPU  replicas' CPU"
        " | 2 replicas  10 replicas"
    )
    own_runs, first_runs, runs = [], [], []
    for name, sql in queries.items():
        own = median_run(files, sql, replicas, options.spark_runs)
        # This makes Spark delete its shuffle files, and keeps that garbage out of the next runs.
        spark_jvm(files).System.gc()
        first = run(chevron, sql, replicas)
        ours = median_run(chevron, sql, replicas, options.runs)
        # Rows that tie may come in either order.
        if not sorted(own.rows) == sorted(first.rows) == sorted(ours.rows):
            raise SystemExit(f"{name}: the answers differ")
        print(
            f"{name:5} {own.seconds:11.2f} {own.spark_cpu:8.2f} | {first.seconds:9.2f} {ours.seconds:8.2f} "
            f"{own.seconds / ours.seconds:8.1f}x {ours.bytes_moved / 1e3:9.0f} {ours.spark_cpu:10.2f} "
            f"{ours.replica_cpu[0]:7.3f} {ours.replica_cpu[1]:6.3f} | "
            f"{modelled_seconds(ours, 2):10.2f} {modelled_seconds(ours, MODEL_REPLICAS):12.2f}",
            flush=True,
        )
        own_runs.append(own)
        first_runs.append(first)
        runs.append(ours)
    for label, series in (("first run", first_runs), ("warm", runs)):
        mean = statistics.geometric_mean(own.seconds / ours.seconds for own, ours in zip(own_runs, series, strict=True))
        print(f"{label}: {mean:.1f}x in the geometric mean; {sum(one.seconds for one in series):.2f} s in all")
    print(
        f"warm: {sum(one.shared_cpu for one in runs):.2f} s of the replicas' CPU are shared, "
        f"{sum(one.sole_cpu for one in runs):.2f} s are on one, and Spark takes "
        f"{sum(one.other_seconds for one in runs):.2f} s; {sum(one.bytes_moved for one in runs) / 1e6:.1f} MB moved"
    )
    print(f"own reader: {sum(one.seconds for one in own_runs):.2f} s in all")
    print(
        f"model: {sum(modelled_seconds(one, 2) for one in runs):.2f} s with 2 replicas, "
        f"{sum(modelled_seconds(one, MODEL_REPLICAS) for one in runs):.2f} s with {MODEL_REPLICAS}"
    )


def main() -> None:
    options = arguments()
    queries = {name: sql for name, sql in tpch.queries().items() if re.search(options.queries, name)}
    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        key = folder / "key"
        key.write_text(secrets.token_hex(32))
        settings = {
            "spark.driver.memory": options.spark_memory,
            "spark.sql.shuffle.partitions": str(4 * CORES),
            "spark.log.level": "ERROR",
        }
        spark = resources.enter_context(start_spark(f"local[{CORES}]", folder, settings))

        def sessions(lake: Path, replicas: Sequence[Server]) -> tuple[SparkSession, SparkSession]:
            catalog = {"url": ",".join(replica.uri for replica in replicas), "replica_rows": options.replica_rows}
            return over_files(spark, lake, tpch.TABLES), over_chevron(
                spark, {k: v for k, v in catalog.items() if v is not None}
            )

        if not options.explain:
            tpch.generate(folder / "small", WARM_UP_SCALE)
            with ExitStack() as warm_up:
                for session in sessions(
                    folder / "small", start_replicas(warm_up, folder / "small", key, options.replica_memory)
                ):
                    for sql in queries.values():
                        session.sql(sql).collect()

        lake = options.lake or folder / "lake"
        if not options.lake:
            tpch.generate(lake, options.scale)
        fill_page_cache(lake)
        replicas = start_replicas(resources, lake, key, options.replica_memory)
        files, chevron = sessions(lake, replicas)
        if options.explain:
            for name, sql in queries.items():
                print(name)
                chevron.sql(sql).explain()
        else:
            report(files, chevron, replicas, queries, options)


if __name__ == "__main__":
    main()
