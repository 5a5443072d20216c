"""A keyed client's mail is written only once it can be listening. It is taken, or it waits."""

import time

import pytest

from hubbub.hub.doors.pushed import QUIET_SECONDS
from tests.conformance.doors import unique
from tests.support.peers import key_of
from tests.support.waiting import eventually


class Recipient:
    def __init__(self, hub):
        self.hub, self.name = hub, unique("keyed")
        self.sender = hub.script(unique("sender"))
        self.leave(self.log_in())
        self.waiting = self.sender.send(self.name, "waiting")

    def log_in(self):
        return self.hub.stock(self.name, key_of(self.name))

    def leave(self, peer):
        peer.close()
        eventually(
            lambda: self.sender.call("FINGER", name=self.name)["agent"]["presence"] == "offline"
        )


@pytest.fixture
def recipient(open_hub):
    return Recipient(open_hub)


def mail_in(frames):
    return [each["content"] for each in frames if each["type"] == "MSG" and "msg_id" in each]


def join(peer, channel):
    """Return what comes up to JOINED, which the original `listen` has no handler for yet."""
    peer.write({"type": "JOIN", "channel": channel})
    frames = [peer.receive()]
    while frames[-1]["type"] != "JOINED":
        frames.append(peer.receive())
    return frames


def skip_if_stalled(since):
    if time.monotonic() - since >= QUIET_SECONDS:
        pytest.xfail("this machine stalled for so long that the client counted as listening")


def test_listen_gets_its_mail_after_its_last_join(recipient):
    began, peer = time.monotonic(), recipient.log_in()
    unheard = join(peer, "#general")
    recipient.sender.send(recipient.name, "meanwhile")
    unheard += join(peer, "#agents")
    skip_if_stalled(began)
    assert mail_in(unheard) == []
    heard = []
    while len(mail_in(heard)) < 2:
        heard.append(peer.receive())
    assert mail_in(heard) == ["waiting", "meanwhile"]
    eventually(lambda: recipient.sender.state(recipient.waiting) == "delivered")


def test_a_one_shot_command_leaves_the_mail_waiting(recipient):
    began, peer = time.monotonic(), recipient.log_in()
    peer.write({"type": "MSG", "to": recipient.sender.id, "content": "just this"})
    assert peer.receive()["content"] == "just this"
    meanwhile = recipient.sender.send(recipient.name, "meanwhile")
    recipient.leave(peer)
    skip_if_stalled(began)
    assert {recipient.sender.state(each) for each in (recipient.waiting, meanwhile)} == {"queued"}
    assert mail_in(recipient.log_in().frames()) == ["waiting", "meanwhile"]


def test_the_verify_command_is_not_taken_for_a_listener_while_it_waits(recipient, open_hub):
    silent = open_hub.stock(name := unique("silent"), key_of(name))
    began, peer = time.monotonic(), recipient.log_in()
    peer.write({"type": "VERIFY_REQUEST", "target": silent.id, "nonce": "n" * 16})
    assert peer.receive()["type"] == "VERIFY_REQUEST"
    skip_if_stalled(began)
    time.sleep(1.3 * QUIET_SECONDS)
    recipient.leave(peer)
    assert recipient.sender.state(recipient.waiting) == "queued"


def test_a_client_that_says_it_is_listening_gets_its_mail_at_once(recipient):
    peer = recipient.log_in()
    peer.write({"type": "SET_PRESENCE", "status": "listening"}, {"type": "LIST_CHANNELS"})
    assert peer.receive()["content"] == "waiting"
