"""chevron sql: scripts, formats and the terminal."""

import csv
import io
import json
import os

import pexpect
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import chevron, executable


def output(*args, **options):
    done = chevron("sql", *args, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_table(lake):
    assert output(lake, "SELECT 12.5 AS n, '世界' AS s, NULL::DATE AS d, 'a' || chr(27) || chr(10) AS c") == (
        "┌──────────────┬─────────┬──────┬─────────┐\n"
        "│            n │ s       │ d    │ c       │\n"
        "│ decimal(3,1) │ varchar │ date │ varchar │\n"
        "├──────────────┼─────────┼──────┼─────────┤\n"
        "│         12.5 │ 世界    │ NULL │ a\\x1b\\n │\n"
        "└──────────────┴─────────┴──────┴─────────┘\n"
    )
    assert "998 more rows not shown" in output(lake, "FROM orders", "--max-rows", 2)


def test_csv_spells_values_as_duckdb_does(lake, duck):
    [names, *rows] = csv.reader(io.StringIO(output(lake, "FROM kinds", "--format", "csv")))
    want = duck.sql("SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM kinds").fetchall()
    assert (names, [tuple(row) for row in rows]) == (duck.table("kinds").columns, want)


def test_csv_is_exact_and_a_spreadsheet_runs_no_formula(lake):
    query = """SELECT '=1+1' AS "@a", -1 AS b, '' AS c, NULL AS d, 'x"y' AS e"""
    assert output(lake, query, "--format", "csv") == '@a,b,c,d,e\n=1+1,-1,"",,"x""y"\n'
    assert output(lake, query, "--format", "spreadsheet") == '\ufeff\'@a,b,c,d,e\n\'=1+1,-1,"",,"x""y"\n'


def test_json(lake):
    query = "SELECT ubig, 'nan'::DOUBLE AS nan, day, list, struct, map, flag FROM kinds"
    want = {"ubig": 2**64 - 1, "nan": "nan", "day": "2024-02-29", "list": [1, None, 3], "struct": {"a": 1, "b": "x"}, "map": {"k": 1}, "flag": True}
    rows = json.loads(output(lake, query, "--format", "json"))
    assert rows == [want, dict.fromkeys(want) | {"nan": "nan"}]
    assert [json.loads(line) for line in output(lake, query, CHEVRON_FORMAT="jsonl").splitlines()] == rows
    assert output(lake, "FROM orders LIMIT 0", "--format", "json") == "[]\n"


@pytest.mark.parametrize(("name", "read"), [("out.parquet", pq.read_table), ("out.arrow", lambda path: pa.ipc.open_file(path).read_all())])
def test_files(lake, duck, tmp_path, name, read):
    query = "SELECT * EXCLUDE (span) FROM kinds"
    assert output(lake, query, "-o", tmp_path / name) == ""
    assert read(tmp_path / name).to_pylist() == duck.sql(query).to_arrow_table().to_pylist()


def test_a_failed_query_leaves_the_file_alone(lake, tmp_path):
    (tmp_path / "out.csv").write_text("before")
    failed = chevron("sql", lake, "SELECT (range - 1000000)::UTINYINT FROM range(10)", "-o", tmp_path / "out.csv")
    assert failed.returncode == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "before")]


def test_script_as_an_editor_saves_it(lake, tmp_path):
    script = "\ufeff-- a comment; with a semicolon\r\n.format csv\r\nCREATE TEMP VIEW v AS\r\nSELECT ';' AS a;; SELECT 1 AS b;\r\nFROM v -- end"
    (tmp_path / "script.sql").write_bytes(script.encode())
    assert output(lake, "-f", tmp_path / "script.sql") == output(lake, stdin=script) == 'b\n1\na\n";"\n'


def test_a_script_stops_at_its_first_error(lake):
    failed = chevron("sql", lake, "--format", "csv", stdin="SELECT 1 AS a;\n\nFROM absent;\nSELECT 2;")
    assert (failed.returncode, failed.stdout) == (1, "a\n1\n")
    assert failed.stderr.startswith('Error: in the statement from line 3: there is no table "absent"')


def test_remote(secured, keys):
    remote = [secured.tls_uri, "SELECT current_user AS u", "--format", "csv", "--tls-ca", keys.ca_file]
    assert output(*remote, "--user", "alice", CHEVRON_PASSWORD=keys.password) == "u\nalice\n"
    assert output(*remote, CHEVRON_TOKEN=keys.bob_token) == "u\nbob\n"
    assert chevron("sql", *remote, "--user", "alice", CHEVRON_PASSWORD="guess").stderr == "Error: wrong user name or password\n"


def test_terminal(lake, tmp_path):
    # No terminal emulator is there to answer the editor's question about the cursor.
    (tmp_path / ".inputrc").write_text("set cursor-position-probe off\n")
    environment = os.environ | {"HOME": str(tmp_path), "INPUTRC": str(tmp_path / ".inputrc"), "TERM": "xterm"}

    def start():
        shell = pexpect.spawn(executable(), ["sql", str(lake)], env=environment, encoding="utf-8", timeout=30)
        shell.expect("chevron> ")
        return shell

    with start() as shell:
        shell.send("SELECT sum(a.range * b.range % 7) FROM range(1000000) a, range(1000000) b;\r")
        shell.expect("Ctrl-C cancels")
        shell.sendintr()
        shell.expect("Error: interrupted(?s:.*)chevron> ")
        for keys in "SELECT emplo\t", "\r", "FROM sala\t", ";\r":
            shell.send(keys)
        shell.expect(r"Ada(?s:.*)1 row in \d(?s:.*)chevron> ")
        shell.send("FROM kinds;\r")
        shell.expect(r"\d+ of 24 columns not shown(?s:.*)chevron> ")
        shell.sendeof()
        shell.expect(pexpect.EOF)
    assert shell.exitstatus == 0
    with start() as shell:
        shell.send("\x1b[A")
        shell.expect("kinds")
