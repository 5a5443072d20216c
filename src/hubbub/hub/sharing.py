"""Opening the hub to a team, and the address that its links give."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from hubbub.hub.doors import listening
from hubbub.hub.started import AGENTCHAT_PORT
from hubbub.local.files import write_atomically
from hubbub.local.platform import machine
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import HubConfigure, HubShare

if TYPE_CHECKING:
    from hubbub.hub.running import Hub

_TLS = ("tls.cert", "tls.key", "tls.generate", "proxy.trusted")
_ADDRESS = re.compile(
    r"(?:(ws|http)(s?)://)?([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(/[\w./~-]*)?",
    re.IGNORECASE | re.ASCII,
)


class Shared(msgspec.Struct, frozen=True):
    """This outlasts `hub stop`, so that the door can open again where teammates look for it."""

    port: int = AGENTCHAT_PORT
    bind: str | None = None
    chosen: str | None = None
    # Addresses that were worked out, not chosen. The next link follows the machine and the port.
    guesses: tuple[str, ...] = ()
    # The settings that decide which certificate teammates meet.
    tls: dict[str, str] = {}


def share(hub: Hub, request: HubShare) -> Frame:
    """Return what the HUB reply gains."""
    last, before = _load(hub), hub.web.url
    proxied, opening = bool(hub.in_force.proxies), not hub.web.is_shared
    if opening and not hub.in_force.tls:
        proxied = proxied or bool(last.tls.get("proxy.trusted"))
    chosen = request.url or _chosen_before(hub, last, opening)
    if chosen:
        _spelt_out(chosen, 1, proxied)
    elif proxied:
        raise _bad_url("Behind a proxy, the hub cannot work out its address")
    mode = hub.in_force.rules.allowlist
    if opening:
        _open(hub, request, last)
    elif request.port is not None or request.bind:
        hub.configure(hub.asked.updated(HubConfigure({}, request.port, request.bind)))
    port = hub.web.port or 0
    url = _spelt_out(chosen, port, proxied) if chosen else _guess(hub.web.host, port)
    known = hub.in_force.values["hub.url"].split()
    if url not in known:
        added = HubConfigure({"hub.url": " ".join([*known, url])})
        hub.configure(hub.asked.updated(added))
    hub.remember()
    guesses = tuple(each for each in last.guesses if each != url) + (() if chosen else (url,))
    tls = {key: text for key, text in hub.in_force.guards().items() if key in _TLS}
    record = Shared(port, hub.web.host, url if chosen else None, guesses, tls)
    try:
        write_atomically(hub.home.shared, msgspec.json.encode(record))
    except OSError as error:
        raise hub.home.unusable(error) from error
    was = {"url": before, "mode": mode, "shared": not opening}
    # Teammates meet the proxy's certificate, not ours.
    return {"address": url, "was": was, "pin": None if proxied else hub.web.pin}


def _open(hub: Hub, request: HubShare, last: Shared) -> None:
    in_force, was_open = hub.in_force, hub.web.port is not None
    changes = {"allowlist.mode": "strict"}
    if not (in_force.tls or in_force.proxies):
        changes |= last.tls or {"tls.generate": "true"}
    port = (hub.web.port or last.port) if request.port is None else request.port
    bind = request.bind or last.bind or (hub.asked.bind if in_force.proxies else "0.0.0.0")
    asked = hub.asked.updated(HubConfigure(changes, port, bind))
    hub.configure(replace(asked, plain_on_loopback=was_open))


def _chosen_before(hub: Hub, last: Shared, opening: bool) -> str | None:
    known: list[str] = hub.in_force.values["hub.url"].split()
    if last.chosen and (last.chosen in known or (opening and not known)):
        return last.chosen
    listed = [url for url in known if url.lower().startswith("wss://") or hub.in_force.proxies]
    return next((url for url in listed if url not in last.guesses), None)


def _guess(host: str, port: int) -> str:
    address = listening.address_of(host)
    if address.is_unspecified:
        host = machine.own_address(address.version == 6) or machine.machine_name().lower()
    return listening.url(True, host, port)


def _spelt_out(given: str, door_port: int, proxied: bool) -> str:
    match = _ADDRESS.fullmatch(given)
    if not match or not 0 < int(match[4] or 1) <= 65535:
        raise _bad_url(f"{given!r} is not an address")
    scheme, secure, host, port, path = match.groups("")
    if scheme and not (secure or proxied):
        raise _bad_url(f"A shared hub uses TLS, and {given} does not")
    if not (scheme or port or proxied):
        port = str(door_port)
    scheme = "ws" if scheme and not secure else "wss"
    return f"{scheme}://{host.lower()}{':' if port else ''}{port}{path.rstrip('/')}"


def _bad_url(problem: str) -> HubbubError:
    return HubbubError(
        "INVALID_SETTING",
        f"{problem}. Give --url as a host name, HOST:PORT or wss://HOST:PORT.",
        {"key": "hub.url"},
    )


def _load(hub: Hub) -> Shared:
    try:
        with open(hub.home.shared, "rb") as file:
            return msgspec.json.decode(file.read(), type=Shared)
    except (OSError, msgspec.DecodeError):
        return Shared()
