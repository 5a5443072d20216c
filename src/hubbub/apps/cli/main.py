"""The entry point: find the command, run it, and turn a failure into a report and an exit code."""

from __future__ import annotations

import sys

from hubbub.apps.cli import table
from hubbub.apps.cli.command import Command, Group, UsageError, suggestion
from hubbub.apps.cli.output import Output
from hubbub.protocol.errors import HubbubError

EXIT_CODES = {"INVALID_USAGE": 2, "INTERRUPTED": 130}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    output = Output(as_json="--json" in _before_dashes(words))
    path: list[str] = []
    try:
        _dispatch(words, path, output)
    except UsageError as error:
        see = " ".join(["hubbub", "help", *path])
        failure = HubbubError(error.code, f"{error.message} See `{see}`.")
    except HubbubError as error:
        failure = error
    except KeyboardInterrupt:
        failure = HubbubError("INTERRUPTED", "Interrupted before the command finished.")
    else:
        return 0
    output.failure(failure)
    return EXIT_CODES.get(failure.code, 1)


def find(words: list[str], path: list[str]) -> Command | Group | None:
    """Move the words that name a command from `words` to `path`, and return that command."""
    name = _take_name(words, table.SUMMARIES, "a command")
    if name is None:
        return None
    path.append(name)
    found = table.load(name)
    if isinstance(found, Group):
        action = _take_name(words, found.summaries, f"a `hubbub {name}` command")
        if action is not None:
            path.append(action)
            return found.actions[action][1]
    return found


def _dispatch(words: list[str], path: list[str], output: Output) -> None:
    found = find(words, path)
    flags = _before_dashes(words)
    if "--help" in flags or "-h" in flags:
        _help(path, found, output)
    elif isinstance(found, Command):
        found.main(words, output)
    elif found is not None:
        raise UsageError(f"`hubbub {path[0]}` needs one of: {', '.join(found.actions)}.")
    elif "--version" in flags:
        from hubbub.protocol.version import VERSION

        output.result({"version": VERSION}, f"hubbub {VERSION}")
    elif words:
        raise UsageError("Name a command before its options.")
    else:
        _help(path, found, output)


def _help(path: list[str], found: Command | Group | None, output: Output) -> None:
    from hubbub.apps.cli.manual import print_help

    print_help(path, found, output)


def _take_name(words: list[str], known: dict[str, str], what: str) -> str | None:
    """Remove and return the first word after the options that every command has."""
    index = 0
    while index < len(words):
        word = words[index]
        if word in known:
            return words.pop(index)
        if not word.startswith("-"):
            raise UsageError(f"{word!r} is not {what}.{suggestion(word, list(known))}")
        if word not in ("--as", "--json", "--help", "-h") and not word.startswith("--as="):
            break
        index += 2 if word == "--as" else 1
    return None


def _before_dashes(words: list[str]) -> list[str]:
    return words[: words.index("--")] if "--" in words else words
