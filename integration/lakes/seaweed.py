"""A real S3 server on loopback."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from harness import ROOT

KEY, SECRET, REGION = "test-key", "test-secret", "us-east-1"
SERVICES = ["master", "volume", "filer", "s3"]


def aws_settings(endpoint: str) -> dict[str, str]:
    """The environment under which an AWS SDK uses the test's credentials and endpoint, and looks for no others."""
    return {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@contextmanager
def aws_environment(endpoint: str) -> Iterator[None]:
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with mock.patch.dict(os.environ, others | aws_settings(endpoint), clear=True):
        yield


def free_ports(count: int) -> list[int]:
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@dataclass
class Seaweed:
    port: int
    catalog_port: int
    client: Any

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def settings(self, endpoint: str) -> dict[str, str]:
        return aws_settings(endpoint)

    def upload(self, folder: Path, bucket: str, prefix: str = "") -> None:
        def put(path: Path) -> None:
            self.client.upload_file(str(path), bucket, prefix + path.relative_to(folder).as_posix())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(put, [path for path in folder.rglob("*") if path.is_file()]))


@contextmanager
def seaweed(folder: Path) -> Iterator[Seaweed]:
    """Runs SeaweedFS with its data in a folder, from when it takes an object."""
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")] + ["s3.port.iceberg"]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(str(ROOT / ".cache/lakes/seaweedfs/bin/weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=1024", "-master.electionTimeout=1s", "-volume.max=200", "-volume.minFreeSpace=100MiB"),
        *("-s3", f"-s3.config={folder / 's3.json'}", f"-s3.localSocket={folder / 's3.sock'}", f"-filer.localSocket={folder / 'filer.sock'}"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint, log = f"http://127.0.0.1:{ports['s3.port']}", folder / "log"
    with aws_environment(endpoint), log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, cwd=folder) as process:
        try:
            client = boto3.client("s3", config=Config(retries={"max_attempts": 1}, max_pool_connections=50, s3={"addressing_style": "path"}))
            deadline = time.monotonic() + 120
            while not takes_objects(client):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.25)
            yield Seaweed(ports["s3.port"], ports["s3.port.iceberg"], client)
        finally:
            process.kill()


def takes_objects(client: Any) -> bool:
    try:
        if not client.list_buckets().get("Buckets"):
            client.create_bucket(Bucket="lake")
        client.put_object(Bucket="lake", Key="_ready", Body=b"ready")
    except (BotoCoreError, ClientError):
        return False
    return True
