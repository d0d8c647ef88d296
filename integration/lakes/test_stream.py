"""A sink that Spark's structured streaming wrote, once it is moved and has what failed tasks leave."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from lake_client import served
from seaweed import Seaweed


def test_a_streaming_sink_has_only_its_committed_files(s3: Seaweed, tmp_path: Path) -> None:
    settings = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    script = Path(__file__).with_name("write_stream.py")
    subprocess.run([sys.executable, script, tmp_path], env=settings, cwd=tmp_path, check=True)
    lake = tmp_path / "lake"
    lake.mkdir()
    sink = (tmp_path / "sink").rename(lake / "t")
    assert (sink / "_spark_metadata/1.compact").exists()
    committed = next(sink.glob("part=*/*.parquet"))
    shutil.copy(committed, committed.with_name("part-00000-failed.snappy.parquet"))
    committed.with_name("part-00000-running.snappy.parquet").write_bytes(b"PAR1")
    s3.upload(lake, "stream/")
    for root in (lake, "s3://lake/stream"):
        with served(root) as client:
            rows = client.rows("SELECT part, count(*), max(id) FROM t GROUP BY ALL ORDER BY ALL")
            assert rows == [("a/b c+%0", 15, 28), ("a/b c+%1", 15, 29)]
