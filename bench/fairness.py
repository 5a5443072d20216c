"""What one bad neighbour, in a process of its own, adds to another pair's delivery time."""

import base64
import itertools
import multiprocessing
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event

from bench.figures import Reading
from bench.line_client import PATIENCE_S, LineClient, line
from bench.rig import BenchError, Rig, new_user
from bench.wsload import PROSE
from hubbub.local.home import Home

PAUSE_S, BURST = 0.002, 500
STALLED_BYTES = 32 * 1024
# 9 MiB as base64, so the hub's output backs up all the way to the 8 MiB at which it hangs up.
STALLED_MESSAGES = 216
Neighbour = Callable[[Home, Event], None]


def be_quiet(home: Home, ready: Event) -> None:
    ready.set()
    time.sleep(PATIENCE_S * 60)


def flood(home: Home, ready: Event) -> None:
    """Send as fast as the socket takes it, without waiting for any acknowledgement."""
    with LineClient(home, "victim"), LineClient(home, "flooder") as flooder:
        burst = b"".join(line("MSG", to="victim", content=text) for text in PROSE[:BURST])

        def keep_sending() -> None:
            while True:
                flooder.socket.sendall(burst)

        threading.Thread(target=keep_sending, daemon=True).start()
        flooder.reply()
        ready.set()
        while True:
            flooder.reply()  # A refusal would make the flood cheap, so it ends the run.


def stall(home: Home, ready: Event) -> None:
    """Keep mail coming for a reader that takes nothing. When it is dropped, another follows."""
    content = base64.b64encode(os.urandom(STALLED_BYTES)).decode()
    with LineClient(home, "feeder") as feeder:
        for name in map("stalled-{}".format, itertools.count()):
            with LineClient(home, name, events=True):
                for _ in range(STALLED_MESSAGES):
                    feeder.call("MSG", to=name, content=content, content_type="bytes")
                    ready.set()
                    time.sleep(PAUSE_S)


NEIGHBOURS = {"quiet": be_quiet, "flood": flood, "stall": stall}


def measure(rig: Rig) -> dict[str, Reading]:
    runs: dict[str, list[float]] = {key: [] for key in NEIGHBOURS}
    for key in list(NEIGHBOURS) * rig.rounds:
        with new_user() as user:
            user.start_hub("limits.mailbox=1000000")
            with beside(NEIGHBOURS[key], user.home):
                runs[key].append(p99_ms(user.home, rig.seconds * 2 / 3))
    quiet = statistics.median(runs.pop("quiet"))
    rises = {key: Reading(statistics.median(each) - quiet) for key, each in runs.items()}
    return {"quiet": Reading(quiet)} | rises


@contextmanager
def beside(neighbour: Neighbour, home: Home) -> Iterator[None]:
    context = multiprocessing.get_context("fork")
    ready = context.Event()
    process = context.Process(target=neighbour, args=(home, ready))
    process.start()
    try:
        if not ready.wait(10):
            raise BenchError(f"the neighbour `{neighbour.__name__}` did not begin")
        yield
        if not process.is_alive():
            raise BenchError(f"the neighbour `{neighbour.__name__}` ended early")
    finally:
        process.kill()
        process.join()


def p99_ms(home: Home, seconds: float) -> float:
    """Time one message after another, from its send to the waiting recipient's hands."""
    timings, deadline = [], time.monotonic() + seconds
    with LineClient(home, "ann") as ann, LineClient(home, "ben") as ben:
        while time.monotonic() < deadline:
            ben.send("INBOX", wait=PATIENCE_S)
            time.sleep(PAUSE_S)
            content, started = PROSE[len(timings) % len(PROSE)], time.perf_counter()
            ann.send("MSG", to="ben", content=content, key=str(len(timings)))
            page = ben.reply()
            timings.append((time.perf_counter() - started) * 1000)
            if [message["content"] for message in page["messages"]] != [content]:
                raise BenchError("the recipient did not get just the message that was sent")
            ann.reply()
            ben.mark_read(page)
    return sorted(timings)[len(timings) * 99 // 100]
