"""The snippets of the README and of docs/clients.md, run as printed against `chevron demo`. Only the port differs."""

import os
import re
import subprocess
import sys

import pytest
from harness import JDBC_DRIVERS, ROOT, chevron, executable, java, running

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
# A block in any other language is run if its output is shown.
SNIPPETS = [
    pytest.param(*block.groups(), id=f"{page}-{block[1]}-{number}")
    for page, languages in (("README.md", {"python"}), ("docs/clients.md", {"python", "java", "go", "sh"}))
    for number, block in enumerate(BLOCK.finditer((ROOT / page).read_text()))
    if block[1] in languages or block[3]
]


@pytest.fixture(scope="module")
def demo(python_client):
    with running("demo", "--port", 0) as started:
        yield started


def test_demo_shows_a_join_and_how_to_connect(demo):
    shown = demo.log.read_text()
    assert "JOIN customers" in shown and "5 rows in" in shown and f"chevron sql {demo.uri}" in shown


@pytest.mark.parametrize(("language", "code", "printed"), SNIPPETS)
def test_snippet(demo, tmp_path, language, code, printed):
    source = tmp_path / f"Example.{language}"
    source.write_text(code.replace(":32010", f":{demo.port}"))
    if language == "java":
        output = java(JDBC_DRIVERS[-1], source)
    else:
        (tmp_path / "chevron").symlink_to(executable())
        command = {"python": [sys.executable], "sh": ["sh", "-e"], "go": ["go", "-C", ROOT / "integration", "run"]}[language]
        environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        output = subprocess.run([*command, source], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert output == printed if printed else output.strip()


def test_the_example_of_tables(tmp_path):
    _, script, printed = BLOCK.search((ROOT / "docs/tables.md").read_text()).groups()
    done = chevron("sql", tmp_path, "--writable", "--format", "csv", script)
    assert done.stdout.endswith(printed), done.stderr
