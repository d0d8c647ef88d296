"""Which replica does the work, what happens when one fails, snapshots, and credentials."""

import base64
import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
import tpch
from deltalake import write_deltalake
from doomed_replica import doomed
from harness import chevron, running, serving
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import functions as F
from spark_fixtures import execution, rows
from spark_sessions import over_chevron, over_files

OPTION = "adbc.flight.sql.client_option."
TIMEOUT = "adbc.flight.sql.rpc.timeout_seconds."


def ask(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def victim_of(cluster):
    return running("serve", cluster.lake, "--listen", "127.0.0.1:0", *cluster.flags, status=-signal.SIGKILL)


def test_a_partition_goes_to_the_same_replica_each_time(reader, cluster):
    """The replicas' histories tell them apart by the number of rows, since the two halves have different numbers."""
    for _ in range(3):
        sql = "SELECT l_orderkey AS affinity FROM lineitem WHERE l_orderkey % 1000 < l_orderkey // 10000"
        total = len(rows(reader(query=sql).load()))
    history = "SELECT rows FROM system.recent_queries WHERE contains(sql, 'AS ' || 'affinity')"
    with cluster.connect(0) as one, cluster.connect(1) as two:
        first, second = ([count for (count,) in ask(connection, history)] for connection in (one, two))
    assert first == [first[0]] * 3 and second == [total - first[0]] * 3 and first != second


def test_a_replica_is_killed_after_spark_has_some_of_its_rows(spark, reader, cluster, spark_log):
    def digest(frame):
        return rows(frame.agg(F.count("*"), F.sum(F.hash(*frame.columns))))

    with victim_of(cluster) as victim, doomed(victim, 7 << 20) as uri:
        answer = digest(reader(table="lineitem", url=f"{uri}, {cluster.replicas[1].uri}").load())
        assert victim.process.poll() == -signal.SIGKILL
    assert f"ChevronException: {uri}: " in spark_log.read_text()
    assert answer == digest(over_files(spark, cluster.lake, ["lineitem"]).table("lineitem"))


def test_a_replica_is_killed_while_it_aggregates(spark, login, cluster):
    sql = tpch.queries()["q10"]
    with victim_of(cluster) as victim, doomed(victim, 50_000) as uri:
        session = over_chevron(spark, login | {"url": f"{cluster.replicas[1].uri},{uri}", "replica_rows": 0})
        answer = rows(session.sql(sql))
        assert victim.process.poll() == -signal.SIGKILL
    assert answer == rows(over_files(spark, cluster.lake, tpch.TABLES).sql(sql))


@pytest.mark.parametrize("was_connected", [False, True])
def test_a_replica_hangs(reader, cluster, was_connected):
    with victim_of(cluster) as victim:
        options = {"url": f"{cluster.replicas[1].uri},{victim.uri}", TIMEOUT + "connect": 3}
        orders = reader(table="orders", **options).load()
        try:
            if was_connected:
                assert orders.count() == 30_000
            victim.process.send_signal(signal.SIGSTOP)
            assert orders.count() == 30_000
        finally:
            victim.process.kill()


def test_a_replica_comes_back_without_its_logins(reader, cluster):
    flags = cluster.flags[2:]  # no signing key
    with serving(cluster.lake, *flags) as server:
        nation = reader(table="nation", url=server.uri).load()
        assert nation.count() == 25
    with pytest.raises(Exception, match="no Chevron replica could answer"):
        nation.count()
    with running("serve", cluster.lake, "--listen", f"127.0.0.1:{server.port}", *flags):
        assert nation.count() == 25


def test_killing_a_task_cancels_its_query(spark, reader, cluster):
    endless = reader(
        query="SELECT max(hash(a.i + b.i)) AS endless FROM range(10000000) a(i), range(10000000) b(i)"
    ).load()

    def wait_for(table, state):
        sql = f"FROM system.{table} WHERE contains(sql, 'AS ' || 'endless') AND state = '{state}'"
        deadline = time.monotonic() + 120
        with cluster.connect(0) as one, cluster.connect(1) as two:
            while not (ask(one, sql) or ask(two, sql)):
                assert time.monotonic() < deadline
                time.sleep(0.05)

    with ThreadPoolExecutor() as threads:
        job = threads.submit(endless.collect)
        try:
            wait_for("running_queries", "running")
        finally:
            spark.sparkContext.cancelAllJobs()
        assert "cancelled" in str(job.exception())
    wait_for("recent_queries", "canceled")


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_query_reads_one_snapshot(reader, cluster, tmp_path, kind):
    name = f"commits_{kind}"
    batches = (pa.table({"id": range(start, start + 3000)}) for start in range(0, 10**6, 3000))
    if kind == "iceberg":
        catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri())
        catalog.create_namespace("n")
        table = catalog.create_table("n.t", pa.schema({"id": pa.int64()}), location=(cluster.lake / name).as_uri())

    def commit():
        if kind == "iceberg":
            table.overwrite(next(batches))
            current = Path(table.metadata_location).name.removesuffix(".metadata.json")
            (cluster.lake / name / "metadata/version-hint.text").write_text(current)
        else:
            write_deltalake(cluster.lake / name, next(batches), mode="overwrite")

    commit()
    before = reader(table=name).load()
    commit()
    after = reader(table=name).load()
    # The runtime filter has one of the scans planned again, after the third commit.
    joined = before.join(F.broadcast(after.where("id % 2 = 0")), "id").select(F.min("id"), F.count("*"))
    execution(joined).optimizedPlan()
    commit()
    assert rows(joined) == [(3000, 1500)]
    assert rows(before.select(F.min("id"))) == [(6000,)]


def test_time_travel(spark, login, cluster):
    for number in range(2):
        write_deltalake(cluster.lake / "travel", pa.table({"id": [number]}), mode="overwrite")
    sql = "SELECT * FROM travel VERSION AS OF 0, travel TIMESTAMP AS OF '2999-01-01', travel"
    assert rows(over_chevron(spark, login).sql(sql)) == [(0, 1, 1)]


def test_a_user_sees_only_their_tables(reader):
    with pytest.raises(Exception, match='"orders"'):
        reader(table="orders", user="bob").load()


def test_no_secret_shows_in_a_plan_or_the_log(spark, reader, cluster, spark_log):
    spark.sparkContext.setLogLevel("DEBUG")
    try:
        # A new header makes for a new login.
        frame = (
            reader(table="nation", **{"adbc.flight.sql.rpc.call_header.x-team": "finance"})
            .load()
            .where("n_nationkey = 1")
        )
        assert len(rows(frame)) == 1
    finally:
        spark.sparkContext.setLogLevel("WARN")
    plans = execution(frame)
    formatted = spark._jvm.PythonSQLUtils.explainString(plans, "formatted")
    shown = plans.toString() + formatted + plans.optimizedPlan().toJSON() + spark_log.read_text()
    basic = base64.b64encode(f"alice:{cluster.password}".encode()).decode()
    assert "n_nationkey" in formatted and not [
        secret for secret in (cluster.password, basic, "Bearer ") if secret in shown
    ]


def test_a_catalog_refuses_a_secret_that_spark_would_show(spark, login):
    session = over_chevron(spark, {"url": login["url"], "adbc.flight.sql.authorization_header": "Bearer x"})
    with pytest.raises(Exception, match="add that name to spark.redaction.regex"):
        session.sql("SHOW TABLES")


def test_tls_tokens_and_client_certificates(spark, cluster, tmp_path):
    def identity(name):
        certificate, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            f"/CN={name}",
        ]
        subprocess.run(
            [*command, "-addext", f"subjectAltName=DNS:{name}", "-out", certificate, "-keyout", key],
            check=True,
            capture_output=True,
        )
        return certificate, key

    (certificate, key), (carol, carols_key) = identity("localhost"), identity("carol")
    _, token, _, token_hash = chevron("new-token").stdout.split()
    (tmp_path / "users").write_text(
        json.dumps({"*": {"tables": ["nation"]}, "dave": {"tokens": [token_hash], "tables": ["region"]}})
    )
    flags = ["--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", carol, "--users", tmp_path / "users"]
    mutual = {OPTION + "mtls_cert_chain": carol.read_text(), OPTION + "mtls_private_key": carols_key.read_text()}
    trust = {OPTION + "tls_root_certs": certificate.read_text()}
    with serving(cluster.lake, *flags) as server:
        by_number = {"url": f"grpc+tls://127.0.0.1:{server.port}"}

        def count(table, options):
            return (
                spark.read.format("chevron")
                .options(**{"url": server.tls_uri} | mutual | options, table=table)
                .load()
                .count()
            )

        assert count("nation", trust) == 25
        assert count("region", trust | {"token": token}) == 5
        assert count("nation", by_number | {OPTION + "tls_skip_verify": "true"}) == 25
        assert count("nation", by_number | trust | {OPTION + "tls_override_hostname": "localhost"}) == 25
        with pytest.raises(Exception, match="certification path"):
            count("nation", {})
        with pytest.raises(Exception, match="subject alternative names"):
            count("nation", by_number | trust)
