"""Times the stock clients over a TPC-H lake: benchmark.py LAKE RUNS. `make bench SUITE=clients` starts the table and runs this."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
from harness import HERE, JDBC_DRIVERS, Server, executable, java, serving
from pyarrow import flight

LOOKUP = "SELECT o_custkey, o_totalprice, o_orderdate FROM orders WHERE o_orderkey = ?"
EXPORT = "SELECT * FROM lineitem"
LATENCY_RUNS = 2000


def milliseconds(action: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    action(*args)
    return (time.perf_counter() - start) * 1000


def median_latency(query: Callable[[int], Any]) -> str:
    """Times a query of one row, which takes an order key. TPC-H uses the first keys of every 32."""
    assert query(1).num_rows == 1
    return f"{statistics.median(milliseconds(query, 1 + 32 * (run * 7919 % 1000)) for run in range(LATENCY_RUNS)):.2f}"


def export(batches: Callable[[], Iterable[Any]], rows: int, runs: int) -> str:
    """Returns the best time to the first batch and to the last, after a run that is not timed. No batch is kept."""
    firsts, lasts = [], []
    for _ in range(runs + 1):
        start, arrivals, seen = time.perf_counter(), [], 0
        for batch in batches():
            arrivals.append((time.perf_counter() - start) * 1000)
            seen += batch.num_rows
        assert seen == rows
        firsts.append(arrivals[0])
        lasts.append(arrivals[-1])
    return f"{min(firsts[1:]):.0f} | {min(lasts[1:]):.0f}"


def peak_memory(server: Server) -> str:
    status = Path(f"/proc/{server.process.pid}/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f"{int(peak[1]) * 1024 / 1e6:.0f}" if peak else ""


def jdbc(server: Server, mode: str, *queries: str) -> str:
    url = f"jdbc:arrow-flight-sql://127.0.0.1:{server.port}?useEncryption=false"
    return java(JDBC_DRIVERS[-1], HERE / "JdbcBenchmark.java", url, mode, *queries).strip()


def latencies(server: Server) -> None:
    with flight.connect(server.uri) as client:
        print(f"| pyarrow.flight | {median_latency(lambda _: client.do_get(flight.Ticket('SELECT 1')).read_all())} | |")
    with adbc.connect(server.uri) as connection, connection.cursor() as cursor:
        constant = median_latency(lambda _: cursor.execute("SELECT 1").fetch_arrow_table())
        print(f"| Python ADBC | {constant} | {median_latency(lambda key: cursor.execute(LOOKUP, (key,)).fetch_arrow_table())} |")
    print(f"| JDBC | {jdbc(server, 'latency', LOOKUP)} |")
    script = b"SELECT 1;\n" * LATENCY_RUNS
    shell = milliseconds(lambda: subprocess.run([executable(), "sql", server.uri], input=script, stdout=subprocess.DEVNULL, check=True))
    print(f"| Shell (mean) | {shell / LATENCY_RUNS:.2f} | |")


def exports(server: Server, label: str, rows: int, runs: int) -> None:
    with flight.connect(server.uri) as client:
        times = export(lambda: (chunk.data for chunk in client.do_get(flight.Ticket(EXPORT))), rows, runs)
        print(f"| pyarrow.flight, {label} | {times} | {peak_memory(server)} |")
    with adbc.connect(server.uri) as connection, connection.cursor() as cursor:
        times = export(lambda: cursor.execute(EXPORT).fetch_record_batch(), rows, runs)
        print(f"| Python ADBC, {label} | {times} | {peak_memory(server)} |")


def main(lake: Path, runs: int) -> None:
    duck = duckdb.connect()
    duck.execute("SET parquet_metadata_cache = true")
    duck.read_parquet(str(lake / "lineitem.parquet")).create_view("lineitem")
    [(rows,)] = duck.sql("SELECT count(*) FROM lineitem").fetchall()
    with serving(lake) as server:
        latencies(server)
        print(f"\n| `{EXPORT}` | First batch, ms | Last batch, ms | Server's peak memory, MB |\n|---|--:|--:|--:|")
        print(f"| DuckDB in process, streamed | {export(lambda: duck.sql(EXPORT).to_arrow_reader(122880), rows, runs)} | |")
        print(f"| DuckDB in process, as one table | {export(lambda: [duck.sql(EXPORT).to_arrow_table()], rows, runs)} | |")
        exports(server, "warm", rows, runs)
        print(f"| JDBC, every value by its getter | {jdbc(server, 'export', EXPORT)} | {peak_memory(server)} |")
        for name in "arrow", "csv":
            command = [executable(), "sql", server.uri, EXPORT, "--format", name]
            elapsed = milliseconds(lambda args: subprocess.run(args, stdout=subprocess.DEVNULL, check=True), command)
            print(f"| Shell, as {name} | | {elapsed:.0f} | {peak_memory(server)} |")
    with serving(lake, "--cache-size", 0) as server:
        exports(server, "no cache", rows, runs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
