"""Times the stock clients over a TPC-H lake: benchmark.py LAKE RUNS. `make bench SUITE=clients` starts the table and runs this."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import ibis
from harness import (
    HERE,
    JDBC_DRIVERS,
    Server,
    executable,
    install_client,
    java,
    serving,
)
from pyarrow import flight

LOOKUP = "SELECT o_custkey, o_totalprice, o_orderdate FROM orders WHERE o_orderkey = ?"
EXPORT = "SELECT * FROM lineitem"
LATENCY_RUNS = 2000
IBIS_RUNS = 50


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


def ibis_queries(con: Any) -> dict[str, Any]:
    orders, lineitem = con.table("orders"), con.table("lineitem")
    joined = lineitem.join(orders, lineitem.l_orderkey == orders.o_orderkey)
    return {
        "One order": orders.filter(orders.o_orderkey == 1).select("o_custkey", "o_totalprice", "o_orderdate"),
        "1,000 orders": orders.limit(1000),
        "A join and an aggregation": joined.group_by("o_orderpriority").agg(
            revenue=joined.l_extendedprice.sum(), parts=joined.l_partkey.nunique()
        ),
    }


def ibis_overheads(server: Server) -> None:
    """What the backend adds is its time, less that of compiling and that of the same SQL through the bare driver."""
    con = ibis.chevron.connect(server.uri)
    print("\n| Ibis, median ms | Compiling | The SQL through ADBC | Added for Arrow | Added for pandas |")
    print("|---|--:|--:|--:|--:|")
    for label, query in ibis_queries(con).items():
        sql = con.compile(query)

        def bare(sql: str = sql) -> None:
            with con.con.cursor() as cursor:
                cursor.execute(sql).fetch_arrow_table()

        # The four take turns, so that a slow spell of the machine falls on them alike.
        actions = query.compile, bare, query.to_pyarrow, query.to_pandas
        rounds = [[milliseconds(action) for action in actions] for _ in range(IBIS_RUNS)]
        compiling, driver, arrow, pandas = map(statistics.median, zip(*rounds, strict=True))
        added = " | ".join(f"{whole - compiling - driver:.1f}" for whole in (arrow, pandas))
        print(f"| {label} | {compiling:.1f} | {driver:.1f} | {added} |")
    con.disconnect()


def ibis_exports(server: Server, rows: int, runs: int) -> None:
    con = ibis.chevron.connect(server.uri)
    lineitem = con.table("lineitem")
    print(f"| Ibis, as Arrow batches | {export(lineitem.to_pyarrow_batches, rows, runs)} | {peak_memory(server)} |")
    for name, fetch in ("Polars", lineitem.to_polars), ("pandas", lineitem.to_pandas):
        print(f"| Ibis, as one {name} frame | | {milliseconds(fetch):.0f} | {peak_memory(server)} |")
    con.disconnect()


def main(lake: Path, runs: int) -> None:
    duck = duckdb.connect()
    duck.execute("SET parquet_metadata_cache = true")
    duck.read_parquet(str(lake / "lineitem.parquet")).create_view("lineitem")
    [(rows,)] = duck.sql("SELECT count(*) FROM lineitem").fetchall()
    with serving(lake) as server:
        latencies(server)
        ibis_overheads(server)
        print(f"\n| `{EXPORT}` | First batch, ms | Last batch, ms | Server's peak memory, MB |\n|---|--:|--:|--:|")
        print(f"| DuckDB in process, streamed | {export(lambda: duck.sql(EXPORT).to_arrow_reader(122880), rows, runs)} | |")
        print(f"| DuckDB in process, as one table | {export(lambda: [duck.sql(EXPORT).to_arrow_table()], rows, runs)} | |")
        exports(server, "warm", rows, runs)
        ibis_exports(server, rows, runs)
        print(f"| JDBC, every value by its getter | {jdbc(server, 'export', EXPORT)} | {peak_memory(server)} |")
        for name in "arrow", "csv":
            command = [executable(), "sql", server.uri, EXPORT, "--format", name]
            elapsed = milliseconds(lambda args: subprocess.run(args, stdout=subprocess.DEVNULL, check=True), command)
            print(f"| Shell, as {name} | | {elapsed:.0f} | {peak_memory(server)} |")
    with serving(lake, "--cache-size", 0) as server:
        exports(server, "no cache", rows, runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        install_client(Path(folder))
        main(Path(sys.argv[1]), int(sys.argv[2]))
