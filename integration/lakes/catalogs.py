"""The servers of Iceberg's SQL and Glue catalogs, on loopback."""

import io
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moto.server import create_backend_app
from stores import INSTALLED, free_ports, listens, service
from werkzeug.serving import make_server

PASSWORD = "pass/word@1"
ESCAPED_PASSWORD = "pass%2Fword%401"


def unprivileged(folder: Path) -> dict[str, Any]:
    """The options under which a database runs in a folder. It refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    shutil.chown(folder, "nobody")
    return {"user": "nobody"}


@contextmanager
def postgres(folder: Path) -> Iterator[str]:
    """Runs PostgreSQL, and gives its URL."""
    # Its user may not be allowed into the checkout, and its programs work only where they were installed.
    clone: list[Any] = ["--clone", (INSTALLED / "postgresql").resolve(), "--override-channels", "--channel=conda-forge"]
    subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", folder / "installed", *clone], check=True)
    programs, (port,), options = folder / "installed/bin", free_ports(1), unprivileged(folder)
    (folder / "password").write_text(PASSWORD)
    setup: list[Any] = [programs / "initdb", "--no-sync", "--username=tests", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "data"]
    subprocess.run(setup, cwd=folder, check=True, stdout=subprocess.DEVNULL, **options)
    command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
    probe: list[Any] = [programs / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={port}"]
    with service(command, folder, lambda: subprocess.run(probe, check=False).returncode == 0, **options):
        yield f"postgresql+psycopg2://tests:{ESCAPED_PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def mysql(folder: Path, program: str) -> Iterator[str]:
    """Runs the mysqld of MySQL, and gives its URL."""
    (port,), options = free_ports(1), unprivileged(folder)
    start = [program, "--no-defaults", f"--datadir={folder}/data"]
    subprocess.run([*start, "--initialize-insecure"], cwd=folder, check=True, capture_output=True, **options)
    (folder / "setup.sql").write_text(f"CREATE DATABASE iceberg;\nCREATE USER tests IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON iceberg.* TO tests;\n")
    command = [*start, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--mysqlx=OFF", f"--init-file={folder}/setup.sql"]
    with service(command, folder, lambda: listens(port), **options):
        yield f"mysql+pymysql://tests:{ESCAPED_PASSWORD}@127.0.0.1:{port}/iceberg"


@dataclass
class Glue:
    port: int

    def settings(self, endpoint: str) -> dict[str, str]:
        return {"AWS_ENDPOINT_URL_GLUE": endpoint}


def with_versions(moto: Any) -> Any:
    """Refuses an update of a table that no longer has the version which it names, as Glue does and moto does not."""
    lock = threading.Lock()

    def serve(request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
        request["wsgi.input"] = io.BytesIO(body)
        with lock:
            if request["HTTP_X_AMZ_TARGET"] == "AWSGlue.UpdateTable" and "VersionId" in (update := json.loads(body)):
                headers = {"X-Amz-Target": "AWSGlue.GetTable", "Authorization": request["HTTP_AUTHORIZATION"], "Content-Type": request["CONTENT_TYPE"]}
                name = {"DatabaseName": update["DatabaseName"], "Name": update["TableInput"]["Name"]}
                current = json.loads(moto.test_client().post("/", headers=headers, data=json.dumps(name)).data)
                if current["Table"]["VersionId"] != update["VersionId"]:
                    respond("400 Bad Request", [("Content-Type", "application/x-amz-json-1.1")])
                    return [b'{"__type": "ConcurrentModificationException", "Message": "Update table failed due to concurrent modifications."}']
            return list(moto(request, respond))

    return serve


@contextmanager
def glue() -> Iterator[Glue]:
    with make_server("127.0.0.1", 0, with_versions(create_backend_app("glue")), threaded=True) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Glue(server.port)
        finally:
            server.shutdown()
