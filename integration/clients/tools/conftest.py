"""A lake that the tools may write to, and its server."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Server, serving


@pytest.fixture(scope="module")
def lake(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def server(lake: Path) -> Iterator[Server]:
    with serving(lake, "--writable") as started:
        yield started
