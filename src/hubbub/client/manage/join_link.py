"""What `hubbub connect` is given: a link from `hubbub invite`, or a hub's bare address."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from hubbub.client.trust import joined_hubs
from hubbub.protocol.errors import HubbubError

LONGEST = 4096
_URL = re.compile(r"(?:wss?|https?)://[^\s<>\"'`|()\u2018-\u201f]+", re.IGNORECASE)
_ADDRESS = re.compile(r"wss?://(\[[0-9a-f:.]+\]|[a-z0-9._-]+):\d+(/[\w./~%-]*)?", re.ASCII)
_INVITATION = re.compile(r"([\w-]+)(?:\.([0-9a-fA-F]{64}))?", re.ASCII)
# A terminal or a mail program breaks a long line, and a chat adds characters that nobody sees.
_BREAK = re.compile(r"[ \t]*[\r\n]+[ \t>]*(?=[\w./:\[\]%=&?-]*\W*$|[\w./:\[\]%=&?-]+[\r\n])")
_UNSEEN = re.compile(r"[\u200b-\u200d\u2060\ufeff\xad]")
MOST_REDIRECTS = 4


class JoinLink(NamedTuple):
    """`url` has commas between the addresses of a cluster."""

    url: str
    token: str | None = None
    pin: str | None = None


def parse(pasted: str) -> JoinLink:
    """Find the link in `pasted`. No error quotes it, since its token lets anyone in."""
    text = re.sub("(^|,)http", r"\1ws", _link_in(pasted), flags=re.IGNORECASE)
    address, has_invitation, rest = re.split("[?#]", text)[0].partition("/join/")
    url = joined_hubs.spelt(address)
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


def _link_in(pasted: str) -> str:
    """Return the one invitation in `pasted` or, if it shows no sign of one, its first address."""
    whole = _UNSEEN.sub("", pasted) if len(pasted) <= LONGEST else ""
    invites = "/join/" in unquote(unquote(re.sub(r"[\s>]", "", whole)))
    if not invites:
        whole = re.sub(r"[\s,]+(?=wss?://)", ",", whole)
    found = _URL.findall(_BREAK.sub("", whole))
    if not found:
        raise _invalid("That is no link: one begins with wss://")
    links = [_trimmed(_redirected_to(each)) for each in found]
    plain: list[str] = [re.split("[?#]", each)[0] for each in links]
    invitations = {each.rstrip("/"): None for each in plain if "/join/" in each}
    if len(invitations) > 1:
        raise _invalid("That holds several links, and only one can be used")
    if invitations:
        return next(iter(invitations))
    # What is left of a broken link can be the address of some other host.
    if invites or _trimmed(found[0]) not in whole:
        raise _invalid("The link is cut short, or broken by a space or a line end")
    return links[0]


def _redirected_to(url: str) -> str:
    """Mail and chat programs send a link through a page of their own, which has it in its query."""
    for _ in range(MOST_REDIRECTS):
        page, _, query = url.partition("?")
        inside = [value for _, value in parse_qsl(query) if _URL.fullmatch(value)]
        if not inside or "/join/" in page or not page.lower().startswith("http"):
            break
        url = inside[0]
    return url


def _trimmed(url: str) -> str:
    # Only an IPv6 address ends with a bracket of its own.
    return url.rstrip(".,;:!?*/" + ("]" if url.count("]") > url.count("[") else ""))


def _has_port(url: str) -> bool:
    try:
        return bool(urlsplit(url).port)
    except ValueError:
        return False


def _invalid(cause: str) -> HubbubError:
    return HubbubError("INVALID_INVITE", f"{cause}. Copy all of what `hubbub invite` printed.")
