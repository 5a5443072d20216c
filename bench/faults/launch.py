"""Runs the drill in a network of its own, which has no route to anywhere else."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.rig import REPOSITORY, BenchError

UNSHARE = ["unshare", "--map-root-user", "--net"]
# Before pytest would, so that a failure shows what the hubs logged.
GIVE_UP_S = 170


def has_namespaces() -> bool:
    try:
        return not subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode
    except FileNotFoundError:
        return False


def run_drill(folder: Path, environment: dict[str, str]) -> dict[str, Any]:
    """Return the drill's record. `environment` is all that any of its processes gets."""
    # Debian puts `ip` in /usr/sbin.
    environment = environment | {"PATH": f"{environment['PATH']}:/usr/sbin"}
    command = [*UNSHARE, sys.executable, "-m", "bench.faults.drill", str(folder)]
    record, errors = folder / "record.json", folder / "errors.log"
    with record.open("w") as out, errors.open("w") as err:
        drill = subprocess.Popen(
            command, cwd=REPOSITORY, env=environment, stdout=out, stderr=err, start_new_session=True
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            drill.wait(GIVE_UP_S)
    finally:
        # However it ended, its servers must not outlive it.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(drill.pid, signal.SIGKILL)
    if drill.wait():
        raise BenchError(f"the drill ended with {drill.returncode}:\n{errors.read_text()}")
    return json.loads(record.read_text())
