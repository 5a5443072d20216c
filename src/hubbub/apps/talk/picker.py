"""Choosing a conversation."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList

from hubbub.apps.talk.partners import Partner
from hubbub.apps.talk.widgets import Bar, PlainApp, key_hints, presence
from hubbub.local import text

WIDEST_NAME = 28


class Picker(PlainApp[str]):
    """`run` returns the address that was picked, or None."""

    CSS = """
    OptionList, OptionList:focus {
        height: 1fr; max-height: 100%; padding: 0 1;
        border: none; border-top: solid ansi_bright_black;
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    OptionList:focus > .option-list--option-highlighted {
        color: ansi_default; background: ansi_default; text-style: reverse;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+d,ctrl+c,escape,q", "quit")]

    def __init__(self, partners: list[Partner]) -> None:
        super().__init__()
        self._partners = partners

    def compose(self) -> ComposeResult:
        columns = min(max(text.width(each.name) for each in self._partners), WIDEST_NAME)
        yield Bar(Text("Talk to", "bold"))
        yield OptionList(*(_row(each, columns) for each in self._partners))
        yield Bar(key_hints(("↑↓", "choose"), ("Enter", "open"), ("Ctrl-D", "leave")))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.exit(self._partners[event.option_index].address)


def _row(partner: Partner, name_columns: int) -> Text:
    cells = [
        (Text(partner.name, "bold"), name_columns),
        (Text(partner.kind, "dim"), len("channel")),
        (presence(partner), len("● listening")),
        (Text(f"{partner.unread} unread" if partner.unread else "", "yellow"), len("999 unread")),
    ]
    for cell, columns in cells:
        cell.truncate(columns, overflow="ellipsis", pad=True)
    plan = Text(text.harmless(partner.plan or ""), "italic")
    return Text("  ").join([*(cell for cell, _ in cells), plan])
