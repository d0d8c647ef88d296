"""Object stores on loopback, each with a bucket called lake. This has Google's and Azure's, and seaweed.py has S3."""

import base64
import json
import os
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock
from urllib.parse import quote
from urllib.request import Request, urlopen

from azure.storage.blob import ContainerClient, generate_container_sas
from harness import ROOT

INSTALLED = ROOT / ".cache/lakes"


@dataclass
class Store(ABC):
    port: int
    # The bucket as a user writes it, and as Chevron does.
    root: ClassVar[str]
    spelled: ClassVar[str]

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @abstractmethod
    def settings(self, endpoint: str) -> dict[str, str]:
        """The environment under which a client uses the test's credentials and an endpoint, and looks for no others."""

    @abstractmethod
    def for_pyiceberg(self) -> dict[str, str]:
        """The same, as its properties."""

    @abstractmethod
    def put(self, key: str, content: bytes) -> None: ...

    @abstractmethod
    def get(self, key: str) -> bytes: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def keys(self, prefix: str) -> list[str]: ...

    def upload(self, folder: Path, prefix: str) -> None:
        files = [path for path in folder.rglob("*") if path.is_file()]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda path: self.put(prefix + path.relative_to(folder).as_posix(), path.read_bytes()), files))


def free_ports(count: int) -> list[int]:
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def environment(settings: dict[str, str], *replaced: str) -> Iterator[None]:
    """Sets some variables in place of all whose names start in certain ways."""
    others = {name: value for name, value in os.environ.items() if not name.startswith(replaced)}
    with mock.patch.dict(os.environ, others | settings, clear=True):
        yield


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def service(command: list[Any], folder: Path, is_ready: Callable[[], bool], **options: Any) -> Iterator[None]:
    """Runs a server in a folder, from when it is ready."""
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, **options) as process:
        try:
            deadline = time.monotonic() + 120
            while not is_ready():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


class FakeGCS(Store):
    root = spelled = "gs://lake"

    def settings(self, endpoint: str) -> dict[str, str]:
        return {"STORAGE_EMULATOR_HOST": endpoint, "GOOGLE_APPLICATION_CREDENTIALS": os.devnull}

    def for_pyiceberg(self) -> dict[str, str]:
        return {"gcs.service.host": self.endpoint, "gcs.oauth2.token": "test", "gcs.oauth2.token-expires-at": str(int(time.time() + 86400) * 1000)}

    def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        with urlopen(Request(self.endpoint + path, body, {"Content-Type": "application/json"}, method=method)) as response:
            return bytes(response.read())

    def put(self, key: str, content: bytes) -> None:
        self.request("POST", f"/upload/storage/v1/b/lake/o?uploadType=media&name={quote(key)}", content)

    def get(self, key: str) -> bytes:
        return self.request("GET", f"/storage/v1/b/lake/o/{quote(key, safe='')}?alt=media")

    def delete(self, key: str) -> None:
        self.request("DELETE", f"/storage/v1/b/lake/o/{quote(key, safe='')}")

    def keys(self, prefix: str) -> list[str]:
        return [item["name"] for item in json.loads(self.request("GET", f"/storage/v1/b/lake/o?prefix={quote(prefix)}")).get("items", [])]


@contextmanager
def fake_gcs(folder: Path) -> Iterator[FakeGCS]:
    store = FakeGCS(*free_ports(1))
    command = [INSTALLED / "bin/fake-gcs-server", "-scheme=http", "-host=127.0.0.1", f"-port={store.port}", "-backend=memory", "-log-level=error"]
    with environment(store.settings(store.endpoint), "GOOGLE_"), service(command, folder, lambda: listens(store.port)):
        store.request("POST", "/storage/v1/b", b'{"name": "lake"}')
        yield store


ACCOUNT, ACCOUNT_KEY = "tests", base64.b64encode(b"test-secret").decode()


class Azurite(Store):
    root, spelled = "az://lake", f"abfss://lake@{ACCOUNT}.dfs.core.windows.net"

    def settings(self, endpoint: str, credentials: str = f"AccountKey={ACCOUNT_KEY}") -> dict[str, str]:
        return {"AZURE_STORAGE_CONNECTION_STRING": f"AccountName={ACCOUNT};{credentials};BlobEndpoint={endpoint}/{ACCOUNT}"}

    def for_pyiceberg(self) -> dict[str, str]:
        properties = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO", "adls.account-name": ACCOUNT, "adls.account-key": ACCOUNT_KEY}
        for kind in ("blob", "dfs"):
            properties |= {f"adls.{kind}-storage-authority": f"127.0.0.1:{self.port}", f"adls.{kind}-storage-scheme": "http"}
        return properties

    def signature(self, permission: str) -> str:
        return generate_container_sas(ACCOUNT, "lake", ACCOUNT_KEY, permission=permission, expiry=datetime.now(UTC) + timedelta(days=1))

    @cached_property
    def client(self) -> ContainerClient:
        return ContainerClient.from_connection_string(self.settings(self.endpoint)["AZURE_STORAGE_CONNECTION_STRING"], "lake")

    def put(self, key: str, content: bytes) -> None:
        self.client.upload_blob(key, content, overwrite=True)

    def get(self, key: str) -> bytes:
        return bytes(self.client.download_blob(key).readall())

    def delete(self, key: str) -> None:
        self.client.delete_blob(key)

    def keys(self, prefix: str) -> list[str]:
        return list(self.client.list_blob_names(name_starts_with=prefix))


@contextmanager
def azurite(folder: Path) -> Iterator[Azurite]:
    store = Azurite(*free_ports(1))
    command = [
        *(INSTALLED / "azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(store.port)),
        *("--disableTelemetry", "--inMemoryPersistence", "--silent", "--skipApiVersionCheck", "--blobKeepAliveTimeout", "600"),
    ]
    settings = store.settings(store.endpoint) | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
    with environment(settings, "AZURE_"), service(command, folder, lambda: listens(store.port)):
        store.client.create_container()
        yield store
