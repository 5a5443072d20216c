"""The first login to a shared hub, which nothing in the home points at yet."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hubbub.client.app_client import AppClient
from hubbub.client.link.login import LOCAL
from hubbub.client.link.session import Session
from hubbub.client.link.websocket import is_loopback
from hubbub.client.manage.join_link import JoinLink
from hubbub.client.trust import joined_hubs
from hubbub.client.trust.joined_hubs import JoinedHub
from hubbub.keys import store
from hubbub.local.home import Home
from hubbub.local.platform.machine import login_name
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import check_name

if TYPE_CHECKING:
    from hubbub.client.link.request import Frame

TIMEOUT_SECONDS = 15


class _Visit(Session):
    """Acts as the person on `joined`, whatever the environment says."""

    def __init__(self, home: Home, joined: JoinedHub, token: str | None) -> None:
        super().__init__(home=home.path, url=LOCAL, timeout=TIMEOUT_SECONDS, warn=lambda _: None)
        self.use(joined)
        self._person = {"kind": "person", "name": joined.name, "invite": token}

    def _identity(self) -> Frame:
        return self._person


def name_on(home: Home, joined: JoinedHub, token: str | None = None) -> str:
    """Log in as the person, and return their name there. In a cluster, `joined` gains its id."""
    session = _Visit(home, joined, token)
    with AppClient(session) as client:
        joined.hub_id = session.hub_id if session.failover else ""
        return client.me.name


def join(home: Home, link: JoinLink, name: str | None, allow_plain: bool) -> JoinedHub:
    """Return the hub once it has let the person in. Only their key is stored by then."""
    known = joined_hubs.at(home, link.url, or_left=True)
    exposed = [
        address
        for address in link.url.split(",")
        if address.startswith("ws://")
        and not is_loopback(urlsplit(address).hostname or "")
        and not joined_hubs.at(home, address, or_left=True)
    ]
    if exposed and not allow_plain:
        raise HubbubError(
            "HUB_UNTRUSTED",
            f"{exposed[0]} has no TLS, so anyone on the way could read and change your mail. Ask "
            "for a wss:// link or, on a network that is itself encrypted, add --allow-plain.",
            {"url": link.url},
        )
    # Checked first, because a new key keeps the name.
    name = check_name(name) if name else known.name if known else login_name()
    pin = known.pin if known and not link.token else link.pin
    home.create()
    store.load_or_generate(store.path_of(home), name)
    joined = JoinedHub(link.url, pin, name)
    try:
        joined.name = name_on(home, joined, link.token)
        return joined
    except HubbubError as error:
        if error.code != "NAME_TAKEN":
            raise
        advice = (
            f"The name {name} is taken on that hub. The link is still good: add --name with "
            f"another. If that is you on another machine, ask for `hubbub invite --for {name}`."
        )
        raise HubbubError(error.code, advice, error.details) from error
