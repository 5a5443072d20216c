"""Telling a model what went wrong."""

from __future__ import annotations

from collections.abc import Container

from hubbub.apps.mcp.excerpts import label
from hubbub.apps.mcp.next_steps import with_tools
from hubbub.protocol.errors import HubbubError

MOST_BYTES = 600

# The hub words these steps for anyone, so the tool is added: (code, wording, tool)
_TOOLS_FOR = (
    ("TALK_BUSY", "End that one", "talk_end"),
    ("TALK_BUSY", "mail", "send_message"),
    ("PARTNER_ABSENT", "", "send_message"),
    ("NO_TALK", "", "talk_start"),
)


def explain(error: HubbubError, offered: Container[str]) -> str:
    """Return the cause and the next step, naming one of the `offered` tools if it can."""
    message = error.message
    if error.code == "SEND_TIMEOUT":
        message = (
            "The hub did not confirm the message, which may or may not be stored. "
            "Repeat this very call: it is stored only once."
        )
    message = with_tools(message, offered)
    # The person's history is not the agent's.
    message = message.replace(" `hubbub history` lists yours.", "")
    message = label(message, MOST_BYTES)
    for code, wording, tool in _TOOLS_FOR:
        if error.code == code and wording in error.message:
            message += f" Use `{tool}`."
    if "`hubbub " in message:
        message += " Leave that command to your user."
    return f"{message} [{error.code}]"
