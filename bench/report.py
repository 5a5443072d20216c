"""The results as a Markdown table, under a line that says what they were measured on."""

import os
import platform
import sqlite3

import psutil

from bench.figures import Figure, Reading
from bench.rig import HOMES

HEADINGS = ["Benchmark", "Figure", "hubbub", "Baseline", "Ratio", "Target", "Result"]


def describe_machine() -> str:
    mounts = [m for m in psutil.disk_partitions(all=True) if HOMES.is_relative_to(m.mountpoint)]
    disk = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}, store on {disk}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(name: str, baseline: str, figure: Figure, reading: Reading) -> list[str]:
    return [
        name,
        figure.label,
        number(reading.ours),
        "" if reading.baseline is None else f"{number(reading.baseline)} ({baseline})",
        "" if reading.ratio is None else f"{reading.ratio:.2f}x",
        str(figure.target or ""),
        figure.verdict(reading),
    ]


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(HEADINGS, *rows, strict=True)]
    lines = [HEADINGS, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
