"""The dbt project in shop/, built with the profile and the commands of docs/clients.md."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from harness import chevron
from snippets import run_snippet, snippets

FIRST_DAY = """id,customer_id,amount,status,changed_at
1,1,10.50,open,2025-01-01 09:00:00
2,1,4.25,sent,2025-01-01 10:00:00
3,2,7.00,open,2025-01-01 11:00:00
"""
# One order is changed, one is as it was, one is gone and one is new.
SECOND_DAY = """id,customer_id,amount,status,changed_at
1,1,10.50,cancelled,2025-01-02 09:00:00
2,1,4.25,sent,2025-01-01 10:00:00
4,3,99.99,open,2025-01-02 12:00:00
"""


class Project:
    """A copy of shop/, whose profile has some other settings than the documented one."""

    def __init__(self, folder, lake, server, **settings):
        self.folder = shutil.copytree(Path(__file__).parent / "shop", folder / "shop")
        self.lake, self.server = lake, server
        profile = yaml.safe_load(snippets("dbt")["yaml"].code)
        profile["chevron"]["outputs"]["lake"].update({"port": server.port} | settings)
        (self.folder / "profiles.yml").write_text(yaml.safe_dump(profile))

    def run(self, commands, orders):
        (self.lake / "orders.csv").write_text(orders)
        return run_snippet("sh", commands, self.server, self.folder)

    def rows(self, query):
        done = chevron("sql", self.server.uri, "--format", "csv", query)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[1:]

    def artifact(self, name):
        return json.loads((self.folder / "target" / name).read_text())

    def outcomes(self):
        return {result["unique_id"]: result["status"] for result in self.artifact("run_results.json")["results"]}


def test_building_twice(tmp_path, lake, server):
    project = Project(tmp_path, lake, server)
    project.run("dbt build", FIRST_DAY)
    assert len(project.outcomes()) == 17 and set(project.outcomes().values()) == {"success", "pass"}
    assert project.rows("FROM analytics.customers ORDER BY id") == [
        "1,Ada,DK,2023-05-01", '2,"O\'Neil, Bo",,2023-06-15', "3,Chiyo 千代,JP,2024-01-31",
    ]
    totals = "SELECT id, total FROM analytics.customer_totals ORDER BY id"
    assert project.rows(totals) == ["1,14.75", "2,7.00", "3,0.00"]
    for model in ("orders_appended", "orders_replaced", "orders_merged", "orders_batched"):
        assert project.rows(f"SELECT id, status FROM analytics.{model} ORDER BY id") == ["1,open", "2,sent", "3,open"]

    project.run(snippets("dbt")["sh"].code, SECOND_DAY)
    assert project.rows(totals) == ["1,4.25", "2,0.00", "3,99.99"]
    assert project.rows("SELECT id, status FROM analytics.orders_appended ORDER BY id, changed_at") == [
        "1,open", "1,cancelled", "2,sent", "3,open", "4,open",
    ]
    for model in ("orders_replaced", "orders_merged"):
        assert project.rows(f"SELECT id, status FROM analytics.{model} ORDER BY id") == [
            "1,cancelled", "2,sent", "3,open", "4,open",
        ]
    assert project.rows("SELECT id, status FROM analytics.orders_batched ORDER BY id") == [
        "1,cancelled", "2,sent", "4,open",
    ]
    assert project.rows("SELECT id, typeof(amount), amount, status FROM analytics.orders_reshaped ORDER BY id") == [
        "1,DOUBLE,10.5,cancelled", "2,DOUBLE,4.25,sent", "3,DOUBLE,7.0,", "4,DOUBLE,99.99,open",
    ]
    assert project.rows("FROM analytics.order_counts ORDER BY status") == ["cancelled,1", "open,1", "sent,1"]
    history = "SELECT id, status, {} FROM analytics_history.{} ORDER BY id, dbt_valid_from"
    assert project.rows(history.format("dbt_valid_to", "orders_by_time")) == [
        "1,open,2025-01-02 09:00:00", "1,cancelled,", "2,sent,", "3,open,", "4,open,",
    ]
    assert project.rows(history.format("dbt_valid_to IS NULL", "orders_by_status")) == [
        "1,open,false", "1,cancelled,true", "2,sent,true", "3,open,false", "4,open,true",
    ]
    assert project.rows("FROM information_schema.tables WHERE contains(table_name, '__dbt_')") == []
    check_documentation(project.artifact("catalog.json"))


def check_documentation(catalog):
    assert not catalog["errors"] and len(catalog["nodes"]) == 12
    view, table = catalog["nodes"]["model.shop.stg_orders"], catalog["nodes"]["model.shop.customer_totals"]
    assert [view["metadata"][key] for key in ("type", "schema", "comment")] == [
        "VIEW", "analytics_staging", 'The day\'s export, with "exact" amounts',
    ]
    assert view["columns"]["id"]["comment"] == "The order's number"
    assert [table["metadata"][key] for key in ("type", "comment")] == ["BASE TABLE", "What each customer has spent"]
    assert [(column["name"], column["type"], column["comment"]) for column in table["columns"].values()] == [
        ("id", "BIGINT", None), ("name", "VARCHAR", None), ("total", "DECIMAL(18,2)", "Without cancelled orders"),
    ]
    assert list(catalog["sources"]["source.shop.landed.orders"]["columns"]) == FIRST_DAY.split()[0].split(",")


def test_a_user_builds_in_her_own_schemas_and_bad_rows_fail_their_tests(tmp_path, lake, server, secured, password):
    project = Project(tmp_path, lake, server, port=secured.port, username="ada", password=password, schema="ada")
    with pytest.raises(AssertionError, match="ERROR=3"):
        project.run("dbt build --select customers stg_orders", FIRST_DAY + "3,9,1.00,lost,2025-01-03 00:00:00\n")
    failed = [name.split(".")[2] for name, status in project.outcomes().items() if status == "fail"]
    assert sorted(name.split("_stg_")[0] for name in failed) == ["accepted_values", "relationships", "unique"]
    [stored] = project.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'ada_dbt_test__audit'")
    assert project.rows(f"FROM ada_dbt_test__audit.{stored}") == ["lost,1"]
