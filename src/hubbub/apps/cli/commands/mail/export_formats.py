"""One message as a line of JSON or a section of Markdown. `saved` is its attachments' paths."""

from __future__ import annotations

import json
import re

from hubbub.apps.cli.layout import counted
from hubbub.client.results import Message
from hubbub.local import text

# What Markdown or HTML would act on inside a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]|#(?=#*\s*$)")


def as_json_line(message: Message, saved: list[str]) -> str:
    fields = message.to_json()
    for attachment, path in zip(fields["attachments"], saved, strict=False):
        attachment["path"] = path
    # All ASCII: a lone surrogate survives, and no reader finds a line end inside a body.
    return json.dumps(fields) + "\n"


def as_markdown(message: Message, saved: list[str]) -> str:
    """A body is an indented code block. Unlike a fence, nothing in it starts at the left edge."""
    fields = message.to_json()
    sender = text.speaker(message.sender, message.sender_kind, message.sender_id)
    kind = "" if message.sender_kind == "guest" else f" ({message.sender_kind})"
    marks = [
        f"{message.sent_at:%Y-%m-%d %H:%M:%S} UTC",
        message.state,
        message.urgent and "urgent",
        message.question and "question",
        message.sealed and "sealed",
        message.signed_by and f"signed by key {message.signed_by}",
        {"json": "JSON", "bytes": "bytes in base64"}.get(message.type),
        message.reply_to and f"reply to {message.reply_to}",
        message.replaces and f"replaces {message.replaces}",
    ]
    blocks = [
        "## " + _literal(f"{message.id} from {sender}{kind} to {message.to}"),
        _literal(", ".join(mark for mark in marks if mark)),
    ]
    if fields["body"]:
        blocks.append("\n".join(f"    {line}" for line in text.harmless_lines(fields["body"])))
    for place, file in enumerate(message.attachments):
        where = f", saved as {saved[place]}" if saved else ""
        blocks.append(_literal(f"Attached ({counted(file.size, 'byte')}): {file.name}{where}"))
    return "".join(f"{block}\n\n" for block in blocks)


def _literal(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.harmless(words))


FORMATS = {"jsonl": as_json_line, "markdown": as_markdown}
