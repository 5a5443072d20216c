"""The ai-talk scripts: how soon a message is in the inbox file, and what a script costs."""

import json
import os
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.figures import Reading, timed
from bench.rig import REPOSITORY, BenchError, Rig, User, new_user

MESSAGES_A_ROUND, RUNS_A_ROUND, PATIENCE_S = 50, 10, 10
# What a stand-alone script of each kind could not do without.
IMPORTS = {
    "send": "import argparse, json, portalocker, zmq",
    "check": "import argparse, json, portalocker",
}


def run_script(user: User, script: str, *words: str) -> str:
    return user.run(sys.executable, str(REPOSITORY / "scripts" / f"{script}.py"), *words)


@contextmanager
def alpha_and_beta() -> Iterator[tuple[User, str, Path]]:
    """Yield a user with two listeners, the door's endpoint, and beta's inbox file."""
    with new_user() as user:
        root = Path(user.environment["HOME"], ".ai-talk")
        root.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            (root / "config.json").write_text(json.dumps({"port": probe.getsockname()[1]}))
        endpoint = json.loads(run_script(user, "hub", "start"))["endpoint"]
        try:
            for name in ("alpha", "beta"):
                run_script(user, "register", "--identity", name)
            yield user, endpoint, root / "beta" / "inbox.jsonl"
        finally:
            for name in ("alpha", "beta"):
                run_script(user, "register", "--identity", name, "--stop")


def measure_delivery(rig: Rig) -> dict[str, Reading]:
    from hubbub import Client

    timings = []
    with alpha_and_beta() as (user, endpoint, inbox), Client("alpha", url=endpoint) as alpha:
        inbox.touch()
        for _ in range(rig.rounds):
            for _ in range(MESSAGES_A_ROUND):
                time.sleep(0.02)  # Each message finds the listener at rest.
                size, started = os.path.getsize(inbox), time.perf_counter()
                alpha.send("beta", "The tests pass.")
                while os.path.getsize(inbox) == size:
                    if time.perf_counter() - started > PATIENCE_S:
                        raise BenchError("a message did not reach the inbox file")
                    time.sleep(0.0002)
                timings.append((time.perf_counter() - started) * 1000)
            run_script(user, "check", "--identity", "beta", "--clear")
    return {"ms": Reading(statistics.median(timings))}


def measure_scripts(rig: Rig) -> dict[str, Reading]:
    words = {
        "send": ["--from", "alpha", "--to", "beta", "--message", "The tests pass."],
        "check": ["--identity", "beta", "--clear"],
    }
    timings: dict[str, list[tuple[float, float]]] = {script: [] for script in words}
    with alpha_and_beta() as (user, _, _):
        for script in list(words) * RUNS_A_ROUND * rig.rounds:
            bare, _ = timed(user.run, sys.executable, "-c", IMPORTS[script])
            ours, _ = timed(run_script, user, script, *words[script])
            timings[script].append((ours, bare))
    return {
        script: Reading(*map(statistics.median, zip(*pairs, strict=True)))
        for script, pairs in timings.items()
    }
