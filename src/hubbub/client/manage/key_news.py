"""Telling the hubs that a home uses of a rotation or a revocation."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hubbub.client.app_client import AppClient
from hubbub.client.link.login import LOCAL
from hubbub.client.link.request import LinkBrokenError
from hubbub.client.link.session import Session
from hubbub.client.trust import joined_hubs
from hubbub.keys import store
from hubbub.keys.key import Key
from hubbub.local.home import Home
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.version import REVISION

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame

TIMEOUT_SECONDS = 10


def _holder(client: AppClient, key: Key) -> str | None:
    """Return the id of the agent that holds this key, or held one of its forerunners."""
    earlier = [each.get("old_agent_id") for each in key.rotations[-limits.ROTATIONS :]]
    for key_id in [key.id, *reversed(earlier)]:
        try:
            return str(client.request("KEYS", name=f"@{key_id}")["agent_id"])
        except HubbubError as error:
            if error.code != "RECIPIENT_NOT_FOUND":
                raise
    return None


def hubs_of(home: Home) -> list[str]:
    """Return the local hub if it has ever run, those of the projects, and HUBBUB_URL."""
    named = os.environ.get("HUBBUB_URL", "")
    urls = ([LOCAL] if os.path.exists(home.store) else []) + joined_hubs.in_use(home)
    return list(
        dict.fromkeys(urls + ([joined_hubs.spelt(named)] if named.startswith("ws") else []))
    )


def announce(home: Home, url: str, key: Key) -> bool:
    """Have a hub follow the key's rotations. Return False if it knows none of its keys."""
    is_persons = key._path == os.path.realpath(store.path_of(home))
    if url == LOCAL or (joined_hubs.at(home, url) and not is_persons):
        # Asking first, because a login with a key that is new there would make an agent.
        with AppClient(Session(url=url)) as client:
            if not (holder := _holder(client, key)):
                return False
            if holder == client.me.id:
                client.add_key(key)
                return True
    with AppClient(Session(key=key, url=url)):
        return True


def revoke(home: Home, url: str, notice: Frame) -> bool:
    """Hand in a revocation. Return whether the hub knew the key."""
    if url == LOCAL:
        with AppClient(Session(url=url)) as client:
            return bool(client.request("REVOKE_KEY", notice=notice)["known"])
    from hubbub.client.link.websocket import ask_once

    # With no login, for which the key itself may be needed.
    frame = {"type": "REVOKE_KEY", "native": REVISION, "notice": notice}
    joined = joined_hubs.at(home, url)
    try:
        return bool(ask_once(url, frame, TIMEOUT_SECONDS, joined.pin if joined else None)["known"])
    except (LinkBrokenError, TimeoutError) as error:
        raise HubbubError("CONNECTION_TIMEOUT", f"The hub at {url} did not answer.") from error
