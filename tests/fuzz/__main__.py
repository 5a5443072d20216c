"""Fuzz the parsers with atheris, one after another. The first failure of each is kept."""

import argparse
import contextlib
import io
import os
import random
import shutil
import sys
import tempfile

import atheris

from tests.support.environment import REPOSITORY, bare_environment

# atheris would print a line for each module.
with contextlib.redirect_stderr(io.StringIO()), atheris.instrument_imports(include=["hubbub"]):
    from tests.fuzz import values
    from tests.fuzz.targets import TARGETS

STATE = REPOSITORY / ".dev/fuzzing"
# An input of at most 8 KiB that needs more than this has found unbounded work.
BOUNDS = ("-max_len=8192", "-timeout=5", "-rss_limit_mb=1024")


def mutate(data, most, seed):
    chance = random.Random(seed)
    changed = chance.random() < 0.7 and values.with_another_value(data, chance)
    return changed[:most] if changed else atheris.Mutate(data, most)


def fuzz(name, seconds, scratch):
    os.chdir(scratch)
    os.environ.clear()
    os.environ.update(bare_environment(scratch))
    target, seeds = TARGETS[name]
    (corpus := STATE / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-verbosity=0"]
    arguments = [name, str(corpus), *BOUNDS, *options, "-print_final_stats=1"]
    atheris.Setup(arguments, target, custom_mutator=mutate)
    atheris.Fuzz()


def survives(name, seconds):
    print(f"== {name}", flush=True)
    # libFuzzer ends its process. A fork spares each target the seconds that instrumenting takes.
    # Not multiprocessing: its children skip the exit handler that saves a failing input.
    scratch = tempfile.mkdtemp()
    if not (child := os.fork()):
        sys.exit(fuzz(name, seconds, scratch))
    _, status = os.waitpid(child, 0)
    shutil.rmtree(scratch)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=20, help="for each (default: 20)")
    args = parser.parse_args()
    if unknown := set(args.names) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}; choose from {', '.join(TARGETS)}")
    if args.seconds < 1:
        parser.error("--seconds must be at least 1")  # To libFuzzer, 0 is for ever.
    os.nice(10)
    names = args.names or TARGETS
    if failed := [name for name in names if not survives(name, args.seconds)]:
        return f"Failed: {', '.join(failed)}. The inputs are in {STATE}."
    print(f"Nothing failed in {args.seconds} s each of: {', '.join(names)}.")
    return 0


sys.exit(main())
