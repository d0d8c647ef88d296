"""Runs the tests in tools/, each in the environment that has its tool."""

import os
import subprocess

import pytest
from harness import HERE, ROOT

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}


@pytest.mark.parametrize("tool", ["dbt", "sqlalchemy", "superset"])
def test_tool(tool):
    python = ROOT / ".cache/clients" / tool / "bin/python"
    files = sorted(HERE.glob(f"tools/test_{tool}*.py"))
    command = [python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", "--confcutdir", "tools", *files]
    subprocess.run(command, cwd=HERE, env=os.environ | NO_TELEMETRY, timeout=900, check=True)
