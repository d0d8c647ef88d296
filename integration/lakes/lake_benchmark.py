"""Times lakes of other shapes than one local file a table. `make bench SUITE=lakes` runs this with a TPC-H lake and its queries."""

import argparse
import os
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import convert_to_deltalake
from fault_proxy import proxy
from harness import chevron
from lake_client import Client, connect_duckdb, served
from pyiceberg.catalog import load_catalog
from seaweed import seaweed

PARTITIONS, FILES_EACH, FILE_ROWS = 100, 100, 1000
LOOKUP_ROWS = 10_000_000
ADDED_DELAY = 0.020


def milliseconds(run: Callable[[str], object], sql: str) -> float:
    start = time.perf_counter()
    run(sql)
    return (time.perf_counter() - start) * 1000


def warm(run: Callable[[str], object], sql: str, runs: int) -> float:
    run(sql)
    return statistics.median(milliseconds(run, sql) for _ in range(runs))


def table(title: str, header: str, *rows: str) -> None:
    print(f"\n## {title}\n\n| {header} |\n|---|{'--:|' * header.count('|')}", *(f"| {row} |" for row in rows), sep="\n", flush=True)


def many_files(scratch: Path, options: argparse.Namespace) -> None:
    duck = connect_duckdb()
    rows = duck.sql(
        f"SELECT i AS id, 'kind ' || hash(i) % 8 AS kind, (hash(i) % 10000 / 100)::DECIMAL(9, 2) AS amount FROM range({PARTITIONS * FILES_EACH * FILE_ROWS}) t(i)"
    ).to_arrow_table()
    for i in range(PARTITIONS * FILES_EACH):
        folder = scratch / f"t/part={i // FILES_EACH}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows.slice(i * FILE_ROWS, FILE_ROWS), folder / f"{i}.parquet")
    time.sleep(0.2)  # nothing is kept of a file that has only just been written
    queries = {
        "one partition": "SELECT count(*) AS n, sum(amount) AS total FROM {} WHERE part = 42",
        "full aggregate": "SELECT kind, count(*) AS n, sum(amount) AS total FROM {} GROUP BY kind ORDER BY kind",
    }
    lines = []
    with served(scratch) as client:
        opening = milliseconds(client.table, "FROM t LIMIT 0")
        for name, query in queries.items():
            ours, theirs = query.format("t"), query.format(f"'{scratch}/t/*/*.parquet'")
            assert client.rows(ours) == duck.execute(theirs).fetchall()
            times = warm(client.table, ours, 3 * options.runs), warm(lambda sql: duck.execute(sql).fetchall(), theirs, options.runs)
            lines.append(f"{name} | {times[0]:.1f} | {times[1]:.1f} | {times[1] / times[0]:.1f}x")
    title = f"{PARTITIONS * FILES_EACH:,} files of {FILE_ROWS:,} rows in {PARTITIONS} partitions, warm"
    table(title, "query | Chevron ms | DuckDB ms | speed-up", *lines, f"opening the table, once | {opening:.0f} | | ")


def bytes_read(client: Client) -> int:
    counters = Path(f"/proc/{client.server.process.pid}/io").read_text()
    return int(re.findall(r"rchar: (\d+)", counters)[0])


def lookup(scratch: Path, _: argparse.Namespace) -> None:
    rows = connect_duckdb().sql(f"SELECT i AS id, hash(i) AS number, md5(i::VARCHAR) AS text FROM range({LOOKUP_ROWS}) t(i)").to_arrow_table()
    pq.write_table(rows, scratch / "t.parquet", write_page_index=True)
    size, lines = (scratch / "t.parquet").stat().st_size, []
    for sidecar in ("without statistics", "analyzed"):
        with served(scratch) as client:
            for name, key in (("first lookup", 7_654_321), ("next lookup", 1_234_567)):
                before = bytes_read(client)
                assert client.value(f"SELECT text, number FROM t WHERE id = {key}") == rows["text"][key].as_py()
                read = bytes_read(client) - before
                lines.append(f"{name}, {sidecar} | {read:,} | {read / size:.2%}")
        assert chevron("analyze", scratch).returncode == 0
    table(f"A key lookup in a sorted file of {size / 1e6:.0f} MB with a page index", "| bytes read | of the file", *lines)


def queries_of(options: argparse.Namespace) -> list[str]:
    return [path.read_text() for path in sorted(options.queries.glob("q[0-9][0-9].sql"))]


def copy_tables(lake: Path, folder: Path) -> list[Path]:
    """Copies each file of a lake into a folder of its own."""
    for file in lake.glob("*.parquet"):
        (folder / file.stem).mkdir(parents=True)
        shutil.copy(file, folder / file.stem)
    return sorted(folder.iterdir())


def on_s3(scratch: Path, options: argparse.Namespace) -> None:
    local, queries, lines = scratch / "lake", queries_of(options), []
    shutil.copytree(options.lake, local, ignore=shutil.ignore_patterns("_*"))
    (scratch / "s3").mkdir()

    def first_touch(root: object, servers: list[list[str]]) -> float:
        total = 0.0
        for batch in servers:
            with served(root) as client:
                total += sum(milliseconds(client.table, sql) for sql in batch)
        return total

    with seaweed(scratch / "s3") as store:
        store.upload(local, "lake", "tpch/")
        with served(local) as here, served("s3://lake/tpch") as there:
            assert all(here.table(sql).num_rows == there.table(sql).num_rows for sql in queries)
        for name, servers in (("one new server for all queries", [queries]), ("a new server for each query", [[sql] for sql in queries])):
            near = first_touch(local, servers)
            for delay in (0, ADDED_DELAY):
                with proxy(store, delay) as slow:
                    far = first_touch("s3://lake/tpch", servers)
                lines.append(f"{name} | {delay * 1000:.0f} | {near:.0f} | {far:.0f} | {far / near:.1f}x | {len(slow.requests)} | {slow.sent / 1e6:.0f}")
    title = "TPC-H on first touch, the sum of all queries. SeaweedFS and the proxy that delays and counts requests share the server's cores"
    table(title, "| ms added to each request | local ms | S3 ms | ratio | requests | MB", *lines)


def formats(scratch: Path, options: argparse.Namespace) -> None:
    """The three tables are the same bytes, so that only the format differs."""
    copy_tables(options.lake, scratch / "Parquet")
    for folder in copy_tables(options.lake, scratch / "Delta Lake"):
        convert_to_deltalake(folder)
    catalog = load_catalog("bench", type="sql", uri=f"sqlite:///{scratch}/catalog.db", warehouse=scratch.as_uri())
    catalog.create_namespace("Iceberg")
    for folder in copy_tables(options.lake, scratch / "Iceberg"):
        (file,) = folder.iterdir()
        imported = catalog.create_table(("Iceberg", folder.name), pq.read_schema(file), location=folder.as_uri())
        imported.add_files([file.as_uri()])
        (folder / "metadata/version-hint.text").write_text(Path(imported.metadata_location).name)
    time.sleep(0.2)
    queries, times = queries_of(options), {}
    for name in ("Parquet", "Iceberg", "Delta Lake"):
        with served(scratch / name) as client:
            first = sum(milliseconds(client.table, sql) for sql in queries)
            times[name] = first, sum(warm(client.table, sql, options.runs) for sql in queries)
    base = times["Parquet"]
    lines = [f"{name} | {first:.0f} | {first / base[0]:.2f}x | {hot:.0f} | {hot / base[1]:.2f}x" for name, (first, hot) in times.items()]
    table("TPC-H in each format, the sum of all queries", "| first touch ms | ratio | warm ms | ratio", *lines)


PARTS = {"files": many_files, "lookup": lookup, "s3": on_s3, "formats": formats}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lake", type=Path)
    parser.add_argument("queries", type=Path, help="a folder of qNN.sql")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--parts", type=re.compile, default="", help=f"a regular expression for some of: {', '.join(PARTS)}")
    arguments = parser.parse_args()
    for part, measure in PARTS.items():
        if arguments.parts.search(part):
            with tempfile.TemporaryDirectory() as temporary:
                os.environ["XDG_CACHE_HOME"] = f"{temporary}/_cache"
                measure(Path(temporary), arguments)
