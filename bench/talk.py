"""From Enter in one talk app to the text on the terminal of another, each on a real pty."""

import os
import select
import statistics
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.figures import Reading
from bench.rig import HUBBUB, REPOSITORY, BenchError, Rig, User, new_user

MESSAGES_A_ROUND = 20
PATIENCE_S = 30
# Nobody presses Enter in the same instant as the last letter.
QUIET_S = 0.1


def measure(rig: Rig) -> dict[str, Reading]:
    with new_user() as user:
        for name in "ann", "ben":
            user.run(HUBBUB, "register", name)
        with talking(user, "ann", "ben") as ann, talking(user, "ben", "ann") as ben:
            for terminal in ann, ben:
                wait_for(terminal, b"No messages yet")
            turns = [(ann, ben), (ben, ann)] * (MESSAGES_A_ROUND * rig.rounds // 2)
            timings = [one_message(*turn, b"word%04d" % n) for n, turn in enumerate(turns)]
    return {"ms": Reading(statistics.median(timings))}


def one_message(sender: int, receiver: int, word: bytes) -> float:
    os.write(sender, word)
    wait_for(sender, word)
    while ready := select.select([sender, receiver], [], [], QUIET_S)[0]:
        read(ready[0])
    started = time.perf_counter()
    os.write(sender, b"\r")
    wait_for(receiver, word)
    return (time.perf_counter() - started) * 1000


@contextmanager
def talking(user: User, actor: str, partner: str) -> Iterator[int]:
    """Yield the terminal's end of an 80x24 pty that runs the app."""
    terminal, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    process = subprocess.Popen(
        [HUBBUB, "talk", partner, "--as", actor],
        env=user.environment | {"TERM": "xterm-256color"},
        cwd=REPOSITORY,
        stdin=device,
        stdout=device,
        stderr=device,
        start_new_session=True,
    )
    os.close(device)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


def wait_for(terminal: int, text: bytes) -> None:
    seen, deadline = b"", time.monotonic() + PATIENCE_S
    while text not in seen:
        if not select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            raise BenchError(f"the talk app did not show {text!r}; it ended with {seen[-300:]!r}")
        seen += read(terminal)


def read(terminal: int) -> bytes:
    try:
        if output := os.read(terminal, 65536):
            return output
    except OSError:
        pass  # Linux reports the end of a pty as an error.
    raise BenchError("the talk app ended early")
