"""The disk cache and the requests of a statement, with the real executable and real servers."""

import re
import signal
import time
import urllib.request
from pathlib import Path

import pyarrow as pa
from fault_proxy import proxy
from harness import chevron, running
from lake_client import connect_duckdb, connected, served
from seaweed import Seaweed
from stores import Store, free_ports
from test_stores import put

ROWS = 1_000_000
QUERY = "SELECT count(*) AS n, sum(a % 1000) AS a, max(b) AS b FROM t"


def put_table(store: Store, prefix: str, seed: int) -> tuple[int, list[tuple[object, ...]]]:
    """Returns the size of the file and the answer to QUERY."""
    duck = connect_duckdb()
    duck.register("t", rows := duck.sql(f"SELECT hash(i + {seed}) AS a, hash(i, {seed}) AS b FROM range({ROWS}) r(i)").to_arrow_table())
    return put(store, f"{prefix}/t.parquet", rows, row_group_size=100_000, use_dictionary=False), duck.execute(QUERY).fetchall()


def entries(cache: Path) -> list[Path]:
    return [path for path in cache.glob("*/*") if path.name != "usage"]


def test_a_restarted_server_fetches_only_what_changed_or_is_damaged(s3: Seaweed, tmp_path: Path) -> None:
    size, answer = put_table(s3, "kept", 0)
    (port,) = free_ports(1)
    with proxy(s3) as counted:

        def restart(expected: list[tuple[object, ...]]) -> tuple[int, dict[str, float]]:
            counted.reset()
            with served("s3://lake/kept", "--disk-cache", tmp_path / "cache", "--metrics", f"127.0.0.1:{port}") as client:
                assert client.rows(QUERY) == expected
                with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
                    metrics = re.findall(r"\nchevron_disk_cache_(\w+) (\S+)", response.read().decode())
            return counted.sent, {name: float(value) for name, value in metrics}

        sent, metrics = restart(answer)
        assert sent > size and metrics["misses_total"] > 0
        assert all(path.stat().st_mode & 0o077 == 0 for path in [tmp_path / "cache", *(tmp_path / "cache").rglob("*")])
        sent, metrics = restart(answer)
        assert sent < size / 500 and metrics["hits_total"] > 0 and metrics["misses_total"] == 0 and "bytes" in metrics

        first, second = entries(tmp_path / "cache")
        first.write_bytes(first.read_bytes()[:-100_000])
        second.write_bytes(second.read_bytes()[:5000] + b"damage" + second.read_bytes()[5006:])
        assert restart(answer)[0] > 100_000

        _, other = put_table(s3, "kept", 1)
        assert restart(other)[0] > size


def test_servers_share_a_small_cache_though_one_is_killed(s3: Seaweed, tmp_path: Path) -> None:
    answers = [put_table(s3, f"shared/{i}", i)[1] for i in range(3)]
    flags = ("--disk-cache", tmp_path, "--disk-cache-size", "32MiB", "--cache-size", "0")
    with served("s3://lake/shared", *flags) as steady:
        for i in (0, 1, 2, 0):
            query = QUERY.replace("FROM t", f'FROM "{i}"')
            with running("serve", "--listen", "127.0.0.1:0", "s3://lake/shared", *flags, status=-signal.SIGKILL) as server:
                with connected(server) as doomed:
                    assert doomed.rows(query) == answers[i]
                server.process.kill()  # its writes lag behind its answer
                server.process.wait()
            assert steady.rows(query) == answers[i]
    assert 0 < sum(path.stat().st_size for path in entries(tmp_path)) <= 32 << 20


def test_the_shell_has_the_disk_cache_for_each_store(store: Store, tmp_path: Path) -> None:
    size, _ = put_table(store, "shell", 0)
    with proxy(store) as counted:
        first = chevron("sql", f"{store.root}/shell", "--disk-cache", tmp_path, stdin=QUERY)
        counted.reset()
        second = chevron("sql", f"{store.root}/shell", "--disk-cache", tmp_path, stdin=QUERY)
    assert str(ROWS) in first.stdout and second.stdout == first.stdout and counted.sent < size / 500


def test_bad_flags_are_refused(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    for flags, message in (
        (("--disk-cache-size", "1GB"), "needs --disk-cache"),
        (("--disk-cache", tmp_path, "--disk-cache-size", "10"), "must be at least 32 MiB"),
        (("--disk-cache", tmp_path / "file"), "not a directory"),
        (("--disk-cache", tmp_path / "cache"), "which is served"),
    ):
        assert message in chevron("sql", tmp_path, *flags, stdin="SELECT 1").stderr


def test_a_prepared_statement_lists_its_bucket_once(s3: Seaweed) -> None:
    put(s3, "once/t.parquet", pa.table({"a": [1]}))
    with proxy(s3) as counted, served("s3://lake/once") as client:
        # The driver prepares each new text. That lists too if the last listing is two seconds old, as on a stalled machine.
        for i in range(100):
            started = time.monotonic()
            client.table("FROM t")
            counted.reset()
            assert client.value(f"SELECT a + {i} FROM t") == 1 + i
            if time.monotonic() - started < 2:
                break
        assert len(counted.requests) == 1
