"""No acknowledged row is lost and no partial statement shows: after kill -9, on a full disk, and with many writers."""

import random
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from adbc_driver_manager import Error
from harness import Server, running
from lake_client import Client, connected, served
from pyarrow import flight
from stores import Store

# A lake, as the sum of the values in each batch of each table. A batch is inserted and changed as a whole.
Lake = dict[str, dict[int, int]]
BATCH_ROWS = 3000


def read_lake(client: Client) -> Lake:
    lake = {}
    for (name,) in client.rows("SHOW TABLES"):
        batches = client.rows(f"SELECT batch, sum(v)::BIGINT, count(*), count(DISTINCT i) FROM {name} GROUP BY batch")
        assert all(row[2:] == (BATCH_ROWS, BATCH_ROWS) for row in batches), name
        lake[name] = {batch: total for batch, total, *_ in batches}
    return lake


def next_step(chance: random.Random, lake: Lake, batch: int) -> tuple[list[str], Lake]:
    """Returns statements that are one transaction, and the lake after them."""
    after = {name: dict(batches) for name, batches in lake.items()}
    rows = f"SELECT {batch} AS batch, i, 1 AS v FROM range({BATCH_ROWS}) r(i)"
    name, other = chance.sample(["a", "b", "c"], 2)
    if name not in lake:
        after[name] = {batch: BATCH_ROWS}
        return [f"CREATE TABLE {name} PARTITIONED BY (bucket(2, i)) AS {rows}"], after
    old = chance.choice([*lake[name], 0])
    match chance.choice(["insert", "insert", "update", "update", "delete", "move", "move", "optimize", "vacuum", "replace", "drop"]):
        case "update" if old:
            after[name][old] += BATCH_ROWS // 2
            return [f"UPDATE {name} SET v = v + 1 WHERE batch = {old} AND i % 2 = 0"], after
        case "delete" if old:
            del after[name][old]
            return [f"DELETE FROM {name} WHERE batch = {old}"], after
        case "move" if other not in lake:
            after[other] = after.pop(name)
            return [f"ALTER TABLE {name} RENAME TO {other}"], after
        case "move" if old:
            after[other][old] = after[name].pop(old)
            return ["BEGIN", f"INSERT INTO {other} FROM {name} WHERE batch = {old}", f"DELETE FROM {name} WHERE batch = {old}", "COMMIT"], after
        case "optimize":
            return [f"OPTIMIZE {name}"], after
        case "vacuum":
            return [f"VACUUM {name} RETAIN '0 days'"], after
        case "replace":
            after[name] = {batch: BATCH_ROWS}
            return [f"CREATE OR REPLACE TABLE {name} AS {rows}"], after
        case "drop":
            del after[name]
            return [f"DROP TABLE {name}"], after
    after[name][batch] = BATCH_ROWS
    return [f"INSERT INTO {name} {rows}"], after


def test_kills(tmp_path: Path, request: pytest.FixtureRequest) -> None:
    chance, batch = random.Random(1), 0
    acknowledged: Lake = {}
    under_way = acknowledged
    for _ in range(request.config.getoption("--kills")):
        with running("serve", tmp_path, "--writable", "--listen", "127.0.0.1:0", status=-signal.SIGKILL) as server:
            with connected(server) as client:
                found = read_lake(client)
            assert found in (acknowledged, under_way)
            acknowledged = found
            killer = threading.Timer(chance.uniform(0, 0.2), server.process.kill)
            # Unlike ADBC's, this client need not tell the server that it closes.
            with flight.connect(server.uri) as writer, pytest.raises(flight.FlightUnavailableError) as ended:
                session = flight.FlightCallOptions(headers=[writer.authenticate_basic_token("writer", "")])
                killer.start()
                while True:
                    batch += 1
                    statements, under_way = next_step(chance, acknowledged, batch)
                    for sql in statements:
                        writer.get_flight_info(flight.FlightDescriptor.for_command(sql), session)
                    acknowledged = under_way
            killer.join()
            assert "committed" not in str(ended.value)
    with served(tmp_path) as client:
        assert read_lake(client) in (acknowledged, under_way)
    assert batch > request.config.getoption("--kills")


def test_a_disk_that_fills(tmp_path: Path) -> None:
    """A limit on the size of files fails a write halfway, as a full disk does: of data, of a manifest or of the metadata."""
    chance, failures = random.Random(2), 0
    lake: Lake = {}
    with served(tmp_path, "--writable") as client:
        for batch in range(1, 50):
            statements, after = next_step(chance, lake, batch)
            room = chance.choice([2_000, 4_000, 8_000, 16_000, resource.RLIM_INFINITY, resource.RLIM_INFINITY])
            resource.prlimit(client.server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
            try:
                client.run(*statements)
                lake = after
            except Error as error:
                assert "free some space" in str(error)
                client.run("ROLLBACK")
                failures += 1
            assert read_lake(client) == lake
        resource.prlimit(client.server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert 5 < failures < 45


@pytest.fixture(params=["folder", "s3", "gcs", "azure"])
def location(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    if request.param == "folder":
        return str(tmp_path)
    store: Store = request.getfixturevalue(request.param)
    store.put("writers/_ready", b"")
    return f"{store.root}/writers"


def test_eight_writers_on_two_servers(location: str) -> None:
    rounds = 6

    def write(server: Server, writer: int) -> int:
        """Returns how often it has added to the counter that all share."""
        added = 0
        with connected(server) as client:
            for turn in range(rounds):
                client.run(f"INSERT INTO log VALUES ({writer}, {turn})")
                try:
                    client.run("BEGIN", f"UPDATE counters SET n = n + 1 WHERE id IN ({writer}, -1)", f"INSERT INTO log VALUES (-1, {turn})", "COMMIT")
                    added += 1
                except Error as error:
                    assert "another writer" in str(error)
                    client.run("ROLLBACK")
            assert client.value(f"SELECT n FROM counters WHERE id = {writer}") == added
        return added

    with served(location, "--writable") as first, served(location, "--writable") as second, ThreadPoolExecutor(8) as pool:
        first.run("CREATE TABLE log (writer INT, turn INT)", "CREATE TABLE counters AS SELECT id, 0 AS n FROM range(-1, 8) r(id)")
        added = sum(pool.map(write, [first.server, second.server] * 4, range(8)))
        assert second.rows("FROM log WHERE writer >= 0 ORDER BY ALL") == [(writer, turn) for writer in range(8) for turn in range(rounds)]
        assert first.rows("SELECT n, (SELECT count(*) FROM log WHERE writer < 0) FROM counters WHERE id = -1") == [(added, added)]
        assert added >= rounds
        first.run("DROP TABLE log, counters")
        assert second.rows("SHOW TABLES") == []
