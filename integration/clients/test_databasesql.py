"""Go's database/sql, through arrow-go's driver. The checks are in the folder databasesql."""

import os
import subprocess

from harness import HERE, HOST


def test_driver(server, secured, keys):
    environment = os.environ | {
        "CHEVRON_TEST_ADDRESS": f"127.0.0.1:{server.port}",
        "CHEVRON_TEST_TLS_ADDRESS": f"{HOST}:{secured.port}",
        "CHEVRON_TEST_CA": str(keys.ca_file),
        "CHEVRON_TEST_PASSWORD": keys.password,
    }
    done = subprocess.run(["go", "test", "-count=1", "-v"], cwd=HERE / "databasesql", env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "SKIP" not in done.stdout, done.stdout + done.stderr
