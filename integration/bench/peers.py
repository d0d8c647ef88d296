"""Times one query in another engine: peers.py ENGINE LAKE RUNS SQL prints the best time in nanoseconds."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

Runner = Callable[[str], object]


def datafusion(tables: list[Path]) -> Runner:
    from datafusion import SessionContext

    context = SessionContext()
    for table in tables:
        context.register_parquet(table.stem, str(table))
    return lambda sql: context.sql(sql).collect()


def polars(tables: list[Path]) -> Runner:
    from polars import SQLContext, scan_parquet

    context = SQLContext({table.stem: scan_parquet(table) for table in tables})
    return lambda sql: context.execute(sql).collect(engine="streaming")


def chdb(tables: list[Path]) -> Runner:
    from chdb.session import Session

    session = Session()
    session.query("SET join_use_nulls = 1")
    for table in tables:
        path = str(table).replace("\\", "\\\\").replace("'", "\\'")
        session.query(f"CREATE TABLE `{table.stem}` ENGINE = File(Parquet, '{path}')")
    return lambda sql: session.query(sql, "Arrow")


def main(engine: str, lake: str, runs: str, sql: str) -> None:
    run = {"datafusion": datafusion, "polars": polars, "chdb": chdb}[engine](sorted(Path(lake).glob("*.parquet")))
    times = []
    for _ in range(1 + int(runs)):
        start = time.perf_counter_ns()
        run(sql)
        times.append(time.perf_counter_ns() - start)
    print(min(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
