"""Superset, through the commands and the REST calls that its pages use, set up as docs/clients.md says."""

import pandas as pd
import pytest
from harness import chevron
from snippets import snippets

SETTINGS = """
SECRET_KEY = "only for the tests of a server on loopback"
SQLALCHEMY_DATABASE_URI = "sqlite:///{folder}/superset.db"
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
RATELIMIT_ENABLED = False
"""
# The gaps between events grow from under a second to days, so that every grain groups them in its own way.
EVENTS = """
CREATE SCHEMA web;
CREATE TABLE web.events AS
SELECT i AS id, ['view', 'buy'][i % 2 + 1] AS kind, (i / 4)::DECIMAL(9, 2) AS amount,
       TIMESTAMP '2023-12-30 23:59:58.5' + to_milliseconds(i * i * i * i * 400) AS seen
FROM range(120) t(i);
CREATE VIEW web.purchases AS FROM web.events WHERE kind = 'buy'
"""


@pytest.fixture(scope="module")
def api(server, tmp_path_factory):
    """Returns a function that makes a call as an administrator."""
    assert chevron("sql", server.uri, EVENTS).returncode == 0
    folder = tmp_path_factory.mktemp("superset")
    settings = folder / "superset_config.py"
    settings.write_text(SETTINGS.format(folder=folder) + snippets("Superset")["python"].code)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUPERSET_CONFIG_PATH", str(settings))
        patch.setenv("SUPERSET_HOME", str(folder))
        # Superset reads its settings when it is imported.
        from superset import db, security_manager
        from superset.app import create_app

        app = create_app()
    with app.app_context():
        # This makes Superset's own tables as they are now, where `superset db upgrade` would replay their history.
        from flask_appbuilder import Model

        Model.metadata.create_all(db.engine)
        app.appbuilder.add_permissions(update_perms=True)
        security_manager.sync_role_definitions()
        security_manager.add_user("ada", "Ada", "Admin", "ada@localhost", security_manager.find_role("Admin"), "ada")
        db.session.commit()
    client = app.test_client()
    assert client.post("/login/", data={"username": "ada", "password": "ada"}).status_code == 302

    def call(path, body=None):
        response = client.open(f"/api/v1/{path}", method="POST" if body else "GET", json=body)
        assert response.status_code in (200, 201), response.text
        return response.json

    return call


@pytest.fixture(scope="module")
def database(api, server):
    uri = snippets("Superset")["text"].code.strip().replace("32010", str(server.port))
    connection = {"database_name": "lake", "sqlalchemy_uri": uri}
    assert api("database/test_connection/", connection) == {"message": "OK"}
    return api("database/", connection)["id"]


@pytest.fixture(scope="module")
def dataset(api, database):
    return api("dataset/", {"database": database, "schema": "web", "table_name": "events"})["id"]


def chart(api, dataset, **query):
    [result] = api("chart/data", {"datasource": {"id": dataset, "type": "table"}, "queries": [query]})["result"]
    return result["data"]


def test_listing(api, database):
    assert "web" in api(f"database/{database}/schemas/")["result"]
    tables = api(f"database/{database}/tables/?q=(schema_name:web)")["result"]
    assert [(table["value"], table["type"]) for table in tables] == [("events", "table"), ("purchases", "view")]


def test_preview(api, database):
    table = api(f"database/{database}/table_metadata/?schema=web&name=purchases")
    assert [(column["name"], column["type"]) for column in table["columns"]] == [
        ("id", "BIGINT"), ("kind", "VARCHAR"), ("amount", "NUMERIC"), ("seen", "TIMESTAMP"),
    ]
    preview = api("sqllab/execute/", {"database_id": database, "schema": "web", "sql": table["selectStar"]})
    assert [row["id"] for row in preview["data"]] == list(range(1, 120, 2))


def test_sql_lab_takes_duckdbs_syntax(api, database):
    sql = "FROM web.events SELECT kind, max(id) // 7 AS n, [1, 2][1] AS one GROUP BY ALL ORDER BY ALL"
    assert api("sqllab/execute/", {"database_id": database, "sql": sql})["data"] == [
        {"kind": "buy", "n": 17, "one": 1}, {"kind": "view", "n": 16, "one": 1},
    ]


# The period of pandas that each of Superset's grains means.
PERIODS = {"PT1S": "s", "PT1M": "min", "PT1H": "H", "P1D": "D", "P1W": "W-SUN", "P1M": "M", "P3M": "Q", "P1Y": "Y"}


def test_the_grains_on_offer(api, dataset):
    assert {grain for grain, _ in api(f"dataset/{dataset}")["result"]["time_grain_sqla"]} - {None} == set(PERIODS)


@pytest.mark.parametrize("grain", PERIODS)
def test_a_chart_over_time(api, dataset, grain):
    rows = chart(
        api, dataset,
        columns=[{"columnType": "BASE_AXIS", "sqlExpression": "seen", "label": "seen", "timeGrain": grain}, "kind"],
        metrics=[{"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}, "label": "sum"}],
        filters=[{"col": "seen", "op": "TEMPORAL_RANGE", "val": "2023-12-01 : 2025-07-01"}],
        series_columns=["kind"], series_limit=2, row_limit=1000,
    )
    events = pd.DataFrame({"i": range(120)})
    events["seen"] = pd.Timestamp("2023-12-30 23:59:58.5") + pd.to_timedelta(events.i**4 * 400, "ms")
    events = events[events.seen < "2025-07-01"]
    keys = [events.seen.dt.to_period(PERIODS[grain]).dt.start_time, events.i.map(lambda i: ["view", "buy"][i % 2])]
    got = {(pd.Timestamp(row["seen"], unit="ms"), row["kind"]): float(row["sum"]) for row in rows}
    assert got == (events.i / 4).groupby(keys).sum().to_dict()
