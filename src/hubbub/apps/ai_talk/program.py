"""What the five scripts share: a command line in, one JSON object out, and an exit status."""

from __future__ import annotations

import argparse
import sys
import time

from hubbub.apps.ai_talk import config
from hubbub.apps.cli.command import UsageError
from hubbub.apps.cli.output import Output
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

SCRIPTS = ("hub", "register", "send", "check", "discover")


def main(script: str, words: list[str] | None = None) -> int:
    """Run the `run` of the module called `script`, and return the exit status."""
    output = Output(as_json=True)
    try:
        module = __import__(f"hubbub.apps.ai_talk.{script}", fromlist=["run"])
        module.run(sys.argv[1:] if words is None else words, output)
    except HubbubError as error:
        output.failure(error)
        return 2 if error.code == "INVALID_USAGE" else 1
    except OSError as error:
        problem = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
        output.failure(HubbubError("FILE_ERROR", f"{problem} Fix that, and try again."))
        return 1
    except KeyboardInterrupt:
        output.failure(HubbubError("INTERRUPTED", "Interrupted. It may have taken effect."))
        return 130
    return 0


class Parser(argparse.ArgumentParser):
    def __init__(self, script: str, about: str) -> None:
        super().__init__(prog=f"{script}.py", description=about, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message.rstrip('.')}. See `{self.prog} --help`.")

    def add_door(self, port_option: str) -> None:
        doors = self.add_mutually_exclusive_group()
        doors.add_argument(
            port_option,
            dest="port",
            type=number(config.PORT),
            help="the hub's port (default: 9000)",
        )
        doors.add_argument("--ipc", action="store_true", help="use a Unix socket instead of TCP")


def number(rule: config.Rule) -> Callable[[str], float]:
    def parse(word: str) -> float:
        if (value := rule.read(word)) is None:
            raise argparse.ArgumentTypeError(f"{word[:64]!r} is not {rule}")
        return value

    return parse


def now() -> str:
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{microseconds:06}Z"


def to_the_second(iso_time: str) -> str:
    return iso_time[:19] + "Z"
