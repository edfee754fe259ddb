import os
import subprocess
import sys

import pytest

from rote_jupyter.record.workspace import Workspace
from tests.archive.conftest import record

MEGABYTES = int(os.environ.get("ROTE_TEST_ARCHIVE_MB", "600"))
BODY_MEGABYTES = int(os.environ.get("ROTE_TEST_BODY_MB", "10"))
PEAK = """
import sys
from rote_jupyter.cli import main
assert main(sys.argv[1:]) == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_archiving_and_restoring_hold_few_bodies_at_once():
    workspace = Workspace("big")
    for _ in range(MEGABYTES // BODY_MEGABYTES):
        record(workspace, body=os.urandom(BODY_MEGABYTES * 100_000) * 10)
    workspace.close()
    for words in (["big", "--remove"], ["restore", "big"]):
        done = subprocess.run(
            [sys.executable, "-c", PEAK, "archive", *words], check=True, capture_output=True
        )
        print(words, peak := int(done.stdout.split()[-1]) / 1000, "MB")
        assert peak < 500
    restored = Workspace("big")
    assert sum(unit.source.stat().st_size for unit in restored) == MEGABYTES * 10**6
    restored.remove()
