"""TPC-H's tables and queries."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

from harness import ROOT

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
NAMES = [f"q{number:02}" for number in range(1, 23)]


def generate(lake: Path, scale: float) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", str(scale), f"--output-dir={lake}"], check=True)


@cache
def queries() -> dict[str, str]:
    """Returns the text of each query, which both Spark and Chevron accept."""
    made = subprocess.check_output(["go", "run", "-tags", "duckdb_arrow", "./clients/tpch"], cwd=ROOT / "integration")
    return {query["Name"]: query["SQL"].strip().rstrip(";") for query in json.loads(made)["queries"]}
