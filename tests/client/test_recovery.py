import signal

import pytest

from hubbub.client.link import control
from hubbub.local.home import Home
from hubbub.protocol.version import REVISION
from tests.client.checks import bodies, fails, names
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def unlucky(script, relay):
    return script("unlucky", home=relay.home)


def test_a_send_whose_acknowledgement_is_lost_is_stored_once(unlucky, relay, beta):
    relay.hang_up_after("MSG")
    sent = unlucky.send("beta", "once")
    assert [message.id for message in beta.inbox().messages] == [sent.id]
    assert not sent.duplicate
    assert len(relay.seen("IDENTIFY")) == 2


def test_a_send_outlives_a_hub_that_is_killed_before_it_answers(hub, alpha, meanwhile):
    hub.process.send_signal(signal.SIGSTOP)
    sending = meanwhile(alpha.send, "alpha", "x" * 1_000_000, timeout=PATIENCE)
    eventually(sending.running)
    hub.kill()
    sent = sending.result(PATIENCE)
    assert [message.id for message in alpha.inbox().messages] == [sent.id]


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_a_send_that_times_out_can_be_retried_by_its_key(hub, alpha, beta, size):
    hub.process.send_signal(signal.SIGSTOP)
    with fails("SEND_TIMEOUT") as caught:
        alpha.send("beta", "x" * size, timeout=0.1)
    with fails("CONNECTION_TIMEOUT"):
        alpha.who(timeout=0.1)
    hub.process.send_signal(signal.SIGCONT)
    alpha.send("beta", "x" * size, key=caught.value.details["key"])
    assert "beta" in names(alpha.who())
    assert beta.inbox().unread == 1


def test_a_send_keeps_its_key_when_the_next_hub_is_unusable(unlucky, relay):
    relay.hang_up_after("MSG")
    relay.alter("IDENTIFY", native=0)
    with fails("HUB_OUTDATED") as caught:
        unlucky.send("unlucky", "stored")
    assert unlucky.send("unlucky", "stored", key=caught.value.details["key"]).duplicate


def test_no_request_reports_its_own_success_as_a_failure(client, unlucky, relay, beta):
    sent = unlucky.send("beta", "oops")
    spare = unlucky.register("spare")
    relay.hang_up_after("WITHDRAW")
    assert unlucky.withdraw(sent.id).state == "withdrawn"
    for request_type, call in [
        ("CREATE_CHANNEL", lambda: unlucky.create_channel("#team", invite_only=True)),
        ("LEAVE", lambda: unlucky.leave("#team")),
        ("DELETE", lambda: unlucky.delete(sent.id)),
    ]:
        relay.hang_up_after(request_type)
        assert call() is None
    relay.hang_up_after("RETIRE")
    assert client(home=relay.home).retire("@Spare").id == spare.id
    relay.hang_up_after("SET_NICK")
    assert unlucky.rename("lucky").name == "lucky"
    relay.hang_up_after("RETIRE")
    assert unlucky.retire("lucky").id == unlucky.me.id
    assert relay.faults == {}


def test_a_real_refusal_is_still_one_after_a_retry(unlucky, relay, beta):
    beta.create_channel("#taken")
    relay.hang_up_after("CREATE_CHANNEL")
    with fails("CHANNEL_EXISTS"):
        unlucky.create_channel("#taken")
    relay.hang_up_after("RETIRE")
    with fails("RECIPIENT_NOT_FOUND"):
        unlucky.retire("nobody")


def test_a_renamed_script_reconnects_as_itself_with_its_presence(hub, alpha, script):
    alpha.set_presence("busy", "building")
    identifier = alpha.me.id
    script("alpha").rename("omega")
    script("alpha").send("omega", "the name is mine now")
    hub.kill()
    assert bodies(alpha.inbox(timeout=PATIENCE).messages) == ["the name is mine now"]
    assert (alpha.me.id, alpha.me.name) == (identifier, "omega")
    (me,) = [agent for agent in alpha.who() if agent.id == identifier]
    assert (me.presence, me.status_text) == ("busy", "building")


def test_a_guest_never_sends_twice(client, relay, beta):
    guest = client("visitor", guest=True, home=relay.home)
    before = guest.connect()
    relay.hang_up_after("MSG")
    with fails("CONNECTION_LOST"):
        guest.send("beta", "once")
    assert bodies(beta.inbox().messages) == ["once"]
    after = guest.connect()
    assert (after.name, after.id != before.id) == ("visitor", True)


def test_an_idle_guest_is_told_that_it_was_cut_off(hub, client):
    guest = client(guest=True)
    guest.connect()
    hub.kill()
    hub.start()
    with fails("CONNECTION_LOST"):
        guest.who()
    assert guest.who()


def test_a_stopped_hub_stays_stopped_until_the_client_starts_afresh(hub, alpha):
    hub.stop()
    with fails("HUB_NOT_RUNNING", "hubbub hub start"):
        alpha.who(timeout=0.5)
    assert control.status(Home(hub.home)) is None
    alpha.close()
    assert alpha.who(timeout=PATIENCE)


def test_a_hub_that_hangs_up_at_login_is_tried_again(client, relay):
    relay.hang_up_after("IDENTIFY")
    assert client(home=relay.home).connect().name == "alice"


def test_a_login_without_an_answer_times_out(client, relay):
    relay.swallow("IDENTIFY")
    with fails("CONNECTION_TIMEOUT"):
        client(home=relay.home, timeout=0.1).connect()


def test_nonsense_from_the_hub_ends_only_that_connection(unlucky, relay):
    relay.faults["WHO"] = lambda reply: ["no frame"]
    assert "unlucky" in names(unlucky.who())


def test_a_hub_that_is_too_old_is_refused_with_both_numbers(client, relay):
    relay.alter("IDENTIFY", native=1, version="0.0.9rc1")
    with fails("HUB_OUTDATED", "0.0.9rc1 .protocol revision 1., and this client needs revision 2"):
        client(home=relay.home).who()


def test_a_newer_hub_is_fine(client, relay):
    relay.alter("IDENTIFY", native=REVISION + 1, version="10.0.0", novelty=True)
    assert client(home=relay.home).connect().name == "alice"


def test_a_wait_gives_a_stopped_hub_no_more_time(hub, script, meanwhile):
    patient = script("patient", timeout=1_000_000)
    hub.stop()
    with fails("HUB_NOT_RUNNING", "stopped on purpose"):
        meanwhile(patient.inbox, wait=0.1).result(PATIENCE)
    with fails("HUB_NOT_RUNNING", "stopped on purpose"):
        meanwhile(list, patient.listen(timeout=0.1)).result(PATIENCE)
    hub.start()
    assert list(patient.listen(timeout=0)) == []


def test_a_script_that_is_retired_while_it_waits_is_told_so(client, beta, meanwhile):
    waiting = meanwhile(beta.inbox, wait=PATIENCE)
    client().retire(beta.me)
    with fails("IDENTITY_NOT_REGISTERED", "beta was retired"):
        waiting.result(PATIENCE)
