"""Runs the chevron executable for the client tests and the client benchmark."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
JDBC_DRIVERS = sorted((ROOT / ".cache/clients/jdbc").glob("*.jar"))
# The users file and the certificates are for this name.
HOST = "localhost"


def executable() -> str:
    return os.environ["CHEVRON_BIN"]


def chevron(*args: object, stdin: str = "", **env: str) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end."""
    command = [executable(), *map(str, args)]
    return subprocess.run(command, input=stdin, env=os.environ | env, capture_output=True, text=True, timeout=60, check=False)


def pip(*args: object, python: str | Path = sys.executable) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", "--disable-pip-version-check", *map(str, args)], check=True)


def install_client(folder: Path) -> Path:
    """Installs clients/python for this process and its children, and returns its wheel."""
    from ibis.util import backend_entry_points

    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT / "clients/python")
    [wheel] = folder.glob("*.whl")
    site = str(folder / "site")
    pip("install", "--no-deps", "--target", site, wheel)
    sys.path.append(site)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), site]))
    backend_entry_points.cache_clear()
    return wheel


def java_command(driver: Path, source: Path, zone: str = "UTC") -> list[str]:
    options = ["--add-opens=java.base/java.nio=ALL-UNNAMED", f"-Duser.timezone={zone}", "-Dfile.encoding=UTF-8"]
    return ["java", *options, "-cp", str(driver), str(source)]


def java(driver: Path, source: Path, *args: object, zone: str = "UTC") -> str:
    """Runs a Java source file with a JDBC driver, and returns what it prints."""
    command = [*java_command(driver, source, zone), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    @property
    def uri(self) -> str:
        return f"grpc://127.0.0.1:{self.port}"

    @property
    def tls_uri(self) -> str:
        return f"grpc+tls://{HOST}:{self.port}"


@contextmanager
def running(*args: object, status: int = 0, program: Path | None = None, cwd: Path | None = None) -> Iterator[Server]:
    """Runs a command that serves, from when it prints its address. It must then end with the given status."""
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen([program or executable(), *map(str, args)], cwd=cwd, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 60
            while not (address := re.search(r"127\.0\.0\.1:(\d+)\s", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield Server(process, int(address[1]), log)
        finally:
            process.terminate()
            try:
                ended = process.wait(30)
            finally:
                process.kill()
        assert ended == status and "panic" not in log.read_text(), log.read_text()


@contextmanager
def serving(lake: Path, *flags: object) -> Iterator[Server]:
    with running("serve", lake, "--listen", "127.0.0.1:0", *flags) as server:
        yield server
