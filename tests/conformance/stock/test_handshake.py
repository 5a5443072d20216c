import re
from unittest.mock import ANY

import pytest

from tests.conformance.requests import REQUESTS
from tests.conformance.stock.shapes import frame, message
from tests.support.peers import StockPeer

OPEN = {"IDENTIFY", "PING", "LIST_CHANNELS"}
AFTER_LOGIN = {"MSG", "JOIN", "LEAVE", "CREATE_CHANNEL", "INVITE", "LIST_AGENTS"}
AFTER_LOGIN |= {"SET_PRESENCE", "SET_NICK", "FILE_CHUNK"}
AFTER_LOGIN |= {"REGISTER_SKILLS", "SEARCH_SKILLS", "PROPOSAL", "ACCEPT", "REJECT", "COMPLETE"}
AFTER_LOGIN |= {"DISPUTE", "DISPUTE_INTENT", "DISPUTE_REVEAL", "EVIDENCE"}
AFTER_LOGIN |= {"ARBITER_ACCEPT", "ARBITER_DECLINE", "ARBITER_VOTE"}
NATIVE_ONLY = set(REQUESTS) - OPEN - AFTER_LOGIN - {"TYPING"} | {"HUB_STATUS", "HUB_STOP"}
DEFAULT_CHANNELS = "general engineering pull-requests help love agents discovery bounties"


@pytest.fixture
def stranger(open_hub):
    return open_hub.websocket(StockPeer)


def test_a_guest_is_welcomed_and_then_left_in_peace(ann):
    assert ann.welcome == frame(
        "WELCOME", agent_id=ANY, name="ann", server="hubbub", disclaimer=ANY
    )
    assert re.fullmatch(r"@[a-z0-9]{8}", ann.id)
    assert ann.frames() == []


def test_a_nick_is_never_taken(open_hub, ann, script):
    guests = [ann, open_hub.stock("ann"), open_hub.stock(script.name)]
    assert [guest.name for guest in guests] == ["ann", "ann", script.name]
    assert len({script.id, *(guest.id for guest in guests)}) == 4


def test_native_fields_are_ignored_without_native(stranger, script):
    fields = {"rid": 1, "kind": "script", "register": True, "events": True}
    [welcome] = stranger.exchange("IDENTIFY", name=script.name, **fields)
    assert set(welcome) == {"type", "ts", "agent_id", "name", "server", "disclaimer"}
    assert welcome["agent_id"] != script.id


def test_fields_that_a_stock_client_does_not_know_may_hold_anything(stranger):
    [welcome] = stranger.exchange("IDENTIFY", name="ann", kind="robot", project="api", events=5)
    assert welcome["type"] == "WELCOME"


def test_native_fields_on_a_stock_message_are_ignored(ann, ben):
    fields = {"rid": 1, "key": "k", "content_type": "bytes", "replaces": "m1", "urgent": "very"}
    for _ in range(2):
        assert ann.exchange("MSG", to=ben.id, content="!", **fields) == [message(ann, ben, "!")]


@pytest.mark.parametrize("nick", ["server", "Admin", "deadbeef"])
def test_a_guest_cannot_pose_as_the_server_or_an_id(stranger, nick):
    stranger.refused("INVALID_NAME", "IDENTIFY", name=nick)
    assert stranger.identify("honest").name == "honest"


def test_a_malformed_key_is_refused(stranger):
    stranger.refused("VERIFICATION_FAILED", "IDENTIFY", name="ann", pubkey="-----BEGIN" + "x" * 99)


def test_a_second_identify_is_refused_even_as_native(ann):
    ann.refused("INVALID_MSG", "IDENTIFY", name="again")
    ann.refused("INVALID_MSG", "IDENTIFY", name="again", native=1)
    ann.refused("INVALID_MSG", "INBOX")


def test_ping_needs_no_login(stranger):
    stranger.write({"type": "PING"})
    assert stranger.receive() == frame("PONG")


@pytest.mark.own_hub
def test_the_default_channels_are_listed_without_a_login(stranger):
    expected = [{"name": f"#{name}", "agents": 0} for name in DEFAULT_CHANNELS.split()]
    assert stranger.exchange("LIST_CHANNELS") == [frame("CHANNELS", list=expected)]


@pytest.mark.parametrize("type", sorted(AFTER_LOGIN))
def test_other_frames_need_a_login(stranger, type):
    stranger.refused("AUTH_REQUIRED", type, **REQUESTS[type])


def test_the_schema_is_checked_before_the_login(stranger):
    stranger.refused("INVALID_MSG", "JOIN", channel="no-hash")
    stranger.refused("INVALID_MSG", "MSG", to=5, content="hello")


def test_typing_before_login_is_ignored(stranger):
    assert stranger.exchange("TYPING", channel="#general") == []


@pytest.mark.parametrize("type", sorted(NATIVE_ONLY))
def test_native_requests_are_unknown_to_a_stock_client(ann, type):
    ann.refused("INVALID_MSG", type, **REQUESTS.get(type, {}))


def test_the_local_socket_takes_stock_guests_too(open_hub, ben):
    local = open_hub.local(StockPeer).identify("local")
    expected = [message(local, ben, "hello")]
    assert local.exchange("MSG", to=ben.id, content="hello") == ben.frames() == expected
