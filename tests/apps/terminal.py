"""Running a program on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import termios


@contextlib.contextmanager
def terminal():
    """Yield the two ends of a terminal, as files: ours, and the program's."""
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as screen, open(theirs, "r+b", buffering=0) as device:
        yield screen, device


def on_terminal(cli, *arguments, columns=80, env=None):
    """Return all that a successful command writes to a terminal."""
    with terminal() as (screen, device):
        modes = termios.tcgetattr(device)
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(device, termios.TCSANOW, modes)
        env = {"TERM": "xterm-256color", "COLUMNS": columns, **(env or {})}
        process = cli.start(*arguments, stdout=device, env=env)
        device.close()
        written = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(screen.fileno(), 65536):
                written += chunk
    result = cli.finish(process)
    assert result.code == 0, result
    return written.decode()


def without_styles(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
