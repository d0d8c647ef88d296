"""Finds the code blocks of the documentation and runs them. Only the port differs from what is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness import JDBC_DRIVERS, ROOT, Server, executable, java

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
# The section of docs/clients.md whose snippets need the environments of tools/.
TOOLS = re.compile(r"^## Tools for DuckDB\n.*?(?=^## )", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    code: str
    printed: str | None


def snippets(tool: str) -> dict[str, Snippet]:
    """Returns the blocks under a tool's heading, by language."""
    [section] = TOOLS.findall((ROOT / "docs/clients.md").read_text())
    [text] = [part for part in section.split("\n### ") if part.startswith(tool + "\n")]
    return {block[1]: Snippet(block[2], block[3]) for block in BLOCK.finditer(text)}


def run_snippet(language: str, code: str, server: Server, folder: Path) -> str:
    """Returns what the code prints. It finds chevron and the programs of this environment on its path."""
    source = folder / f"Example.{language}"
    source.write_text(code.replace(":32010", f":{server.port}"))
    if language == "java":
        return java(JDBC_DRIVERS[-1], source)
    link = folder / "chevron"
    link.unlink(missing_ok=True)
    link.symlink_to(executable())
    commands = {"python": [sys.executable], "sh": ["sh", "-e"], "go": ["go", "-C", str(ROOT / "integration"), "run"]}
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    command, environment = [*commands[language], str(source)], os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, done.stdout
    return done.stdout
