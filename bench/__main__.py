"""Measure hubbub against its targets. Exits 1 if one is missed or a benchmark fails."""

import argparse
import sys

import psutil

from bench import report
from bench.catalogue import BENCHMARKS
from bench.figures import MISSED
from bench.rig import BenchError, Rig, Server


def parse() -> tuple[list[str], Rig]:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    add("--original-url", metavar="URL", help="an agentchat server here, with rate limits off")
    add("--original-pid", metavar="PID", type=int, help="that server's process id")
    add("--seconds", type=float, default=5, help="the length of one load run (default: 5)")
    add("--rounds", type=int, default=3, help="runs to take the median of (default: 3)")
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if (given.original_url is None) != (given.original_pid is None):
        parser.error("--original-url and --original-pid go together")
    if given.rounds < 1 or given.seconds <= 0:
        parser.error("--rounds and --seconds must be above 0")
    original = Server(given.original_url, given.original_pid) if given.original_url else None
    names = [name for name in BENCHMARKS if name in given.names or not given.names]
    return names, Rig(original, given.seconds, given.rounds)


def main() -> int:
    names, rig = parse()
    machine = report.describe_machine()
    rows, failed = [], False
    for name in names:
        print(f"bench: {name}", file=sys.stderr, flush=True)
        benchmark = BENCHMARKS[name]
        try:
            readings = benchmark.measure(rig)
        except (BenchError, psutil.Error) as error:
            print(f"bench: {error}", file=sys.stderr)
            rows.append([name, *[""] * (len(report.HEADINGS) - 2), "FAILED"])
            failed = True
            continue
        for figure in benchmark.figures:
            reading = readings[figure.key]
            rows.append(report.row(name, benchmark.baseline, figure, reading))
            failed |= figure.verdict(reading) == MISSED
    print(f"\n{machine}\n\n{report.table(rows)}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
