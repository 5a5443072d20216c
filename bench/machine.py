"""One sentence on when, where and with which versions a run is made."""

import os
import platform
import re
import sqlite3
import subprocess
import time
from pathlib import Path

import psutil

from bench.nats import NATS
from bench.rig import HOMES, Rig
from hubbub.protocol.version import VERSION


def describe(rig: Rig) -> str:
    programs = [f"hubbub {VERSION}", f"Python {platform.python_version()}"]
    programs.append(f"SQLite {sqlite3.sqlite_version}")
    if NATS:
        programs.append(f"nats-server {version_of(NATS)}")
    if rig.original and (server := psutil.Process(rig.original.pid)).name() == "node":
        programs.append(f"Node {version_of(server.exe())}")
    return (
        f"{time.strftime('%Y-%m-%d')}, on {platform.system()} {platform.machine()} with "
        f"{os.cpu_count()} cores ({processor()}), {psutil.virtual_memory().total / 2**30:.0f} GiB "
        f"and {file_system()}, at a load of {os.getloadavg()[0]:.1f}; {', '.join(programs)}; "
        f"`--rounds {rig.rounds} --seconds {rig.seconds:g}`"
    )


def version_of(program: str) -> str:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    return said.stdout.strip().rpartition("v")[2]


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return named[1] if named else platform.processor() or "unknown processor"


def file_system() -> str:
    mounts = [m for m in psutil.disk_partitions(all=True) if HOMES.is_relative_to(m.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype
