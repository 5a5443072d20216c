import pytest

from hubbub.client.manage.join_link import parse
from hubbub.protocol.errors import HubbubError

URL, TOKEN, PIN = "wss://hub.example:6667", "s3cret_T-1", "ab" * 32
LINK = f"{URL}/join/{TOKEN}.{PIN}"


@pytest.mark.parametrize(
    "pasted",
    [
        LINK,
        f"  <{LINK}>\r\n",
        f"Run `hubbub connect {LINK}`.",
        f"\u201c{LINK}\u201d",
        f"[{LINK}]",
        f"{LINK}/?utm_source=chat",
        f"{LINK}.",
        f"{LINK[:50]}\r\n  {LINK[50:80]}\n{LINK[80:]}",
        f"{LINK}\nIt works once.",
        f"{LINK[:40]}\u200b{LINK[40:]}",
        f"HTTPS://Hub.Example:6667/join/{TOKEN}.{PIN.upper()}",
    ],
)
def test_a_link_is_read_however_it_was_pasted(pasted):
    assert parse(pasted) == (URL, TOKEN, PIN)


def test_the_port_the_pin_and_the_token_are_optional():
    assert parse("wss://hub.example/team/join/t") == ("wss://hub.example:443/team", "t", None)
    assert parse("ws://[::1]:80/") == ("ws://[::1]:80", None, None)
    assert parse("ws://[::1]") == ("ws://[::1]:80", None, None)


@pytest.mark.parametrize(
    "pasted",
    [
        TOKEN,
        LINK[:-1],
        f"{URL}/join/",
        f"{URL}/join/{TOKEN}.{PIN}".replace("wss", "ws"),
        f"wss://me:{TOKEN}@hub.example",
        f"wss://hub.example:99999/join/{TOKEN}",
        f"wss://hub\x1b.example/join/{TOKEN}",
        LINK + " " * 5000,
    ],
)
def test_a_damaged_link_is_refused_without_being_quoted(pasted):
    with pytest.raises(HubbubError) as caught:
        parse(pasted)
    assert caught.value.code == "INVALID_INVITE"
    assert TOKEN not in caught.value.message
