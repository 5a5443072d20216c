"""Simulate a hub and clients under faults; check every promise. See docs/internals/proof.md."""

import argparse
import hashlib
import logging
import sys
import time
import traceback
from collections import Counter

from tests.sim.machine import CRASHES
from tests.sim.world import RunFailedError, simulate


def plans(options):
    """Yield each run's seed and its one crash, if it is to have just one."""
    for seed in range(options.seed, options.seed + options.runs):
        if options.every_commit:
            # Commit 0 never comes, so this run only counts them.
            commits = simulate(seed, options.commands, (0, None)).counts["commits"]
            yield from ((seed, (n + 1, crash)) for n in range(commits) for crash in CRASHES)
        else:
            yield seed, None


def main():
    parser = argparse.ArgumentParser(prog="./dev sim", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed (default 1)")
    parser.add_argument("--runs", type=int, default=1, help="how many seeds (default 1)")
    parser.add_argument("--commands", type=int, default=5000, help="in a run (default 5000)")
    parser.add_argument(
        "--every-commit",
        action="store_true",
        help="repeat each run with one crash before, during and after each commit in turn",
    )
    options = parser.parse_args()
    if min(options.runs, options.commands) < 1:
        parser.error("--runs and --commands must be at least 1, or nothing is checked")
    # The hub would report each full disk and slow reader. A rule that fails is worth seeing.
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: bool(record.exc_info))
    logging.basicConfig(handlers=[handler])
    totals = {name: Counter() for name in ("Work", "Faults", "Requests granted", "Refusals")}
    digest, passed, failed = hashlib.sha256(), 0, 0
    for seed, crash_at in plans(options):
        try:
            world = simulate(seed, options.commands, crash_at)
        except RunFailedError as error:
            traceback.print_exception(error.__cause__)
            print(f"FAILED: {error}\n", file=sys.stderr)
            failed += 1
            continue
        found = world.counts, world.faults, world.checker.succeeded, world.checker.refusals
        for total, counts in zip(totals.values(), found, strict=True):
            total.update(counts)
        digest.update(world.checker.digest.digest())
        passed += 1
        if options.runs > 1 and not crash_at:
            print(f"seed {seed} held", file=sys.stderr)
    if failed:
        sys.exit(f"{failed:,} of {passed + failed:,} runs failed.")
    for name, total in totals.items():
        print(
            f"{name}: " + "; ".join(f"{what} {n:,}" for what, n in total.most_common()), end="\n\n"
        )
    print(f"Digest of all that the hub wrote: {digest.hexdigest()[:16]}")
    print(
        f"Every promise held. Runs: {passed:,}; commands: {totals['Work']['commands']:,}; "
        f"faults: {totals['Faults'].total():,}; CPU: {time.process_time():.0f} s."
    )


main()
