import re
import time

import pytest

from tests.conformance.doors import unique
from tests.conformance.requests import REQUESTS
from tests.support.peers import REPLIES, assert_fields, bodies


def test_welcome_describes_the_agent_and_the_hub(door):
    name = unique("Mixed_Case")
    welcome = door.login(name).welcome
    assert_fields(welcome, name=name, kind=door.kind, server="hubbub")
    assert_fields(welcome, native=door.hub.status()["native"], version=door.hub.status()["version"])
    assert welcome["limits"] == {"message_bytes": 1 << 20, "attachment_bytes": 10 << 20}
    assert isinstance(welcome["disclaimer"], str)
    assert abs(welcome["ts"] / 1000 - time.time()) < 3600


@pytest.mark.needs("visitors")
def test_a_login_without_a_kind_is_a_guest(door):
    guest = door.connect().identify("visitor")
    assert guest.welcome["kind"] == "guest"
    assert re.fullmatch(r"@[a-z0-9]{8}", guest.id)


@pytest.mark.needs("visitors")
def test_a_newer_client_learns_the_hubs_revision(door):
    welcome = door.connect().call("IDENTIFY", name="visitor", native=999)
    assert welcome["native"] == door.hub.status()["native"]


def test_ping_and_the_channel_list_need_no_login(door):
    peer = door.connect()
    assert peer.request("PING")["type"] == "PONG"
    assert "#general" in [entry["name"] for entry in peer.call("LIST_CHANNELS")["list"]]


@pytest.mark.parametrize("type", sorted(set(REQUESTS) - {"IDENTIFY", "PING", "LIST_CHANNELS"}))
@pytest.mark.needs("sweeps")
def test_every_other_request_needs_a_login(door, type):
    peer = door.connect()
    reply = peer.request(type, **REQUESTS[type])
    assert_fields(reply, type="ERROR", code="AUTH_REQUIRED")


def test_the_table_of_requests_is_complete():
    assert set(REQUESTS) == {name for name in REPLIES if not name.startswith("HUB_")}


def test_a_second_identify_is_refused_and_changes_nothing(alpha, beta):
    alpha.refused("INVALID_MSG", "IDENTIFY", name="other", native=1)
    assert beta.show(alpha.send(beta, "still me"))["from"] == alpha.id


@pytest.mark.needs("visitors")
def test_a_malformed_key_is_refused_and_the_connection_can_try_again(door):
    peer = door.connect()
    peer.refused("INVALID_KEY", "IDENTIFY", name="keyed", native=1, pubkey="-----BEGIN" + "x" * 99)
    assert peer.identify("keyless", pubkey=None).name == "keyless"


@pytest.mark.parametrize("name", ["server", "Admin", "hubbub", "deadbeef", "0123456789abcdef"])
def test_reserved_and_id_shaped_names_are_refused(door, name):
    door.connect().refused(door.row.bad_name, "IDENTIFY", name=name, native=1, **door.row.login)


@pytest.mark.parametrize("name", ["", "a b", "a\n", "\u00e9", "a" * 33, "#a"])
def test_illegal_names_are_refused(door, name):
    reply = door.connect().request("IDENTIFY", name=name, native=1, **door.row.login)
    assert reply.get("code") in (door.row.bad_name, "INVALID_MSG"), reply


@pytest.mark.parametrize("kind", ["hub", "wizard"])
def test_other_kinds_are_refused(door, kind):
    door.connect().refused("INVALID_MSG", "IDENTIFY", name="visitor", native=1, kind=kind)


@pytest.mark.needs("network")
@pytest.mark.parametrize("kind", ["person", "script"])
def test_a_network_door_holds_no_name_without_a_key(door, kind):
    name = door.hub.script(unique("local")).name
    for claimed in (name, unique("new")):
        door.connect().refused(
            "NOT_ALLOWED", "IDENTIFY", name=claimed, native=1, kind=kind, register=True
        )


@pytest.mark.needs("guests")
def test_guests_may_share_a_nick_and_never_an_id(door):
    first, second = door.login("twin"), door.login("twin")
    assert first.name == second.name == "twin"
    assert first.id != second.id


@pytest.mark.needs("names")
def test_a_name_keeps_its_id_in_any_letter_case(door, alpha):
    assert re.fullmatch(r"@[0-9a-f]{16}", alpha.id)
    again = door.login(alpha.name.upper())
    assert (again.id, again.name) == (alpha.id, alpha.name)


@pytest.mark.needs("names")
def test_a_second_session_shares_the_mailbox_and_displaces_nobody(door, alpha, beta):
    second = door.login(beta.name)
    msg_id = alpha.send(beta, "for both")
    assert bodies(beta.events("MSG")) == bodies(second.events("MSG")) == ["for both"]
    second.read(msg_id)
    second.close()
    assert beta.inbox() == []
    assert alpha.call("MSG", to=beta.id, content="and now?")["presence"] == "online"


@pytest.mark.needs("owners")
def test_an_unknown_script_is_not_registered_unasked(door):
    peer, name = door.connect(), unique("stranger")
    for _ in range(2):
        peer.refused("IDENTITY_NOT_REGISTERED", "IDENTIFY", name=name, native=1, kind="script")
    registered = peer.identify(name, kind="script", register=True)
    assert door.connect().identify(name, kind="script").id == registered.id


@pytest.mark.needs("owners")
def test_a_person_is_registered_on_first_use(door):
    name = unique("person")
    first, second = (door.connect().identify(name, kind="person") for _ in range(2))
    assert_fields(first.welcome, kind="person", name=name, agent_id=second.id)


@pytest.mark.needs("logins")
@pytest.mark.parametrize(
    ("login", "name"), [("root", "root"), ("cafe1234", "cafe1234"), ("jo.ann", "jo-ann")]
)
def test_any_login_name_makes_a_person(door, login, name):
    assert door.connect().identify(login, kind="person").name == name


@pytest.mark.needs("owners")
def test_a_script_cannot_log_in_as_a_person(door):
    person = door.person()
    reply = door.connect().request(
        "IDENTIFY", name=person.name, native=1, kind="script", register=True
    )
    assert reply.get("code") in ("NAME_TAKEN", "NOT_ALLOWED"), reply


@pytest.mark.needs("owners")
def test_a_person_does_not_inherit_a_script_of_the_same_name(door, alpha):
    assert door.connect().identify(alpha.name, kind="person").id != alpha.id
