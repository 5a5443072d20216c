"""From words to arguments.

argparse reads the options, and the operands are dealt out here: its own handling of `--`, and of
options between operands, differs from one Python version to the next.
"""

from __future__ import annotations

import argparse
import re

from hubbub.apps.cli.command import Argument, Command, UsageError, suggestion
from hubbub.local import values
from hubbub.protocol import limits, names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

WIDTH = 80
MOST_MESSAGES = 1_000_000_000
MOST_SECONDS = 1_000_000_000


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, arguments: list[Argument]) -> None:
        super().__init__(prog, add_help=False, allow_abbrev=False, formatter_class=_Formatter)
        for argument in arguments:
            self.add_argument(argument.name, help=argument.help, **argument.settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.removeprefix('argument ')}.")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # Without a width, argparse imports shutil to ask the terminal, on every run.
        super().__init__(prog, width=WIDTH, max_help_position=26)


def parse(command: Command, words: list[str]) -> argparse.Namespace:
    dashes = words.index("--") if "--" in words else len(words)
    args, operands = Parser("hubbub", command.options).parse_known_args(words[:dashes])
    for word in operands:
        if word.startswith("-") and re.fullmatch(r"--?[A-Za-z][\w-]*(=.*)?", word, re.DOTALL):
            option = word.partition("=")[0]
            near = suggestion(option, [known.name for known in command.options])
            advice = near or " Put `--` before text that starts with a dash."
            raise UsageError(f"There is no option {option}.{advice}")
    if args.actor == "":
        raise UsageError("--as got an empty name. If it comes from a variable, set that first.")
    _deal(command, operands + words[dashes + 1 :], args)
    return args


def _deal(command: Command, words: list[str], args: argparse.Namespace) -> None:
    for operand in command.operands:
        nargs = operand.settings.get("nargs")
        if not words and nargs not in ("?", "*"):
            raise UsageError(f"{operand.metavar} is missing. {command.missing_hint}".rstrip())
        if nargs in ("*", "+"):
            setattr(args, operand.name, [_convert(operand, word) for word in words])
            words = []
        else:
            setattr(args, operand.name, _convert(operand, words.pop(0)) if words else None)
    if words:
        takes_text = any(operand.name == "text" for operand in command.operands)
        advice = " Put quotes around a text of several words." if takes_text else ""
        raise UsageError(f"{words[0][:40]!r} is one argument too many.{advice}")


def _convert(operand: Argument, word: str) -> object:
    if operand.choices and word not in operand.choices:
        raise UsageError(f"{operand.metavar}: {word!r} is not one of {', '.join(operand.choices)}.")
    try:
        return operand.settings.get("type", str)(word)
    except argparse.ArgumentTypeError as error:
        raise UsageError(f"{operand.metavar}: {error}.") from error


def message_id(word: str) -> str:
    if not re.fullmatch(names.MESSAGE_ID, word.lower()):
        raise argparse.ArgumentTypeError(f"{word[:40]!r} is not a message id, such as m12")
    return names.message_id(names.message_number(word.lower()))


def channel_name(word: str) -> str:
    channel = word if word.startswith("#") else f"#{word}"
    if not re.fullmatch(names.CHANNEL, channel):
        raise argparse.ArgumentTypeError(f"{word[:40]!r} is not 1 to 31 letters, digits, _ or -")
    return channel


def not_a(kind: str, word: str) -> argparse.ArgumentTypeError:
    problem = f"{word[:40]!r} is not {kind}.{values.doubt(word)}"
    # The usage error adds the last full stop.
    return argparse.ArgumentTypeError(problem.removesuffix("."))


def seconds(word: str) -> float:
    if (length := values.duration(word)) is None or length >= MOST_SECONDS:
        raise not_a("a number of seconds or a length of time, such as 30, 0.5, 5m or 1h30m", word)
    return float(length)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def convert(word: str) -> int:
        if (number := values.whole(word)) is None or not least <= number <= most:
            raise not_a(f"a number from {least} to {most}", word)
        return number

    return convert


def limit_option(default: int | None) -> Argument:
    return Argument(
        "--limit",
        f"at most this many messages (default: {default or 'all'})",
        metavar="N",
        type=whole_number(1, MOST_MESSAGES),
        default=default,
    )


def message_option(name: str, help: str) -> Argument:
    return Argument(name, help, metavar="ID", type=message_id)


def _lifetime(word: str) -> float:
    if not (length := seconds(word)):
        raise argparse.ArgumentTypeError("it must be more than 0 seconds")
    if length > limits.TTL_SECONDS:
        raise argparse.ArgumentTypeError(
            f"it can be {limits.TTL_SECONDS // values.DAY} days at most"
        )
    return length


def ttl_option(help: str) -> Argument:
    return Argument(
        "--ttl", f"{help} (default: 3600)", metavar="SECONDS", type=_lifetime, default=3600
    )
