"""A lake that the tools may write to, and its servers."""

import json
import secrets
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Server, chevron, serving


@pytest.fixture(scope="module")
def lake(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def server(lake: Path) -> Iterator[Server]:
    with serving(lake, "--writable") as started:
        yield started


@pytest.fixture(scope="module")
def password() -> str:
    return secrets.token_hex(8)


@pytest.fixture(scope="module")
def secured(lake: Path, password: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A second server of the lake. Its user ada reads orders, and owns the schemas that start with ada."""
    hashed = chevron("hash-password", stdin=password + "\n").stdout.strip()
    users = tmp_path_factory.mktemp("keys") / "users.yaml"
    users.write_text(json.dumps({"ada": {"password": hashed, "tables": ["orders", "ada*.*"], "write": ["ada*.*"]}}))
    with serving(lake, "--writable", "--users", users) as started:
        yield started
