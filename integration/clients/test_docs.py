"""The snippets of the README and the pages on clients, run as printed against `chevron demo`. Only the port differs."""

import pytest
from harness import ROOT, chevron, running
from snippets import BLOCK, TOOLS, run_snippet

LANGUAGES = {"README.md": {"python"}, "docs/clients.md": {"python", "java", "go", "sh"}, "docs/sessions.md": {"python"}}
# A block in any other language is run if its output is shown.
SNIPPETS = [
    pytest.param(*block.groups(), id=f"{page}-{block[1]}-{number}")
    for page, languages in LANGUAGES.items()
    for number, block in enumerate(BLOCK.finditer(TOOLS.sub("", (ROOT / page).read_text())))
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
    output = run_snippet(language, code, demo, tmp_path)
    assert output == printed if printed else output.strip()


def test_the_example_of_tables(tmp_path):
    _, script, printed = BLOCK.search((ROOT / "docs/tables.md").read_text()).groups()
    done = chevron("sql", tmp_path, "--writable", "--format", "csv", script)
    assert done.stdout.endswith(printed), done.stderr
