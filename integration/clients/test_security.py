"""TLS, each kind of credential, and each refusal."""

import json
import re
import time

import adbc_driver_flightsql.dbapi as adbc
import jwt
import pytest
from adbc_driver_flightsql import DatabaseOptions
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from harness import chevron, serving
from pyarrow import flight

# The driver warns of this when it is refused at connecting, and raises at the first statement.
pytestmark = pytest.mark.filterwarnings("ignore:Cannot disable autocommit")


def connect(server, keys, **options):
    if token := options.pop("token", None):
        options[DatabaseOptions.AUTHORIZATION_HEADER.value] = f"Bearer {token}"
    return adbc.connect(server.tls_uri, db_kwargs={DatabaseOptions.TLS_ROOT_CERTS.value: keys.ca_file.read_text(), **options})


def ask(server, keys, sql="SELECT current_user", **options):
    with connect(server, keys, **options) as connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def claims(**changes):
    return {key: value for key, value in ({"sub": "carol", "aud": "chevron", "exp": time.time() + 600} | changes).items() if value}


def plain_client(server, keys, user):
    client = flight.connect(server.tls_uri, tls_root_certs=keys.ca_file.read_bytes())
    return client, flight.FlightCallOptions(headers=[client.authenticate_basic_token(user, keys.password)])


def test_credentials(secured, keys):
    assert ask(secured, keys, "SELECT current_user, wage FROM salaries", username="alice", password=keys.password) == [("alice", 100)]
    assert ask(secured, keys, token=keys.bob_token) == [("bob",)]
    assert ask(secured, keys, "SHOW TABLES", token=jwt.encode(claims(), keys.jwt_secret)) == [("orders",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a user name"),
        ({"username": "alice", "password": "guess"}, "wrong user name or password"),
        ({"username": "nobody", "password": "guess"}, "wrong user name or password"),
        ({"username": "*", "password": "guess"}, "wrong user name or password"),
        ({"token": "chevron_guess"}, "not valid"),
        ({"token": "session_guess"}, "not from this server"),
    ],
)
def test_bad_credentials(secured, keys, options, message):
    with pytest.raises(adbc.Error, match=f"UNAUTHENTICATED.*{message}"):
        ask(secured, keys, **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"exp": 1}, "expired"), ({"exp": None}, "missing"), ({"aud": "other"}, "audience"), ({"sub": None}, "names no user")],
)
def test_bad_jwt_claims(secured, keys, changes, message):
    with pytest.raises(adbc.Error, match=f"UNAUTHENTICATED.*{message}"):
        ask(secured, keys, token=jwt.encode(claims(**changes), keys.jwt_secret))


def test_bad_jwt_signatures(secured, keys):
    for token in jwt.encode(claims(), "x" * 64), jwt.encode(claims(), "", algorithm="none"):
        with pytest.raises(adbc.Error, match="UNAUTHENTICATED"):
            ask(secured, keys, token=token)


@pytest.mark.parametrize("flag", ["--jwt-key", "--jwks"])
def test_jwt_with_a_public_key(lake, keys, tmp_path, flag):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()
    key_set = {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "one"}]}
    (tmp_path / "key").write_text(pem if flag == "--jwt-key" else json.dumps(key_set))
    with serving(lake, *keys.flags, flag, tmp_path / "key", "--jwt-issuer", "us") as server:
        assert ask(server, keys, token=jwt.encode(claims(iss="us"), key, "RS256", {"kid": "one"})) == [("carol",)]
        with pytest.raises(adbc.Error, match="issuer"):
            ask(server, keys, token=jwt.encode(claims(iss="them"), key, "RS256", {"kid": "one"}))


def test_a_token_expires_on_an_open_connection(lake, keys):
    with serving(lake, *keys.flags, "--token-lifetime", "2s") as server:
        client, options = plain_client(server, keys, "alice")
        with client:
            assert len(list(client.list_flights(options=options))) == 4
            time.sleep(2.1)
            with pytest.raises(flight.FlightUnauthenticatedError, match="expired"):
                list(client.list_flights(options=options))


def test_mutual_tls(lake, keys):
    certificate = keys.authority.issue_cert("bob.example", common_name="bob")
    identity = {
        DatabaseOptions.MTLS_CERT_CHAIN.value: certificate.cert_chain_pems[0].bytes().decode(),
        DatabaseOptions.MTLS_PRIVATE_KEY.value: certificate.private_key_pem.bytes().decode(),
    }
    with serving(lake, *keys.flags, "--tls-client-ca", keys.ca_file) as server:
        assert ask(server, keys, **identity) == [("bob",)]
        with pytest.raises(adbc.Error, match="Unavailable"):
            ask(server, keys, username="alice", password=keys.password)


def test_plaintext_is_refused(secured):
    with pytest.raises(adbc.Error, match="Unavailable"), adbc.connect(secured.uri, autocommit=True) as connection:
        connection.execute("SELECT 1")


def test_another_users_ticket(secured, keys):
    (alice, as_alice), (bob, as_bob) = (plain_client(secured, keys, user) for user in ("alice", "bob"))
    with alice, bob:
        ticket = alice.get_flight_info(flight.FlightDescriptor.for_path("salaries"), as_alice).endpoints[0].ticket
        with pytest.raises(flight.FlightUnauthorizedError, match="not issued to this user"):
            bob.do_get(ticket, as_bob).read_all()
        altered = flight.Ticket(ticket.ticket[:-1] + bytes([ticket.ticket[-1] ^ 1]))
        with pytest.raises(flight.FlightUnauthorizedError, match="not issued to this user"):
            alice.do_get(altered, as_alice).read_all()
        assert alice.do_get(ticket, as_alice).read_all().num_rows == 1


@pytest.mark.parametrize(
    "statement",
    [
        "FROM {}",
        'FROM chevron.MAIN."{}"',
        "FROM orders WHERE id IN (SELECT 1 FROM {})",
        "DESCRIBE {}",
        "SUMMARIZE {}",
        "EXPLAIN FROM {}",
        "ANALYZE {}",
        "DROP TABLE {}",
        "CREATE TEMP VIEW v AS FROM {}",
        "CREATE TEMP TABLE t AS FROM {}",
        'FROM "customers/../{}"',
        "FROM '{}.parquet'",
        "FROM read_parquet('{}.parquet')",
    ],
)
def test_a_hidden_table_is_like_a_missing_one(secured, keys, statement):
    messages = []
    for name in "salaries", "salaried":
        with pytest.raises(adbc.Error) as refusal:
            ask(secured, keys, statement.format(name), token=keys.bob_token)
        # The driver repeats the status as a number unless the reply has headers, and any reply may renew the session's.
        messages.append(re.sub(r"\. Vendor code: \d+$", "", str(refusal.value)))
    assert "salaries" not in messages[1]
    assert messages[0] == messages[1].replace("salaried", "salaries")


def test_a_hidden_table_is_in_no_listing(secured, keys):
    ask(secured, keys, "ANALYZE", username="alice", password=keys.password)
    for listing in "SHOW ALL TABLES", "FROM information_schema.tables", "FROM duckdb_columns()", "FROM system.statistics":
        listed = str(ask(secured, keys, listing, token=keys.bob_token))
        assert "orders" in listed and "salaries" not in listed and "wage" not in listed
    with connect(secured, keys, token=keys.bob_token) as connection:
        assert "salaries" not in str(connection.adbc_get_objects().read_all().to_pylist())
        with pytest.raises(adbc.ProgrammingError, match="NOT_FOUND"):
            connection.adbc_get_table_schema("salaries")
    client, options = plain_client(secured, keys, "bob")
    with client:
        assert [info.descriptor.path[0] for info in client.list_flights(options=options)] == [b"customers", b"kinds", b"orders"]
        path = flight.FlightDescriptor.for_path("salaries")
        for call, argument in (client.get_flight_info, path), (client.get_schema, path), (client.do_get, flight.Ticket("FROM salaries")):
            with pytest.raises(KeyError, match="no table"):
                call(argument, options)


@pytest.mark.parametrize("given", [slice(0), slice(4), slice(4, 6)], ids=["neither", "tls", "users"])
def test_beyond_loopback_needs_tls_and_auth(lake, keys, given):
    refused = chevron("serve", lake, "--listen", ":0", *keys.flags[given])
    assert refused.returncode == 1 and "--allow-insecure" in refused.stderr


def test_a_password_in_the_users_file_is_refused_and_not_shown(lake, tmp_path):
    for content in "alice: {password: hunter2, tables: []}", "alice: hunter2":
        (tmp_path / "users.yaml").write_text(content)
        refused = chevron("serve", lake, "--listen", "127.0.0.1:0", "--users", tmp_path / "users.yaml")
        assert refused.returncode == 1 and "users.yaml" in refused.stderr and "hunter2" not in refused.stderr
