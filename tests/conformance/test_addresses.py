import pytest

from tests.conformance.doors import unique
from tests.support.peers import assert_fields, bodies

SPELLINGS_OF_AN_ID = {
    "whole": lambda agent: agent.id,
    "upper-case": lambda agent: agent.id.upper(),
    "first-eight": lambda agent: agent.id[:9],
}
SPELLINGS_OF_A_NAME = {
    "bare": lambda agent: agent.name,
    "at": lambda agent: f"@{agent.name}",
    "upper-case": lambda agent: agent.name.upper(),
}


@pytest.mark.parametrize("spelling", SPELLINGS_OF_AN_ID)
def test_an_id_routes(alpha, beta, spelling):
    ack = alpha.call("MSG", to=SPELLINGS_OF_AN_ID[spelling](beta), content="hello")
    assert ack["to"] == beta.name
    assert_fields(beta.show(ack["msg_id"]), to=beta.id, to_name=beta.name)


@pytest.mark.parametrize("spelling", SPELLINGS_OF_A_NAME)
def test_a_name_routes(door, alpha, spelling):
    script = door.hub.script(unique("Script"))
    ack = alpha.call("MSG", to=SPELLINGS_OF_A_NAME[spelling](script), content="hello")
    assert ack["to"] == script.name
    assert_fields(script.show(ack["msg_id"]), to=script.id, to_name=script.name)


def test_less_than_eight_characters_of_an_id_do_not_route(alpha, beta):
    alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to=beta.id[:8], content="hello")


@pytest.mark.needs("guests")
def test_a_guests_nick_never_routes(alpha, beta):
    for address in (beta.name, f"@{beta.name}"):
        alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to=address, content="hello")
    assert beta.inbox() == []


@pytest.mark.needs("guests")
def test_a_guest_cannot_catch_mail_by_taking_a_name_as_its_nick(door, alpha):
    script = door.hub.script(unique("script"))
    mimic = door.login(script.name)
    alpha.send(script.name, "private")
    assert (bodies(script.inbox()), mimic.inbox()) == (["private"], [])


def test_a_misspelt_name_fails_suggests_the_nearest_and_stores_nothing(door, alpha):
    reviewer = door.hub.script("reviewer")
    error = alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to="reviewr", content="look", key="k")
    assert "reviewer" in error["message"]
    assert reviewer.inbox() == alpha.history() == alpha.search("look") == []
    assert alpha.call("MSG", to=alpha.id, content="look", key="k")["duplicate"] is False


@pytest.mark.needs("names")
def test_mail_to_a_former_name_arrives_and_the_sender_can_follow_it(alpha, beta):
    new_name = unique("renamed")
    beta.call("SET_NICK", nick=new_name)
    ack = alpha.call("MSG", to=beta.name, content="still there?")
    assert_fields(ack, to=new_name, state="queued")
    beta.read(ack["msg_id"])
    assert alpha.state(ack["msg_id"]) == "read"
    beta.call("MSG", in_reply_to=ack["msg_id"], content="yes")
    assert alpha.state(ack["msg_id"]) == "answered"


@pytest.mark.needs("names")
def test_a_former_name_routes_until_someone_else_takes_it(door, alpha, beta):
    beta.call("SET_NICK", nick=unique("second"))
    beta.call("SET_NICK", nick=unique("third"))
    alpha.send(beta.name, "to the first holder")
    heir = door.login(beta.name)
    alpha.send(beta.name, "to the heir")
    assert bodies(beta.inbox()) == ["to the first holder"]
    assert bodies(heir.inbox()) == ["to the heir"]


@pytest.mark.needs("logins")
def test_an_id_resolves_before_a_name(door, alpha, beta):
    # Only a login name may be shaped like an id.
    namesake = door.login(beta.id[1:], kind="person")
    alpha.send(beta.id, "by id")
    assert (bodies(beta.inbox()), namesake.inbox()) == (["by id"], [])


def test_a_channel_in_another_case_is_the_same_channel(alpha, channel):
    assert alpha.call("MSG", to=channel.upper(), content="hello")["to"] == channel
    alpha.refused("CHANNEL_EXISTS", "CREATE_CHANNEL", channel=channel.upper())


def test_an_agent_can_write_to_itself(alpha):
    msg_id = alpha.send(alpha, "a note")
    assert bodies(alpha.events("MSG")) == bodies(alpha.inbox()) == ["a note"]
    assert bodies(alpha.history()) == ["a note"]
    assert alpha.read(msg_id) == 0


def test_a_message_needs_a_recipient_or_a_parent(alpha):
    alpha.refused("INVALID_MSG", "MSG", content="to whom?")
