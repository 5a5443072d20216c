"""What `hubbub connect` is given: a link from `hubbub invite`, or a hub's bare address."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from hubbub.client import teams
from hubbub.protocol.errors import HubbubError

LONGEST = 4096
_URL = re.compile(r"(?:wss?|https?)://[^\s<>\"'`|()\u2018-\u201f]+", re.IGNORECASE)
_ADDRESS = re.compile(r"wss?://(\[[0-9a-f:.]+\]|[a-z0-9._-]+):\d+(/[\w./~%-]*)?", re.ASCII)
_INVITATION = re.compile(r"([\w-]+)(?:\.([0-9a-fA-F]{64}))?", re.ASCII)
# A terminal or a mail program breaks a long line, and a chat adds characters that nobody sees.
_BREAKS = re.compile(
    r"[ \t]*[\r\n]+[ \t>]*(?=[\w./-]*\W*$|[\w./-]+[\r\n])|[\u200b-\u200d\u2060\ufeff\xad]"
)


class JoinLink(NamedTuple):
    """`url` has commas between the addresses of a cluster."""

    url: str
    token: str | None = None
    pin: str | None = None


def parse(pasted: str) -> JoinLink:
    """Find the link in `pasted`. No error quotes it, since its token lets anyone in."""
    if "/join/" not in pasted and len(pasted) <= LONGEST:
        pasted = re.sub(r"[\s,]+(?=wss?://)", ",", pasted)
    found = _URL.search(_BREAKS.sub("", pasted)) if len(pasted) <= LONGEST else None
    if not found:
        raise _invalid("That is no link: one begins with wss://")
    # Only an IPv6 address ends with a bracket of its own.
    ends = ".,;:!?*/" + ("]" if found[0].count("]") > found[0].count("[") else "")
    text = re.sub("(^|,)http", r"\1ws", found[0].rstrip(ends), flags=re.IGNORECASE)
    address, has_invitation, rest = re.split("[?#]", text)[0].partition("/join/")
    url = teams.spelt(address)
    addresses = url.split(",")
    if "@" in address or not all(
        _ADDRESS.fullmatch(each) and _has_port(each) for each in addresses
    ):
        raise _invalid("The link's address is not of the form wss://HOST:PORT")
    if not (has_invitation or address.endswith("/join")):
        return JoinLink(url)
    if not (invitation := _INVITATION.fullmatch(rest.rstrip("/"))):
        raise _invalid("The link is cut short, or has something added")
    if invitation[2] and any(each.startswith("ws://") for each in addresses):
        raise _invalid("The link names a certificate, so it must begin with wss://")
    return JoinLink(url, invitation[1], invitation[2] and invitation[2].lower())


def _has_port(url: str) -> bool:
    try:
        return bool(urlsplit(url).port)
    except ValueError:
        return False


def _invalid(cause: str) -> HubbubError:
    return HubbubError("INVALID_INVITE", f"{cause}. Copy all of what `hubbub invite` printed.")
