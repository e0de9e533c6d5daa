import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["detect", "--help"]])
def test_help_on_a_full_disk_names_the_cause(arguments):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([sys.executable, "-m", "streamlaugh", *arguments], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode and b"No space left" in done.stderr and b"Traceback" not in done.stderr
