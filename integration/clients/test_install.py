"""The ways to install the executable and the Python package, from the last commit and outside the checkout."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from harness import ROOT, pip, running

VERSION = "v9.9.9-test"


def output(*command, cwd=None, **env):
    return subprocess.run(command, cwd=cwd, env=os.environ | env, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    clone, host = folder / "clone", "-".join(output("go", "env", "GOOS", "GOARCH").split())
    output("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # With no cgo and no -trimpath, these builds find the dependencies that the other tests have compiled.
    output("go", "install", "./cmd/chevron", cwd=clone, GOBIN=str(folder / "go"), CGO_ENABLED="0")
    output("make", "dist", f"PLATFORMS={host}", f"VERSION={VERSION}", "DISTFLAGS=", cwd=clone)
    archive = clone / f"dist/chevron-{VERSION}-{host}.tar.gz"
    assert (clone / "dist/SHA256SUMS").read_text().split() == [hashlib.sha256(archive.read_bytes()).hexdigest(), archive.name]
    output("tar", "-xzf", archive, cwd=folder)
    (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "archive")
    shutil.rmtree(clone)
    return folder


@pytest.mark.parametrize("way", ["go", "archive"])
def test_the_demo_runs(installed, tmp_path, way):
    with running("demo", "--port", 0, program=installed / way / "chevron", cwd=tmp_path) as demo:
        assert "5 rows in" in demo.log.read_text()


def test_the_archive_has_its_version_and_license(installed):
    assert output(installed / "archive/chevron", "version").startswith(f"chevron {VERSION} go1.")
    assert "Apache License" in (installed / "archive/LICENSE").read_text()
    assert "==== google.golang.org/grpc" in (installed / "archive/THIRD_PARTY_LICENSES").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="on macOS every executable links the system library")
def test_the_archive_is_static(installed):
    assert subprocess.run(["ldd", installed / "archive/chevron"], capture_output=True, check=False).returncode == 1


def test_completion(installed):
    assert {file.name for file in (installed / "archive/completions").iterdir()} == {"chevron.bash", "_chevron", "chevron.fish"}
    assert "__start_chevron" in output("bash", "-c", "source archive/completions/chevron.bash; complete -p chevron", cwd=installed)
    assert output(installed / "archive/chevron", "__complete", "serve", "--signing").startswith("--signing-key-file")


# The package does not install DuckDB, so the backend must not import it.
USE_THE_PACKAGE = """
import importlib.util, sys
sys.modules["duckdb"] = None
import ibis
print(ibis.connect(sys.argv[1]).table("orders").join(ibis.memtable({"id": [1, 2]}), "id").total.sum().execute())
print(importlib.util.find_spec("ibis_chevron").origin.startswith(sys.prefix))
"""


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_python_package(python_client, server, tmp_path, monkeypatch, way):
    """The new environment finds the dependencies among those of the tests, which saves minutes of unpacking."""
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    venv.create(tmp_path / "venv")
    [site] = tmp_path.glob("venv/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "venv/bin/python"
    # An older pip refuses a git URL that has no host.
    url = python_client.as_uri() if way == "wheel" else f"git+file://localhost{ROOT}#subdirectory=clients/python"
    pip("install", f"ibis-chevron @ {url}", python=python)
    assert output(python, "-c", USE_THE_PACKAGE, f"chevron://127.0.0.1:{server.port}") == "3.75\nTrue\n"
