"""Iceberg's SQL and Glue catalogs, with pyiceberg as the other engine."""

import logging
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest
from adbc_driver_manager import Error
from catalogs import ESCAPED_PASSWORD, PASSWORD, Glue, glue, mysql, postgres
from fault_proxy import Fault, proxy
from harness import Server, chevron
from lake_client import Client, connected, served
from lake_fixtures import events
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import CommitFailedException
from seaweed import Seaweed
from stores import Store
from test_iceberg import changes
from test_writing import assert_same, take_turns


@pytest.fixture(scope="module")
def postgres_url() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, postgres(Path(folder)) as url:
        yield url


@pytest.fixture(scope="module")
def mysql_url(request: pytest.FixtureRequest) -> Iterator[str]:
    if not (program := request.config.getoption("--mysqld")):
        pytest.skip("MySQL is slow to install; give --mysqld PROGRAM")
    with tempfile.TemporaryDirectory() as folder, mysql(Path(folder), program) as url:
        yield url


@pytest.fixture(scope="module")
def moto(s3: Seaweed) -> Iterator[Glue]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with glue() as server:
        yield server


@dataclass
class Shared:
    """A catalog that has the empty namespace db."""

    uri: str
    warehouse: str
    peer: Catalog

    def served(self) -> AbstractContextManager[Client]:
        return served("--writable", "--iceberg-catalog", self.uri, f"--iceberg-property=name={self.peer.name}", f"--iceberg-property=warehouse={self.warehouse}")


@pytest.fixture(params=["sqlite", "postgres", "mysql", "glue"])
def shared(request: pytest.FixtureRequest, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Shared]:
    kind, _, store_name = request.param.partition(" on ")
    name, warehouse, properties = uuid.uuid4().hex, tmp_path.as_uri(), {}
    if store_name:
        store: Store = request.getfixturevalue(store_name)
        warehouse, properties = f"{store.root.replace('az:', 'abfs:')}/{name}", store.for_pyiceberg()
    if kind == "glue":
        monkeypatch.setenv("AWS_ENDPOINT_URL_GLUE", endpoint := f"http://127.0.0.1:{request.getfixturevalue('moto').port}")
        uri, properties = "glue", properties | {"type": "glue", "glue.endpoint": endpoint}
    else:
        uri = f"sqlite:///{tmp_path}/catalog.db" if kind == "sqlite" else request.getfixturevalue(f"{kind}_url")
        properties |= {"type": "sql", "uri": uri}
    with load_catalog(name, warehouse=warehouse, **properties) as peer:
        peer.create_namespace("db")
        yield Shared(uri, warehouse, peer)
        if kind == "glue":
            peer.glue.delete_database(Name="db")


@pytest.mark.parametrize("shared", ["sqlite on gcs", "postgres on azure", "mysql", "glue on s3"], indirect=True)
def test_reading_and_writing(shared: Shared) -> None:
    table = shared.peer.create_table("db.first", events(0, 1).schema)
    with shared.served() as client:
        for change in changes(table):
            change()
            assert_same(client.table("SELECT id, kind FROM Db.First"), table.scan(selected_fields=("id", "kind")).to_arrow())
        client.check(f"db.first AT (VERSION => {table.history()[0].snapshot_id})", events(0, 100))
        with pytest.raises(Error, match='did you mean "db.first"'):
            client.table("FROM db.firs")
        with pytest.raises(Error, match='no schema "absent"'):
            client.run("CREATE TABLE absent.t (i INT)")
        take_turns(client, shared.peer)
        if shared.uri == "glue":
            with pytest.raises(Error, match="cannot be renamed"):
                client.run("ALTER TABLE db.t RENAME TO u")
        else:
            client.run("ALTER TABLE db.t RENAME TO u", "INSERT INTO db.u VALUES ('renamed')", "ALTER TABLE db.u RENAME TO t")
            assert shared.peer.load_table("db.t").scan().count() == 2
        client.run("DROP TABLE db.t")
        assert shared.peer.list_tables("db") == [("db", "first")]


def test_no_commit_is_lost(shared: Shared) -> None:
    rounds = 5

    def write(server: Server, writer: int) -> None:
        with connected(server) as client:
            for turn in range(rounds):
                client.run(f"INSERT INTO db.log VALUES ({writer}, {turn})")

    def write_as_peer(writer: int) -> None:
        turn = 0
        while turn < rounds:
            with suppress(CommitFailedException):
                shared.peer.load_table("db.log").append(pa.table({"writer": [writer], "turn": [turn]}))
                turn += 1

    def create(client: Client) -> bool:
        try:
            client.run("CREATE TABLE db.log (writer BIGINT, turn BIGINT)")
        except Error as error:
            assert "ALREADY_EXISTS" in str(error)
            return False
        return True

    with shared.served() as first, shared.served() as second, ThreadPoolExecutor(5) as pool:
        assert sorted(pool.map(create, [first, second])) == [False, True]
        peer = pool.submit(write_as_peer, 4)
        list(pool.map(write, [first.server, second.server] * 2, range(4)))
        peer.result()
        assert first.rows("FROM db.log ORDER BY ALL") == [(writer, turn) for writer in range(5) for turn in range(rounds)]
        assert_same(shared.peer.load_table("db.log").scan().to_arrow(), second.table("FROM db.log"))


@pytest.mark.parametrize("shared", ["glue"], indirect=True)
def test_a_commit_whose_answer_is_lost_counts_once(shared: Shared, moto: Glue) -> None:
    with proxy(moto) as flaky, shared.served() as client:
        flaky.inject(Fault.LOSE_REPLY, "AWSGlue.CreateTable")
        client.run("CREATE TABLE db.t AS SELECT 0::BIGINT AS i")
        for i, fault in enumerate([Fault.LOSE_REPLY, Fault.DROP, Fault.THROTTLE, Fault.CUT], 1):
            flaky.inject(fault, "AWSGlue.UpdateTable")
            client.run(f"INSERT INTO db.t VALUES ({i})")
            assert flaky.injected == 1

        # Another writer commits before the server can look, on top of its commit or in place of it.
        for i, fault in [(5, Fault.LOSE_REPLY), (7, Fault.DROP)]:
            steps = ["break", "overtake"]

            def choose(line: str, request: bytes, i: int = i, fault: Fault = fault, steps: list[str] = steps) -> Fault | None:
                if len(steps) == 2 and b"AWSGlue.UpdateTable" in request:
                    steps.pop(0)
                    return fault
                if steps == ["overtake"]:
                    steps.pop()
                    shared.peer.load_table("db.t").append(pa.table({"i": [i + 1]}))
                return None

            flaky.choose = choose
            client.run(f"INSERT INTO db.t VALUES ({i})")
        assert client.rows("FROM db.t ORDER BY i") == [(i,) for i in range(9)]

        flaky.inject(Fault.DROP, "AWSGlue.UpdateTable", always=True)
        with pytest.raises(Error, match="may or may not have been committed"):
            client.run("INSERT INTO db.t VALUES (9)")


@pytest.mark.parametrize("shared", ["glue"], indirect=True)
def test_what_glue_is_told(shared: Shared) -> None:
    api = shared.peer.glue
    api.create_table(DatabaseName="db", TableInput={"Name": "hive", "TableType": "EXTERNAL_TABLE"})
    with shared.served() as client:
        client.run("CREATE TABLE db.Mixed (a BIGINT, b STRUCT(c DECIMAL(9, 2)[], d MAP(TEXT, TIMESTAMPTZ)))")
        made = api.get_table(DatabaseName="db", Name="mixed")["Table"]
        made["StorageDescriptor"]["Columns"][0]["Comment"] = "from the console"
        edited = {"Name": "mixed", "Owner": "someone", "Parameters": made["Parameters"] | {"team": "sales"}}
        api.update_table(DatabaseName="db", TableInput=edited | {field: made[field] for field in ("TableType", "StorageDescriptor")})
        client.run("BEGIN", "ALTER TABLE db.MIXED ADD COLUMN e UUID", "INSERT INTO db.Mixed (a) VALUES (1)", "COMMIT")
        now = api.get_table(DatabaseName="db", Name="mixed")["Table"]
        assert (now["Owner"], now["Parameters"]["team"]) == ("someone", "sales")
        assert now["Parameters"]["previous_metadata_location"] == made["Parameters"]["metadata_location"]
        assert [(column["Name"], column["Type"], column.get("Comment")) for column in now["StorageDescriptor"]["Columns"]] == [
            ("a", "bigint", "from the console"),
            ("b", "struct<c:array<decimal(9,2)>,d:map<string,timestamp>>", None),
            ("e", "string", None),
        ]
        assert client.rows("SELECT table_name FROM information_schema.tables") == [("mixed",)]
        with pytest.raises(Error, match="not an Iceberg table"):
            client.table("FROM db.hive")


@pytest.mark.parametrize("shared", ["postgres", "mysql"], indirect=True)
def test_the_password_is_not_shown(shared: Shared) -> None:
    refused = chevron("sql", "--iceberg-catalog", shared.uri.replace(ESCAPED_PASSWORD, "wrong-secret"), "SELECT 1").stderr
    assert "refuses the server" in refused and "wrong-secret" not in refused
    apart = ("--iceberg-catalog", shared.uri.replace(f":{ESCAPED_PASSWORD}", ""), f"--iceberg-property=name={shared.peer.name}")
    assert chevron("sql", *apart, f"--iceberg-property=password={PASSWORD}", "SELECT 1").returncode == 0
    with shared.served() as client:
        client.run("CREATE TABLE db.t AS SELECT 1 AS i")
        shown = [client.rows(f"FROM system.{name}") for (name,) in client.rows("SHOW TABLES FROM system")]
        assert shown
        assert not any(secret in f"{shown}{client.server.log.read_text()}" for secret in (PASSWORD, ESCAPED_PASSWORD))
