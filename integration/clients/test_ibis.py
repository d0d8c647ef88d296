"""The Ibis backend: connecting, the catalog, local data, results, writing and the server's files."""

import datetime
import functools
import gc
import json
import operator
import uuid
from contextlib import contextmanager
from decimal import Decimal

import adbc_driver_flightsql.dbapi as adbc
import ibis
import ibis.expr.datatypes as dt
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from harness import HOST, serving
from ibis import _
from ibis.common import exceptions as errors

pytestmark = [pytest.mark.usefixtures("python_client"), pytest.mark.filterwarnings("ignore:.*future.infer_string")]

TABLES = ["customers", "kinds", "orders", "salaries"]
AWKWARD = "it's \"a\"; DROP TABLE t -- \\ ? {x} %s"


@pytest.fixture
def con(server):
    """On a server that is read-only."""
    with connected(server.uri) as opened:
        yield opened


@pytest.fixture(scope="module")
def writable(tmp_path_factory):
    lake = tmp_path_factory.mktemp("writable")
    (lake / "files").mkdir()
    for number in 1, 2:
        pq.write_table(pa.table({"n": [number]}), lake / f"files/{number}.parquet")
    (lake / "it's.csv").write_text("code|day\n007|2024-01-31\n")
    (lake / "events.jsonl").write_text('{"n": 1, "tags": ["a"]}\n')
    write_delta(lake / "delta")
    with serving(lake, "--writable") as started:
        yield started


def write_delta(folder):
    """A table with one row, beside a file that its log does not list."""
    (folder / "_delta_log").mkdir(parents=True)
    for name in "listed", "stray":
        pq.write_table(pa.table({"name": [name]}), folder / f"{name}.parquet")
    columns = {"type": "struct", "fields": [{"name": "name", "type": "string", "nullable": True, "metadata": {}}]}
    table = {"id": "1", "format": {"provider": "parquet"}, "schemaString": json.dumps(columns), "partitionColumns": []}
    file = {"path": "listed.parquet", "size": (folder / "listed.parquet").stat().st_size, "partitionValues": {}}
    actions = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": table}, {"add": file}
    (folder / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


@pytest.fixture
def writer(writable):
    """In an empty schema of its own."""
    schema = f"s{uuid.uuid4().hex}"
    with connected(writable.uri) as opened:
        opened.create_database(schema)
    with connected(writable.uri, database=schema) as opened:
        yield opened


@contextmanager
def connected(url, **options):
    backend = ibis.chevron.connect(url, **options)
    try:
        yield backend
    finally:
        backend.disconnect()


def rows(table):
    return sorted((tuple(row.values()) for row in table.to_pyarrow().to_pylist()), key=repr)


def scalar(con, sql):
    with con.raw_sql(sql) as cursor:
        return cursor.fetchone()[0]


def test_the_catalog(con):
    assert con.list_tables() == list(con.tables) == con.list_tables(database="chevron.main") == TABLES
    assert con.list_tables(like="^[ck]") == ["customers", "kinds"]
    assert (con.current_catalog, con.current_database) == ("chevron", "main")
    assert "chevron" in con.list_catalogs() and "main" in con.list_databases(catalog="chevron")
    assert con.list_databases(catalog=AWKWARD) == []
    assert con.version and "duckdb" not in con.version
    assert con.tables.orders.count().execute() == con.table("ORDERS", database=("chevron", "main")).count().execute()
    with pytest.raises(errors.TableNotFound, match='did you mean "orders"'):
        con.table("order")


def test_a_schema_is_that_of_duckdb(con, duck):
    assert con.table("kinds").schema() == ibis.duckdb.from_connection(duck.cursor()).table("kinds").schema()
    nested = con.sql("""SELECT {'select': 1, 'a "b': [{'from': '1'::JSON}]} AS s""").s.type()
    assert nested == dt.Struct({"select": "int32", 'a "b': dt.Array(dt.Struct({"from": "json"}))})


def test_arrays_enums_and_variants(con):
    table = con.sql("""SELECT [1, 2]::FLOAT[2] AS a, 'b'::ENUM('a', 'b') AS e, {'n': 1}::VARIANT AS v""")
    assert table.schema() == ibis.schema({"a": "array<float32, 2>", "e": "string", "v": "json"})
    want = {"a": [1.0, 2.0], "e": "b", "v": '{"n":1}'}
    assert table.to_pyarrow().to_pylist() == table.to_polars().to_dicts() == [want]
    assert table.to_pandas().to_dict("records") == [want | {"v": {"n": 1}}]
    assert rows(table.select(_.a.map(lambda x: x * 2), _.e.upper(), _.v["n"].int)) == [([2.0, 4.0], "B", 1)]
    assert rows(con.create_table("copy", table.to_pyarrow(), schema=table.schema(), temp=True)) == rows(table)


def test_logins(secured, keys):
    with connected(secured.tls_uri, user="alice", password=keys.password, tls_ca=keys.ca_file) as alice:
        assert alice.list_tables() == TABLES
        assert keys.password not in repr(alice) + alice.db_identity + repr(alice.table("orders"))
    with connected(secured.tls_uri, token=keys.bob_token, tls_ca=keys.ca_file) as bob:
        assert bob.execute(ibis.memtable({"n": [1, 2]}).n.sum()) == 3
        with pytest.raises(errors.TableNotFound):
            bob.table("salaries")
    password = keys.password.replace(":", "%3A")
    by_url = ibis.connect(f"chevron://bob:{password}@{HOST}:{secured.port}/main?tls_ca={keys.ca_file}")
    assert scalar(by_url, "SELECT current_user") == "bob"
    by_url.disconnect()


def test_a_client_certificate(lake, keys, tmp_path):
    identity = tmp_path / "alice.pem"
    keys.authority.issue_cert("alice", common_name="alice").private_key_and_cert_chain_pem.write_to_path(identity)
    files = {"tls_ca": keys.ca_file, "client_cert": identity, "client_key": identity}
    with serving(lake, *keys.flags, "--tls-client-ca", keys.ca_file) as tls, connected(tls.tls_uri, **files) as con:
        assert scalar(con, "SELECT current_user") == "alice"


def test_connect_reports_what_the_server_refuses(secured, server, keys):
    with pytest.raises(adbc.ProgrammingError, match="UNAUTHENTICATED"):
        ibis.chevron.connect(secured.tls_uri, token="wrong", tls_ca=keys.ca_file)
    with pytest.raises(adbc.Error, match="certificate"):
        ibis.chevron.connect(secured.tls_uri, token=keys.bob_token)
    with pytest.raises(adbc.ProgrammingError, match="nowhere"):
        ibis.connect(f"chevron://127.0.0.1:{server.port}/nowhere")


@pytest.mark.parametrize(
    ("url", "uri"),
    [
        ("chevron://localhost", "grpc://localhost:32010"),
        ("chevron://[::1]:7", "grpc://[::1]:7"),
        ("chevron://localhost?tls=True", "grpc+tls://localhost:32010"),
        ("chevron://lake.example:7", "grpc+tls://lake.example:7"),
        ("chevron://lake.example:7?tls=false", "grpc://lake.example:7"),
        ("grpc://me:secret@lake.example:7/sales", "grpc://lake.example:7"),
    ],
)
def test_tls_is_the_default_beyond_loopback(url, uri):
    from ibis_chevron.address import Address

    assert Address.parse(url).uri == uri


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("localhost:1", "must be grpc://"),
        ("chevron://me:secret/1@localhost", "percent-encode"),
        ("chevron://localhost?pasword=secret", "unknown parameter"),
        ("chevron://localhost?tls=no", "true or false"),
        ("grpc://localhost?tls=true", "contradicts"),
        ("grpc://localhost?tls_ca=ca.pem", "need TLS"),
        ("chevron://localhost?client_cert=me.pem", "both client_cert and client_key"),
        ("chevron://localhost?password=secret", "needs a user"),
        ("chevron://me@localhost?token=secret", "either a user"),
    ],
)
def test_a_bad_url(url, words):
    with pytest.raises(ValueError, match=words) as raised:
        ibis.chevron.connect(url)
    assert "secret" not in str(raised.value)


def test_an_existing_connection(connection, cursor):
    cursor.execute("CREATE TEMP TABLE mine AS SELECT 1 AS n")
    assert rows(ibis.chevron.from_connection(connection).table("mine")) == [(1,)]


def test_two_connections_are_not_mixed(con, server):
    with connected(server.uri) as other:
        first, second = (own.create_table("t", {"n": [n]}, temp=True) for n, own in enumerate([con, other]))
        assert (rows(first), rows(second)) == ([(0,)], [(1,)])
        with pytest.raises(errors.IbisError, match="Multiple backends"):
            first.union(second).execute()


def test_sql(con):
    first = con.sql("SELECT id, substr(name, 1, 4) FROM customers WHERE id < 2; -- two rows")
    assert rows(first.select(first.columns[1]).distinct()) == [("Cust",)]
    assert rows(con.sql("SELECT TOP 1 id FROM customers ORDER BY id DESC", dialect="tsql")) == [(29,)]
    assert con.sql("(SELECT NULL AS a, {'NULL': []} AS b)").to_pyarrow().to_pylist() == [{"a": None, "b": {"NULL": []}}]
    local = con.table("customers").join(ibis.memtable({"id": [3]}), "id")
    assert rows(local.alias("picked").sql("SELECT name FROM picked")) == [("Customer 3",)]
    with pytest.raises(errors.IbisInputError, match="single SELECT"):
        con.sql("SELECT 1; CREATE TEMP TABLE made AS SELECT 1")
    assert con.list_tables(like="made") == []
    with con.raw_sql("SELECT ? || '!'", [AWKWARD]) as cursor:
        assert cursor.fetchall() == [(AWKWARD + "!",)]


def test_params_and_limits(con, monkeypatch):
    text, day = ibis.param("string"), ibis.param("date")
    query = con.table("orders").filter(_.day == day).order_by("id").select("id", text=text)
    params = {text: AWKWARD, day: datetime.date(2024, 1, 2)}
    want = {"id": [1, 401], "text": [AWKWARD] * 2}
    assert query.to_pandas(params=params, limit=2).to_dict("list") == want
    assert query.to_pyarrow(params=params, limit=2).to_pydict() == want
    assert query.to_polars(params=params, limit=2).to_dict(as_series=False) == want
    assert query.to_pyarrow_batches(params=params, limit=2).read_all().to_pydict() == want
    monkeypatch.setattr(ibis.options, "interactive", True)
    assert "Customer 9" in repr(con.table("customers"))


def test_every_type_in_every_form(con):
    kinds = con.table("kinds").drop("span").order_by("flag")
    arrow, frame, polars = kinds.to_pyarrow(), kinds.to_pandas(), kinds.to_polars()
    assert arrow.schema == kinds.schema().to_pyarrow() and arrow == kinds.to_pyarrow_batches().read_all()
    assert polars.drop("map").rows() == [tuple(row.values()) for row in arrow.drop_columns("map").to_pylist()]
    assert frame.iloc[1].isna().all()
    # As floats, which Ibis's DuckDB backend gives for integers with NULLs, these two would be other numbers.
    assert (frame.big[0], frame.ubig[0]) == (-9007199254740993, 2**64 - 1)
    assert (frame.wide[0], frame["map"][0]) == (Decimal("12345678901234567890.123"), {"k": 1})
    assert frame.uuid[0] == uuid.UUID(arrow["uuid"][0].as_py())
    assert (kinds.text.to_polars().to_list(), kinds.int.sum().to_polars()) == (["héllo 世界", None], -32)


def test_results_get_the_types_that_ibis_declares(con):
    order = con.table("orders").filter(_.id.isin([63, 64])).order_by("id")
    table = order.select(
        minutes=_.placed - ibis.timestamp("2024-01-02"),
        days=_.day.nullif(datetime.date(2024, 3, 5)) - ibis.date("2024-01-01"),
        square=_.total * _.total,
        seconds=(_.placed + ibis.interval(milliseconds=750)).epoch_seconds(),
        nothing=ibis.null(),
    )
    first = {
        "minutes": datetime.timedelta(days=-1, minutes=63),
        "days": datetime.timedelta(days=63),
        "square": Decimal("6201.56"),
        "seconds": 1704070980,
        "nothing": None,
    }
    assert table.to_pandas().iloc[0].to_dict() == table.to_polars().row(0, named=True) == first
    assert table.to_pyarrow().to_pylist()[0] == first | {"days": (0, 63, 0)}
    assert table.days.to_pyarrow().to_pylist()[1] is table.days.to_polars()[1] is None
    nested = table.select(inner=ibis.map(["k"], ibis.array([ibis.struct({"waits": ibis.array([_.minutes])})])))
    assert nested.inner.to_pyarrow()[0].as_py() == [("k", {"waits": [first["minutes"]]})]


def test_a_value_that_does_not_fit_is_an_error(con):
    span = con.table("kinds").filter(_.flag).select("span")
    assert span.to_pandas().span[0].months == 1
    with pytest.raises(errors.IbisTypeError, match="'span'.*no fixed length.*cast it"):
        span.to_pyarrow()
    large = con.sql("SELECT 99999999.99::DECIMAL(10, 2) AS n").select(twice=_.n + _.n)
    assert large.to_pandas().twice[0] == Decimal("199999999.98")
    with pytest.raises(errors.IbisTypeError, match="'twice'"):
        large.to_pyarrow()


def test_streams(con, tmp_path):
    numbers = con.sql("FROM range(250000) t(n)")
    batches = list(numbers.to_pyarrow_batches(chunk_size=1000))
    assert max(batch.num_rows for batch in batches) == 1000
    assert pa.Table.from_batches(batches)["n"].to_pylist() == list(range(250000))
    chunks = list(numbers.n.to_pandas_batches(chunk_size=100000))
    assert [(chunk.iloc[0], len(chunk)) for chunk in chunks] == [(0, 100000), (100000, 100000), (200000, 50000)]
    numbers.to_parquet(tmp_path / "n.parquet")
    written = pq.read_metadata(tmp_path / "n.parquet")
    assert (written.num_rows, written.num_row_groups) == (250000, 1)
    numbers.limit(2).to_csv(tmp_path / "n.csv")
    assert (tmp_path / "n.csv").read_text() == '"n"\n0\n1\n'


def test_a_stream_runs_beside_other_queries_until_it_is_dropped(con):
    endless = con.sql("FROM range(1000000000000) t(n)").cross_join(ibis.memtable({"m": [7]})).to_pyarrow_batches()
    gc.collect()
    assert len(con.list_tables(like="memtable")) == 1
    assert {endless.read_next_batch()["m"][0].as_py() for _ in range(50)} == {7}
    running = "SELECT count(*) FROM system.sessions WHERE is_current AND active_queries > 1"
    assert scalar(con, running) == 1
    del endless
    gc.collect()
    assert any(scalar(con, running) == 0 for _ in range(1000))
    assert con.list_tables(like="memtable") == []


def test_an_error_late_in_a_stream_is_raised(con):
    failing = con.sql("SELECT if(n < 900000, n, error('too far')) AS n FROM range(1000000) t(n)")
    with pytest.raises((adbc.Error, pa.ArrowException, OSError), match="too far"):
        failing.to_pyarrow_batches().read_all()


PICKS = {"id": [2, 1], "reason": ["new", None]}
LOCAL = {
    "dict": lambda: ibis.memtable(PICKS),
    "pandas": lambda: ibis.memtable(pd.DataFrame(PICKS, index=[8, 9]).astype({"reason": "category"})),
    "polars": lambda: ibis.memtable(pl.DataFrame(PICKS).lazy()),
    "pyarrow": lambda: ibis.memtable(pa.table(PICKS)),
    "dataset": lambda: ibis.memtable(ds.dataset(pa.table(PICKS))),
    "other names": lambda: ibis.memtable(pa.table(PICKS).rename_columns(["a", "b"]), columns=list(PICKS)),
    "other types": lambda: ibis.memtable(pa.table(PICKS), schema={"reason": "string", "id": "int8"}),
}


@pytest.mark.parametrize("kind", LOCAL)
def test_a_memtable_joins_the_lake(con, kind):
    joined = con.table("customers").join(LOCAL[kind](), "id").select("name", "reason")
    assert rows(joined) == [("Customer 1", None), ("Customer 2", "new")]


def test_a_memtable_of_every_type(con):
    kinds = con.table("kinds").drop("span").order_by("flag")
    arrow = kinds.to_pyarrow()
    assert con.to_pyarrow(ibis.memtable(arrow)) == arrow
    assert con.to_pyarrow(ibis.memtable(arrow.slice(0, 0))) == arrow.slice(0, 0)
    assert con.create_table("typed", arrow, schema=kinds.schema(), temp=True).schema() == kinds.schema()
    objects = kinds.select("price", "uuid")
    assert con.to_pyarrow(ibis.memtable(objects.to_pandas(), schema=objects.schema())) == objects.to_pyarrow()
    waits = pd.DataFrame({"wait": pd.to_timedelta(["1 day 00:00:00.5", None])})
    assert con.execute(ibis.memtable(waits)).equals(waits)


def test_a_memtable_larger_than_a_message(con):
    texts = [str(n) * 100 for n in range(70000)] + ["x" * 20_000_000]
    large = pa.table({"text": texts, "list": [[{"n": n}] * (n % 3) for n in range(len(texts))]})
    assert con.to_pyarrow(ibis.memtable(large)) == large


def test_a_memtable_is_uploaded_once_and_dropped_with_its_expression(con):
    local = ibis.memtable({"n": [1, 2]})
    assert con.execute(local.n.sum()) == 3
    con.raw_sql(f"DELETE FROM {local.get_name()} WHERE n = 1").close()
    assert con.execute(local.n.sum()) == 2
    view = con.create_view("kept", local, temp=True)
    del local
    gc.collect()
    assert rows(view) == [(2,)]
    con.drop_view("kept")
    gc.collect()
    assert con.list_tables() == TABLES


def test_cache(con):
    with con.table("customers").mutate(draw=ibis.random(), key=ibis.uuid()).cache() as cached:
        assert rows(cached) == rows(cached) and cached.draw.nunique().execute() == 30
    assert con.list_tables() == TABLES


def test_a_lost_session_is_reported_once_and_set_up_again(writer, writable):
    writer.create_table("t", {"n": [1, 2]})
    query = writer.table("t").semi_join(ibis.memtable({"n": [2]}), "n")
    assert rows(query) == [(2,)]
    session = scalar(writer, "SELECT session_id FROM system.sessions WHERE is_current")
    with connected(writable.uri) as other:
        other.raw_sql(f"CALL end_session({session})").close()
    with pytest.raises(adbc.ProgrammingError, match="are gone"):
        writer.table("t")
    assert rows(query) == [(2,)]


# Ibis's own compiler gets all of these wrong but the last, so they cannot be compared with its DuckDB backend.
@pytest.mark.parametrize(
    ("value", "want"),
    [
        (~(_.n + 1), -4),
        (~(~_.n), 2),
        ((_.yes | _.no).isin([False]), False),
        ((_.yes | _.no).identical_to(False), False),
        (_.no == _.n.between(5, 6), True),
        (_.yes ^ _.yes ^ _.yes, True),
        (_.n.nullif(2).collect(where=_.no | _.yes), None),
        (_.n * Decimal("0.00004") > 0, True),
        (lambda t: functools.reduce(operator.or_, (t.n == n for n in range(600))), True),
    ],
)
def test_operands_keep_their_meaning(con, value, want):
    assert rows(con.sql("SELECT 2 AS n, true AS yes, false AS no").select(value=value)) == [(want,)]


def test_arithmetic_on_times(con):
    kinds = con.table("kinds").filter(_.flag)
    table = kinds.select(hour=_.clock.truncate("h"), since=_.clock - ibis.time("14:00:00.5"))
    assert rows(table) == [(datetime.time(13), -datetime.timedelta(minutes=45, seconds=45))]


def test_a_json_key_is_not_a_path(con):
    keys = ["a.b", "$", "*", "/a", "0", "[0]", AWKWARD]
    document = ibis.literal(json.dumps({"a": {"b": -1}} | {key: n for n, key in enumerate(keys)})).cast("json")
    assert con.execute(ibis.array([document[key].int for key in keys])) == list(range(len(keys)))


def test_samples_and_slices_apply_once(con):
    customers = con.table("customers")
    assert customers.sample(0.0).union(customers).count().execute() == 30
    assert customers.order_by("id")[10:][1:3].id.to_pyarrow().to_pylist() == [11, 12]


def test_what_cannot_work_is_refused_by_name(con):
    @ibis.udf.scalar.python
    def double(n: int) -> int:
        return 2 * n

    orders = con.table("orders")
    with pytest.raises(errors.UnsupportedOperationError, match="python UDF 'double'.*macro"):
        double(orders.id).execute()
    con.raw_sql("CREATE TEMP MACRO twice(n) AS 2 * n").close()
    assert ibis.udf.scalar.builtin(double.__wrapped__, name="twice")(orders.id).max().execute() == 1998
    with pytest.raises(errors.OperationNotDefinedError, match="GeoPoint"):
        orders.id.point(1).execute()
    with pytest.raises(errors.OperationNotDefinedError, match="RowID"):
        orders.rowid().execute()
    with pytest.raises(errors.UnsupportedBackendType, match="inet"):
        orders.note.cast("inet").execute()
    with pytest.raises(errors.UnsupportedOperationError, match="'ID' differs from another only in letter case"):
        orders.mutate(ID=-_.id).limit(1).ID.execute()
    assert con.has_operation(ibis.expr.operations.Hash) and not con.has_operation(ibis.expr.operations.GeoArea)
    with pytest.raises(adbc.ProgrammingError, match="--writable"):
        con.create_table("copy", orders)


@pytest.mark.parametrize("temp", [False, True])
def test_the_life_of_a_table(writer, temp):
    table = writer.create_table("t", pd.DataFrame({"n": [1], "s": ["a"]}), temp=temp)
    with pytest.raises(adbc.Error, match="exists"):
        writer.create_table("t", schema={"n": "int"}, temp=temp)
    writer.insert("t", pl.DataFrame({"S": ["b"], "n": [2]}))
    writer.insert("t", [(3, "c")])
    writer.insert("t", table.filter(_.n == 3).select(n=_.n + 1))
    writer.insert("t", [])
    assert rows(table) == [(1, "a"), (2, "b"), (3, "c"), (4, None)]
    writer.upsert("t", {"n": [4, 5], "s": ["d", "e"]}, on="n")
    writer.upsert("t", {"n": [5, 6], "s": ["e", "f"]}, on=["n", "s"])
    writer.insert("t", table.filter(_.n > 3), overwrite=True)
    assert rows(table) == [(4, "d"), (5, "e"), (6, "f")]
    assert rows(writer.create_table("t", table.select(m=_.n.max()).distinct(), temp=temp, overwrite=True)) == [(6,)]
    writer.rename_table("t", "u")
    writer.truncate_table("u")
    assert writer.list_tables() == ["u"] and rows(writer.table("u")) == []
    writer.drop_table("u")
    writer.drop_table("u", force=True)
    assert writer.list_tables() == []


@pytest.mark.parametrize("temp", [False, True])
@pytest.mark.parametrize("number", ["int16", "!int16"])
def test_a_write_that_fails_loses_nothing(writer, temp, number):
    schema = ibis.schema({"n": number, "s": "string"})
    table = writer.create_table("t", [(1, "1"), (2, "two")], schema=schema, temp=temp)
    assert table.schema() == schema
    failing = table.mutate(n=_.s.cast("int16"))
    with pytest.raises(adbc.Error, match="two"):
        writer.create_table("t", failing, schema=schema, temp=temp, overwrite=True)
    with pytest.raises(adbc.Error, match="two"):
        writer.insert("t", failing, overwrite=True)
    for misnamed in {"s": ["3"], "m": [3]}, {"m": [3]}:
        with pytest.raises(errors.IbisInputError, match="neither by name nor by position"):
            writer.insert("t", misnamed)
    assert rows(table) == [(1, "1"), (2, "two")]
    replaced = writer.create_table("t", table.filter(_.n > 1), temp=temp, overwrite=True)
    assert (replaced.schema(), rows(replaced), writer.list_tables()) == (schema, [(2, "two")], ["t"])


def test_a_write_stays_in_the_transaction_of_the_user(writer):
    writer.raw_sql("BEGIN").close()
    writer.create_table("t", {"n": [1]})
    with pytest.raises(adbc.Error, match="NULL"):
        writer.create_table("t", {"n": [None]}, schema={"n": "!int"}, overwrite=True)
    local = ibis.memtable({"n": [2]})
    assert rows(writer.create_table("u", local.union(writer.table("t")), schema={"n": "!int"})) == [(1,), (2,)]
    writer.raw_sql("ROLLBACK").close()
    assert writer.list_tables() == []
    with pytest.raises(adbc.ProgrammingError, match="memtable"):
        writer.execute(local)
    assert writer.execute(local.n.sum()) == 2


def test_bad_arguments_of_a_write(writer):
    with pytest.raises(ValueError, match="obj, schema or both"):
        writer.create_table("t")
    with pytest.raises(errors.IbisTypeError, match="'n', 'list'.*give a schema"):
        writer.create_table("t", {"n": [None], "list": [[]]})
    with pytest.raises(errors.UnsupportedArgumentError, match="leave out database"):
        writer.create_table("t", {"n": [1]}, database="main", temp=True)
    assert rows(writer.create_table("t", {"n": [None]}, schema={"n": "date", "m": "int"})) == [(None, None)]
    with pytest.raises(errors.IbisInputError, match="on must name"):
        writer.upsert("t", {"m": [1]}, on="n")


def test_others_see_tables_and_views(writer, writable):
    table = writer.create_table("t", {"n": [1, 2]})
    writer.create_view("v", table)
    writer.create_view("v", table.filter(_.n > 1), overwrite=True)
    writer.create_table("t", {"n": [9]}, temp=True)
    assert rows(table) == [(1,), (2,)]
    with pytest.raises(adbc.ProgrammingError, match="temporary"):
        writer.create_view("w", ibis.memtable({"n": [1]}))
    schema = writer.current_database
    with connected(writable.uri) as other:
        assert other.list_tables(database=schema) == ["t", "v"] and rows(other.table("v", database=schema)) == [(2,)]
        other.create_database(schema, force=True)
        with pytest.raises(adbc.Error, match="CASCADE"):
            other.drop_database(schema, force=True)
        other.drop_view("v", database=schema)
        other.drop_table("t", database=("chevron", schema))
        other.drop_database(schema)
        assert schema not in other.list_databases()


@pytest.mark.parametrize("number", ["int64", "!int64"])
def test_names_and_values_stay_text(writer, number):
    schema = ibis.schema({AWKWARD: number, "select": dt.Struct({AWKWARD: "string"})})
    data = pa.table({AWKWARD: [1], "select": [{AWKWARD: AWKWARD}]})
    table = writer.create_table(AWKWARD, data, schema=schema, temp=True)
    writer.insert(AWKWARD, data, overwrite=True)
    writer.upsert(AWKWARD, data, on=AWKWARD)
    view = writer.create_view(AWKWARD + "2", table.filter(_["select"][AWKWARD] == AWKWARD), temp=True)
    assert table.schema() == schema and view.to_pyarrow().to_pylist() == data.to_pylist()
    writer.drop_view(AWKWARD + "2")
    writer.rename_table(AWKWARD, AWKWARD + "3")
    writer.truncate_table(AWKWARD + "3")
    assert writer.list_tables() == [AWKWARD + "3"]
    writer.drop_table(AWKWARD + "3")
    name = f"o'clock; {number} --"
    writer.create_database(name)
    assert rows(writer.create_table(name, {"n": [1]}, database=name)) == [(1,)]
    assert writer.list_tables(database=name) == [name]


def test_the_files_of_the_server(writable, tmp_path):
    with connected(writable.uri) as con:
        assert rows(con.read_parquet("files/*.parquet")) == [(1,), (2,)]
        assert rows(con.read_parquet(["files/2.parquet"], table_name="some", union_by_name=True)) == [(2,)]
        assert rows(con.table("some")) == [(2,)]
        typed = con.read_csv("it's.csv", sep="|", types={"code": ibis.dtype("int8")}, nullstr=AWKWARD)
        assert rows(typed) == [(7, datetime.date(2024, 1, 31))]
        assert rows(con.read_json("events.jsonl", columns={"tags": "VARCHAR[]"})) == [(["a"],)]
        with pytest.raises(adbc.Error, match="no option .*drop table t"):
            con.read_csv("it's.csv", **{AWKWARD: 1})
        assert rows(con.read_delta("delta")) == [("listed",)]
        pq.write_table(pa.table({"n": [1]}), tmp_path / "local.parquet")
        with pytest.raises(adbc.Error, match="local.parquet"):
            con.read_parquet(tmp_path / "local.parquet")
