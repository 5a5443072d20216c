"""50 MB from one local agent to another, each in its own process, and what it costs the hub."""

import hashlib
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import psutil

from bench.figures import Reading
from bench.rig import HUBBUB, REPOSITORY, BenchError, Rig, User, new_user
from hubbub import Client

MIB = 1024 * 1024
SIZE = 50 * MIB
PATIENCE_S = 60


def measure(rig: Rig) -> dict[str, Reading]:
    with new_user() as user:
        hub = psutil.Process(user.start_hub().pid)
        home = Path(user.environment["HOME"])
        # Random bytes are the worst case: they travel as base64.
        (home / "big.bin").write_bytes(os.urandom(SIZE))
        for name in "ann", "ben":
            user.run(HUBBUB, "register", name)
        before = peak = hub.memory_info().rss
        timings = []
        with Client("ben", home=home / ".hubbub") as ben:

            def watch(*_: int) -> None:
                nonlocal peak
                peak = max(peak, hub.memory_info().rss)

            for _ in range(rig.rounds):
                started = time.perf_counter()
                with offering(user, home / "big.bin") as sender:
                    tid = json.loads(ben.inbox(wait=PATIENCE_S)[0].body)["tid"]
                    ben.receive_files(tid, home / "in", overwrite=True, progress=watch)
                timings.append(time.perf_counter() - started)
                if sender.returncode or digest(home / "in/big.bin") != digest(home / "big.bin"):
                    raise BenchError("the file did not arrive as it was sent")
    return {"s": Reading(statistics.median(timings)), "mib": Reading((peak - before) / MIB)}


def offering(user: User, path: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [HUBBUB, "file", "send", "ben", str(path), "--as", "ann", "--json", "--timeout", "60"],
        env=user.environment,
        cwd=REPOSITORY,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
