"""A real S3 server on loopback."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from stores import INSTALLED, Store, environment, free_ports, service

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


def aws_environment(endpoint: str) -> AbstractContextManager[None]:
    return environment(aws_settings(endpoint), "AWS_")


@dataclass
class Seaweed(Store):
    catalog_port: int
    client: Any
    root = spelled = "s3://lake"

    def settings(self, endpoint: str) -> dict[str, str]:
        return aws_settings(endpoint)

    def for_pyiceberg(self) -> dict[str, str]:
        return {"s3.endpoint": self.endpoint, "s3.access-key-id": KEY, "s3.secret-access-key": SECRET, "s3.region": REGION}

    def put(self, key: str, content: bytes) -> None:
        self.client.put_object(Bucket="lake", Key=key, Body=content)

    def get(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket="lake", Key=key)["Body"].read())

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket="lake", Key=key)

    def keys(self, prefix: str) -> list[str]:
        return [entry["Key"] for entry in self.client.list_objects_v2(Bucket="lake", Prefix=prefix).get("Contents", [])]


@contextmanager
def seaweed(folder: Path) -> Iterator[Seaweed]:
    """Runs SeaweedFS with its data in a folder, from when it takes an object."""
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")] + ["s3.port.iceberg"]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(INSTALLED / "seaweedfs/bin/weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=1024", "-master.electionTimeout=1s", "-volume.max=200", "-volume.minFreeSpace=100MiB"),
        *("-s3", f"-s3.config={folder / 's3.json'}", f"-s3.localSocket={folder / 's3.sock'}", f"-filer.localSocket={folder / 'filer.sock'}"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with aws_environment(f"http://127.0.0.1:{ports['s3.port']}"):
        client = boto3.client("s3", config=Config(retries={"max_attempts": 1}, max_pool_connections=50, s3={"addressing_style": "path"}))
        with service(command, folder, lambda: takes_objects(client)):
            yield Seaweed(ports["s3.port"], ports["s3.port.iceberg"], client)


def takes_objects(client: Any) -> bool:
    try:
        if not client.list_buckets().get("Buckets"):
            client.create_bucket(Bucket="lake")
        client.put_object(Bucket="lake", Key="_ready", Body=b"ready")
    except (BotoCoreError, ClientError):
        return False
    return True
