import json

import pytest

from tests.support.peers import bodies, ids
from tests.support.samples import attachment, b64


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("deploy", True),
        ("DEPLOY", True),
        ("failed deploy", True),
        ("deploy passed", False),
        ("cafe", True),
        ("CAF\u00c9", True),
        ("d\u00e9ploy", True),
        ("depl", False),
        ("depl*", True),
        ("parser.py", True),
        ("deploy OR passed", False),
        ("deploy NOT", False),
        ('"deploy', True),
        ("(deploy)", True),
        ("-deploy", True),
    ],
)
def test_search_finds_messages_that_have_all_the_words(alpha, beta, query, found):
    msg_id = alpha.send(beta, "The Deploy at the caf\u00e9 failed in src/parser.py")
    assert ids(beta.search(query)) == ([msg_id] if found else [])


@pytest.mark.parametrize(
    "query", ["*", '"', "'; --", "NEAR(", "body:x", "^", "AND", "%", "\U0001f680"]
)
def test_a_query_has_no_syntax_to_get_wrong(alpha, beta, query):
    alpha.send(beta, "plain words")
    reply = beta.request("SEARCH", query=query)
    assert reply.get("messages") == [] or reply.get("code") == "INVALID_MSG", reply


def test_search_covers_only_what_the_reader_may_see(door, alpha, beta, gamma, channel):
    alpha.send(beta, "needle out")
    gamma.send(alpha, "needle in")
    beta.send(channel, "needle posted")
    beta.send(gamma, "needle between others")
    gamma.send(door.channel(gamma), "needle elsewhere")
    assert bodies(alpha.search("needle")) == ["needle posted", "needle in", "needle out"]
    alpha.call("LEAVE", channel=channel)
    assert bodies(alpha.search("needle")) == ["needle in", "needle out"]


def test_search_pages_back_from_the_newest(alpha, beta, gamma):
    sent = [alpha.send(beta, "needle") for _ in range(4)]
    # Newer matches that beta may not see must not use up its page.
    for _ in range(4):
        alpha.send(gamma, "needle")
    newest = beta.call("SEARCH", query="needle", limit=2)
    older = beta.call("SEARCH", query="needle", limit=2, before=sent[2])
    assert (ids(newest["messages"]), newest["more"]) == ([sent[3], sent[2]], True)
    assert (ids(older["messages"]), older["more"]) == ([sent[1], sent[0]], False)


def test_json_is_searched_and_bytes_are_not(alpha, beta):
    as_json = alpha.send(beta, '{"log": "needle"}', content_type="json")
    alpha.send(beta, b64(b"needle"), content_type="bytes")
    alpha.send(beta, "", attachments=[attachment(data=b"needle")])
    assert ids(beta.search("needle")) == [as_json]
    assert beta.search(b64(b"needle")) == []


def test_words_that_json_escapes_are_found(alpha, beta):
    msg_id = alpha.send(beta, json.dumps({"log": "line\nneedle caf\u00e9"}), content_type="json")
    assert ids(beta.search("needle")) == ids(beta.search("cafe")) == [msg_id]


@pytest.mark.parametrize("oddity", ["\x00", "\ud83d", "\r\n", "\U0001f680"], ids=ascii)
def test_words_after_odd_characters_are_found(alpha, beta, oddity):
    text = f"before {oddity} needle"
    alpha.send(beta, text)
    assert bodies(beta.search("before needle")) == [text]


@pytest.mark.parametrize("count", [31, 32, 33])
def test_few_hits_and_many_come_newest_first(alpha, beta, count):
    pending = [alpha.begin("MSG", to=beta.id, content="haystack") for _ in range(count)]
    sent = [alpha.reply(rid)["msg_id"] for rid in pending]
    assert ids(beta.search("haystack", limit=50)) == sent[::-1]
