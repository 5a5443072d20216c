"""Sending and listening in one line, each with a connection of its own."""

from __future__ import annotations

from hubbub.client.blocking import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Generator, Sequence

    from hubbub.client.operations.outgoing import Body, Files
    from hubbub.client.results import Agent, Message, Sent


def send(
    to: Agent | str | None,
    body: Body,
    *,
    type: str | None = None,
    attach: Files = (),
    reply_to: Message | Sent | str | None = None,
    replaces: Message | Sent | str | None = None,
    urgent: bool = False,
    key: str | None = None,
    encrypt: bool | None = None,
    sign: bool = False,
    name: str | None = None,
    register: bool = False,
    home: str | os.PathLike[str] | None = None,
    url: str | Sequence[str] | None = None,
    timeout: float | None = None,
) -> Sent:
    """Send one message, as the script `name`, else as $HUBBUB_AS, else as the person.

    See `Client` and `Client.send`. For many messages, keep a `Client`.
    """
    client = Client(name, register=register, home=home, url=url)
    try:
        return client.send(
            to,
            body,
            type=type,
            attach=attach,
            reply_to=reply_to,
            replaces=replaces,
            urgent=urgent,
            key=key,
            encrypt=encrypt,
            sign=sign,
            timeout=timeout,
        )
    finally:
        client.close()


def listen(
    name: str | None = None,
    *,
    register: bool = False,
    home: str | os.PathLike[str] | None = None,
    url: str | Sequence[str] | None = None,
    timeout: float | None = None,
) -> Generator[Message, None, None]:
    """Yield the mail of the script `name`, which `register` creates. See `Client.listen`."""
    with Client(name, register=register, home=home, url=url) as client:
        yield from client.listen(timeout=timeout)
