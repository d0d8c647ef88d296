"""ADBC's partitions, planned on one replica and read on another."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal

import adbc_driver_flightsql.dbapi as adbc
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from harness import chevron
from pyarrow import flight
from pyiceberg.catalog.sql import SqlCatalog

JOIN = """SELECT l_orderkey, l_linenumber, o_orderdate FROM lineitem JOIN orders ON l_orderkey = o_orderkey
          WHERE l_quantity < {} AND o_orderdate > {} AND l_shipmode <> {}"""


def split(connection, sql, parameters=None):
    connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.partitions": "5"})
    with connection.cursor() as cursor:
        return cursor.adbc_execute_partitions(sql, parameters)[0]


def read(connection, partition):
    with connection.cursor() as cursor:
        cursor.adbc_read_partition(partition)
        return cursor.fetchall()


class Replicas:
    """Plain Flight clients of both replicas, which plan on the first and read where an endpoint says."""

    def __init__(self, cluster):
        self.clients = [flight.connect(replica.uri) for replica in cluster.replicas]
        self.token = self.clients[0].authenticate_basic_token("alice", cluster.password)

    def plan(self, sql, **headers):
        headers = [
            (f"chevron-{name}".encode(), str(value).encode()) for name, value in {"replicas": 2, **headers}.items()
        ]
        info = self.clients[0].get_flight_info(
            flight.FlightDescriptor.for_command(sql), flight.FlightCallOptions(headers=[self.token, *headers])
        )
        return info, json.loads(info.app_metadata)

    def read(self, info):
        """Returns each row with its replica first."""
        rows = []
        for endpoint in info.endpoints:
            replica = json.loads(endpoint.app_metadata)["replica"]
            table = (
                self.clients[replica].do_get(endpoint.ticket, flight.FlightCallOptions(headers=[self.token])).read_all()
            )
            rows += [(replica, *row.values()) for row in table.to_pylist()]
        return rows


@pytest.fixture(scope="module")
def replicas(cluster):
    both = Replicas(cluster)
    yield both
    for client in both.clients:
        client.close()


def test_each_row_comes_exactly_once(cluster):
    with cluster.connect(0) as planner:
        partitions = split(planner, JOIN.format("?", "?", "?"), (Decimal("9.5"), date(1995, 1, 1), "AIR"))
    with cluster.connect(0) as first, cluster.connect(1) as second:
        shares = [sorted(read(first, partition)) for partition in partitions]
        assert shares == [sorted(read(second, partition)) for partition in partitions]
    assert len(shares) == 5 and all(shares)
    assert sorted(row for share in shares for row in share) == sorted(
        cluster.answer(JOIN.format(9.5, "'1995-01-01'", "'AIR'"))
    )


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_table_format_is_split_and_pinned(cluster, replicas, tmp_path, kind):
    folder, batches = cluster.lake / kind, [pa.table({"n": range(first, first + 2500)}) for first in (0, 2500, 5000)]
    if kind == "iceberg":
        catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db")
        catalog.create_namespace("test")
        table = catalog.create_table("test.numbers", batches[0].schema, location=folder.as_uri())

    def append(batch):
        if kind == "delta":
            write_deltalake(folder, batch, mode="append")
        else:
            table.append(batch)
            (folder / "metadata/version-hint.text").write_text(
                table.metadata_location.rpartition("/")[2].removesuffix(".metadata.json")
            )

    append(batches[0])
    append(batches[1])
    version = table.current_snapshot().snapshot_id if kind == "iceberg" else 1
    with cluster.connect(0) as planner, cluster.connect(1) as reader:
        latest, named = split(planner, f"FROM {kind}"), split(planner, f"FROM {kind} AT (VERSION => {version})")
        assert [len(read(reader, partition)) for partition in latest] == [1000] * 5
        snapshot = replicas.plan(f"FROM {kind}")[1]["snapshot"]
        if kind == "delta":
            DeltaTable(folder).create_checkpoint()
        append(batches[2])
        for partitions in latest, named:
            assert sorted(n for partition in partitions for (n,) in read(reader, partition)) == list(range(5000))
    for headers, count in ({"snapshot": snapshot}, 5000), ({}, 7500):
        info, _ = replicas.plan(f"SELECT count(*) FROM {kind}", partial="true", **headers)
        assert sum(n for _, n in replicas.read(info)) == count


def test_partial_aggregates_add_up(cluster, replicas):
    sql = "SELECT o_orderpriority, sum(l_extendedprice) FROM lineitem JOIN orders ON l_orderkey = o_orderkey GROUP BY 1"
    info, answer = replicas.plan(sql, partitions=8, partial="true")
    totals = Counter()
    for _, priority, total in replicas.read(info):
        totals[priority] += total
    assert totals == dict(cluster.answer(sql))
    assert answer["partial"] and len(info.endpoints) == 2 and info.total_records == 10


def test_a_row_has_one_replica_in_all_queries(replicas):
    keys = "SELECT l_orderkey, l_linenumber FROM lineitem"
    every = set(replicas.read(replicas.plan(keys)[0]))
    some = set(replicas.read(replicas.plan(keys + " WHERE l_shipmode = 'AIR'", partitions=7)[0]))
    assert some < every and {replica for replica, *_ in some} == {0, 1}


def test_statistics_describe_a_table(cluster, replicas):
    info, answer = replicas.plan("FROM orders", statistics="true")
    column = answer["columns"][info.schema.get_field_index("o_orderdate")]
    [(distinct, first, last)] = cluster.answer(
        "SELECT count(DISTINCT o_orderdate), min(o_orderdate), max(o_orderdate) FROM orders"
    )
    assert column == {
        "distinct": pytest.approx(distinct, rel=0.05),
        "nulls": 0,
        "min": str(first),
        "max": str(last),
        "bytes": 4,
    }
    assert info.total_records == 30000


def test_an_aggregate_is_one_partition_that_any_replica_reads(cluster):
    with cluster.connect(0) as planner:
        [partition] = split(planner, "SELECT count(*) FROM orders")
    with cluster.connect(1) as reader:
        assert read(reader, partition) == [(30000,)]


def test_the_allow_list_of_the_reading_replica_holds(cluster):
    with cluster.connect(0, "bob") as planner, cluster.connect(1, "bob") as reader:
        partition = split(planner, "SELECT l_orderkey FROM lineitem")[0]
        assert read(planner, partition)
        with pytest.raises(adbc.Error, match='there is no table "lineitem"'):
            read(reader, partition)


def test_a_ticket_is_for_its_user(cluster):
    with (
        cluster.connect(0) as alice,
        cluster.connect(0, "bob") as bob,
        pytest.raises(adbc.Error, match="not issued to this user"),
    ):
        read(bob, split(alice, "FROM orders")[0])


def test_a_token_works_on_every_replica(cluster):
    with flight.connect(cluster.replicas[0].uri) as client:
        _, token = client.authenticate_basic_token("alice", cluster.password)
    with adbc.connect(cluster.replicas[1].uri, {"adbc.flight.sql.authorization_header": token.decode()}) as connection:
        assert connection.execute("SELECT current_user").fetchall() == [("alice",)]


def test_a_short_key_is_refused(tmp_path):
    (tmp_path / "key").write_text("secret\n")
    refused = chevron("serve", tmp_path, "--listen", "127.0.0.1:0", "--signing-key-file", tmp_path / "key")
    assert refused.returncode == 1 and "--signing-key-file: a secret needs at least 32 bytes" in refused.stderr
