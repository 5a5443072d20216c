"""How a command describes itself. Parsing, help and shell completion all read this."""

from __future__ import annotations

from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Sequence
    from typing import Any

    from hubbub.apps.cli.output import Output


class Argument:
    """An option or an operand, with the settings of argparse's `add_argument`.

    An operand takes only `metavar`, `type`, `choices` and a `nargs` of "?" or "*" or "+". An
    option whose `metavar` is PATH or DIR is completed from the file system.
    """

    def __init__(self, name: str, help: str, **settings: Any) -> None:
        self.name = name
        self.help = help
        self.settings = settings
        self.is_option = name.startswith("-")
        self.takes_value = settings.get("action") != "store_true"
        self.metavar: str = settings.get("metavar", name.upper())
        self.choices: Sequence[str] = settings.get("choices", ())


def flag(name: str, help: str) -> Argument:
    return Argument(name, help, action="store_true")


COMMON_OPTIONS = (
    Argument("--as", "act as this registered script (or HUBBUB_AS)", metavar="NAME", dest="actor"),
    flag("--json", "print one JSON object, also on failure"),
    flag("--help", "print this help"),
)


class Command:
    """Override `main` for a command that cannot afford to import argparse."""

    def __init__(
        self,
        run: Callable[[Namespace, Output], None],
        *arguments: Argument,
        about: str,
        examples: Sequence[str],
        missing_hint: str = "",
    ) -> None:
        self.run = run
        self.operands = [argument for argument in arguments if not argument.is_option]
        self.options = [argument for argument in arguments if argument.is_option]
        self.options += COMMON_OPTIONS
        self.about = about
        self.examples = examples
        self.missing_hint = missing_hint

    def main(self, words: list[str], output: Output) -> None:
        from hubbub.apps.cli.parsing import parse

        self.run(parse(self, words), output)


class Group:
    """A command, such as `hub`, whose next word picks one of `actions`: (summary, command)."""

    def __init__(
        self, actions: dict[str, tuple[str, Command]], *, about: str, examples: Sequence[str]
    ) -> None:
        self.actions = actions
        self.summaries = {name: summary for name, (summary, _) in actions.items()}
        self.about = about
        self.examples = examples


class UsageError(HubbubError):
    """A wrong command line. `main` adds where to find the command's help."""

    def __init__(self, message: str) -> None:
        super().__init__("INVALID_USAGE", message)


def suggestion(word: str, known: Sequence[str]) -> str:
    """Return a sentence, with a space before it, that offers the nearest known word, or ""."""
    from difflib import get_close_matches

    nearest = [name for name in known if len(word.lstrip("-")) > 1 and name.startswith(word)]
    nearest += get_close_matches(word.lower(), known, n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
