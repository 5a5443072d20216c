"""What Linux knows about a process."""

import re
from pathlib import Path

import pytest


def _total(pattern, pid, files):
    paths = list(Path(f"/proc/{pid}").glob(files))
    if not paths:
        pytest.skip("this system has no /proc")
    return sum(int(value) for path in paths for value in re.findall(pattern, path.read_text()))


def context_switches(pid):
    return _total(r"ctxt_switches:\s+(\d+)", pid, "task/*/status")


def peak_memory(pid):
    return _total(r"VmHWM:\s+(\d+) kB", pid, "status") * 1024
