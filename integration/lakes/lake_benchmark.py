"""Times lakes of other shapes than one local file a table. `make bench SUITE=lakes` runs this with a TPC-H lake and its queries."""

import argparse
import os
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow.parquet as pq
from deltalake import convert_to_deltalake
from fault_proxy import proxy
from harness import chevron
from lake_client import Client, connect_duckdb, served
from pyiceberg.catalog import load_catalog
from seaweed import aws_environment, seaweed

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


class Sender(BaseHTTPRequestHandler):
    """Stands in for a store that costs the server's cores next to nothing, as a real one does.

    SeaweedFS reads whole chunks of 8 MB for each range, which takes more processor time than the queries. So the ranges
    come from a copy of the files, by sendfile, and only the listings from SeaweedFS.
    """

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: "SenderServer"

    def do_GET(self) -> None:
        self.server.requests.append(self.requestline)
        time.sleep(self.server.delay)
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            self.send_range(self.server.files / urlsplit(self.path).path.removeprefix("/lake/tpch/"), int(wanted[1]), int(wanted[2]))
        else:
            self.pass_on()

    do_HEAD = do_GET

    def send_range(self, path: Path, first: int, last: int) -> None:
        size = last + 1 - first
        self.begin(206, {"Content-Length": str(size), "Content-Range": f"bytes {first}-{last}/{path.stat().st_size}"})
        self.server.sizes.append(size)
        with path.open("rb") as file:
            self.connection.sendfile(file, first, size)

    def pass_on(self) -> None:
        self.upstream.request(self.command, self.path, headers=dict(self.headers))
        response = self.upstream.getresponse()
        body = response.read()
        headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
        self.begin(response.status, {"Content-Length": str(len(body))} | headers)
        self.wfile.write(body)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def handle(self) -> None:
        self.upstream = HTTPConnection("127.0.0.1", self.server.upstream)
        with closing(self.upstream), suppress(ConnectionError):  # a query drops the reads that it no longer needs
            super().handle()


class SenderServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, upstream: int, files: Path, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), Sender)
        self.upstream, self.files, self.delay = upstream, files, delay
        self.requests: list[str] = []
        self.sizes: list[int] = []

    @property
    def sent(self) -> int:
        return sum(self.sizes)

    @contextmanager
    def running(self) -> Iterator["SenderServer"]:
        """Counts anew, and is what the servers started meanwhile take for S3. The port stays, since the disk cache goes by it."""
        self.requests, self.sizes = [], []
        threading.Thread(target=self.serve_forever).start()
        try:
            with aws_environment(f"http://127.0.0.1:{self.server_port}"):
                yield self
        finally:
            self.shutdown()


def others_processor_ms(client: Client) -> float:
    """Returns the processor time so far of all the machine but the server."""
    user, nice, system, _idle, _waiting, interrupts, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    own = sum(map(int, Path(f"/proc/{client.server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return (user + nice + system + interrupts + soft - own) * 1000 / os.sysconf("SC_CLK_TCK")


def first_touch(servers: list[list[str]], *arguments: object) -> tuple[float, float]:
    """Runs each list of queries in a new server. Returns the time that they take, and the processor time of other programs."""
    total, others = 0.0, 0.0
    for batch in servers:
        with served(*arguments) as client:
            before = others_processor_ms(client)
            total += sum(milliseconds(client.table, sql) for sql in batch)
            others += others_processor_ms(client) - before
    return total, others


def on_s3(scratch: Path, options: argparse.Namespace, server_each: bool = False) -> None:
    local, remote, queries = scratch / "lake", "s3://lake/tpch", queries_of(options)
    servers = [[sql] for sql in queries] if server_each else [queries]
    cached = ("--disk-cache", scratch / "disk-cache")
    shutil.copytree(options.lake, local, ignore=shutil.ignore_patterns("_*"))
    (scratch / "s3").mkdir()
    with seaweed(scratch / "s3") as store, SenderServer(store.port, local, ADDED_DELAY) as sender:
        store.upload(local, "tpch/")
        with served(local) as here, served(remote) as there:
            assert all(here.table(sql).num_rows == there.table(sql).num_rows for sql in queries)
        # Each has a way to the store and the server's flags. The last finds the cache as the one before has left it.
        setups: dict[str, tuple[Callable[[], Any], tuple[object, ...]]] = {
            "S3, all through SeaweedFS": (partial(proxy, store, ADDED_DELAY), ()),
            "S3": (sender.running, ()),
            "S3, filling the disk cache": (sender.running, cached),
            "S3, after a restart with the disk cache": (sender.running, cached),
        }
        figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in ("local", *setups)}
        for _ in range(options.runs):
            shutil.rmtree(cached[1], ignore_errors=True)
            figures["local"].append((*first_touch(servers, local), 0, 0))
            for name, (way, flags) in setups.items():
                with way() as slow:
                    figures[name].append((*first_touch(servers, remote, *flags), len(slow.requests), slow.sent / 1e6))
    medians = {name: [statistics.median(column) for column in zip(*runs, strict=True)] for name, runs in figures.items()}
    lines = [
        f"{name} | {total:.0f} | {total / medians['local'][0]:.2f}x | {requests:.0f} | {sent:.0f} | {others:.0f}"
        for name, (total, others, requests, sent) in medians.items()
    ]
    mode = "a new server for each query" if server_each else "one new server for all queries"
    title = f"TPC-H on first touch, {mode}, with {ADDED_DELAY * 1000:.0f} ms added to each request"
    table(title, "| sum of all queries, ms | ratio | requests | MB | processor ms of the client and the store", *lines)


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


PARTS: dict[str, Callable[[Path, argparse.Namespace], None]] = {"files": many_files, "lookup": lookup, "s3": on_s3, "s3-each": partial(on_s3, server_each=True), "formats": formats}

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
