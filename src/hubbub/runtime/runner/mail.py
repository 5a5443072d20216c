"""Mail in the prompt, for a program that has no tools with which to fetch it."""

from __future__ import annotations

from hubbub.client.manage.supervised import SupervisedClient
from hubbub.client.results import Message
from hubbub.runtime.runner.prompt import quoted

MOST_MESSAGES = 20
MOST_BODY_CHARACTERS = 8000


class QuotedMail:
    """It stays unread until the run has ended well, so a crash loses none."""

    def __init__(self, name: str) -> None:
        self._name = name
        with SupervisedClient(name) as client:
            unread = client.unread()
        self._messages, self.has_more = unread[:MOST_MESSAGES], len(unread) > MOST_MESSAGES
        self.paragraphs = [_paragraph(message) for message in self._messages]

    def mark_read(self) -> None:
        if self._messages:
            with SupervisedClient(self._name) as client:
                client.mark_read(self._messages)


def _paragraph(message: Message) -> str:
    body = message.body if isinstance(message.body, str) else "[binary data]"
    is_whole = body == message.body and len(body) <= MOST_BODY_CHARACTERS
    more = "" if is_whole and not message.attachments else f" (`hubbub show {message.id}` has more)"
    # A guest chooses its own nick, so the sender is quoted too.
    header = f"From {message.sender} ({message.sender_kind}) to {message.to}".replace("\n", " ")
    return f"Message {message.id}{more}:\n{quoted(header)}\n{quoted(body[:MOST_BODY_CHARACTERS])}"
