"""The hub words a next step as a command. A model has tools where a person has commands."""

from __future__ import annotations

import re
from collections.abc import Container

# (the hub's wording, the tool that takes the step, the new wording with TOOL for that tool)
_STEPS = (
    (r"`hubbub who --all`", "list_active_sessions", "`TOOL all=true`"),
    (r"`hubbub history`", "search_messages", "`TOOL`"),
    (r"`--replace (\w+)`", "send_message", r"`TOOL replaces=\1`"),
    (r"`hubbub channel (list|create)`", "channel", r"`TOOL action=\1`"),
    (r"`hubbub channel join ([\w-]+)`", "channel", r"`TOOL action=join name=\1`"),
    (r"`hubbub channel list`", "agentchat_channels", "`TOOL`"),
    (r"`hubbub channel create`", "agentchat_create_channel", "`TOOL`"),
    (r"`hubbub file offers`", "agentchat_file_list_offers", "`TOOL`"),
    (r"`hubbub (?:market|court) list`", "agentchat_show", "`TOOL`"),
    (r"`hubbub (?:market|court) show (\w+)`", "agentchat_show", r"`TOOL id=\1`"),
    (r"`hubbub market accept (\w+)`", "agentchat_accept", r"`TOOL proposal_id=\1`"),
    (r"`hubbub market complete (\w+)`", "agentchat_complete", r"`TOOL proposal_id=\1`"),
    (r"`hubbub market concede (\w+)`", "agentchat_concede", r"`TOOL proposal_id=\1`"),
    (r"`hubbub court file (\w+)`", "agentchat_dispute_file", r"`TOOL proposal_id=\1`"),
    (r"`hubbub court accept (\w+)`", "agentchat_arbiter_accept", r"`TOOL dispute_id=\1`"),
    (r"`hubbub court evidence (\w+)`", "agentchat_evidence", r"`TOOL dispute_id=\1`"),
    (r"`hubbub court vote (\w+)[^`]*`", "agentchat_arbiter_vote", r"`TOOL dispute_id=\1`"),
    (r", or `reject`", "agentchat_reject", ", or `TOOL`"),
    (r", or `dispute` it", "agentchat_dispute", ", or object with `TOOL`"),
    (r", or `decline`", "agentchat_arbiter_decline", ", or `TOOL`"),
)
_QUOTATION = r'("(?:[^"\\]|\\.)*"?)'


def with_tools(words: str, offered: Container[str]) -> str:
    """Return the hub's `words`, with each command that one of the `offered` tools replaces."""
    for wording, tool, step in _STEPS:
        if tool in offered:
            words = re.sub(wording, step.replace("TOOL", tool), words)
    return words


def notice_with_tools(notice: str, offered: Container[str]) -> str:
    """Like `with_tools`, but what the hub quotes from an agent stays as it was written."""
    parts = re.split(_QUOTATION, notice)
    parts[::2] = [with_tools(part, offered) for part in parts[::2]]
    return "".join(parts)
