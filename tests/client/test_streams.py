import os
import signal

import hubbub
from hubbub.client.link import control, event_queue
from hubbub.local.home import Home
from tests.client.checks import bodies, fails
from tests.support.hubs import has_ended
from tests.support.waiting import PATIENCE, eventually


def first(events, kind):
    return next(event for event in events if event.type == kind)


def test_a_message_is_read_only_when_the_listener_comes_back(alpha, beta):
    one, two = alpha.send("beta", "one"), alpha.send("beta", "two")
    mail = beta.listen(timeout=0.05)
    assert next(mail).id == one.id
    assert alpha.show(one.id).state == "delivered"
    assert next(mail).id == two.id
    assert alpha.show(one.id).state == "read"
    assert bodies(beta.listen(timeout=0.05)) == ["two"]
    assert beta.inbox().unread == 0


def test_a_listener_never_gets_what_was_withdrawn_while_it_worked(alpha, beta):
    sent = [alpha.send("beta", text) for text in ("one", "stale", "three")]
    mail = beta.listen(timeout=0.05)
    next(mail)
    alpha.withdraw(sent[1].id)
    assert bodies(mail) == ["three"]


def test_a_listener_brings_back_killed_hubs_and_gets_everything_once(home, client, meanwhile):
    alpha, beta = (client(name, register=True, timeout=PATIENCE) for name in ("alpha", "beta"))
    beta.connect()
    texts = [str(number) for number in range(12)]
    heard = meanwhile(lambda: [m.body for _, m in zip(texts, beta.listen(), strict=False)])
    for text in texts:
        alpha.send("beta", text)
        if text in ("2", "7"):
            pid = control.status(Home(home))["pid"]
            os.kill(pid, signal.SIGKILL)
            eventually(lambda pid=pid: has_ended(pid), "the hub to end")
            eventually(lambda: control.status(Home(home)), "the listener to start a hub")
    assert heard.result(PATIENCE) == texts


def test_a_listener_waits_for_a_stopped_hub(hub, client, meanwhile):
    beta, impatient = (client("beta", register=True, timeout=seconds) for seconds in (3, 0.3))
    for listener in (beta, impatient):
        listener.connect(timeout=PATIENCE)
    heard = meanwhile(lambda: next(beta.listen()))
    hub.stop()
    with fails("HUB_NOT_RUNNING", "stopped on purpose"):
        next(impatient.listen(timeout=0.5))
    assert control.status(Home(hub.home)) is None
    hubbub.send("beta", "morning", timeout=PATIENCE)
    assert heard.result(PATIENCE).body == "morning"


def test_a_listener_slows_down_when_told_to(script, relay):
    alpha = script("alpha", home=relay.home)
    alpha.send("alpha", "note")
    relay.alter("INBOX", type="ERROR", code="RATE_LIMITED", message="Slow down.")
    assert next(alpha.listen()).body == "note"


def test_events_tell_what_happens_and_mark_nothing(alpha, beta):
    alpha.create_channel("#team")
    events = alpha.events(timeout=PATIENCE)
    beta.join("#team")
    joined = first(events, "AGENT_JOINED")
    assert (joined.data["name"], joined.message) == ("beta", None)
    beta.typing("#team")
    assert first(events, "TYPING").to_json()["from_name"] == "beta"
    beta.send("alpha", "hello")
    # It arrives during another call, and is kept.
    assert alpha.inbox().unread == 1
    event = first(events, "MSG")
    assert event.to_json()["message"]["body"] == "hello"
    assert event.at == event.message.sent_at
    assert alpha.inbox().unread == 1


def test_events_end_at_their_time_out_or_on_close(alpha):
    assert list(alpha.events(timeout=0.05)) == []
    events = alpha.events()
    alpha.close()
    assert list(events) == []


def test_a_guest_stays_itself_when_it_asks_for_events(client, alpha):
    guest = client(guest=True)
    address = guest.connect().id
    alpha.send(address, "before")
    guest.inbox()
    events = guest.events(timeout=PATIENCE)
    alpha.send(address, "after")
    assert first(events, "MSG").message.body == "after"


def test_a_full_queue_drops_the_oldest_and_says_so(alpha, beta, monkeypatch):
    monkeypatch.setattr(event_queue, "QUEUE_BYTES", 25_000)
    events = alpha.events(timeout=0.05)
    for mark in "abcde":
        beta.send("alpha", mark * 10_000)
    alpha.who()
    gap, *rest = events
    assert (gap.type, gap.data) == ("GAP", {"reason": "overflow"})
    assert [event.message.body[0] for event in rest] == ["d", "e"]


def test_events_go_on_after_a_crash_with_a_gap(hub, alpha):
    events = alpha.events(timeout=PATIENCE)
    hub.kill()
    assert first(events, "GAP").data == {"reason": "reconnected"}
    hubbub.send("alpha", "back", timeout=PATIENCE)
    assert first(events, "MSG").message.body == "back"


def test_the_one_liners_need_no_set_up(monkeypatch):
    with fails("IDENTITY_NOT_REGISTERED"):
        next(hubbub.listen("reviewer", timeout=0))
    assert list(hubbub.listen("reviewer", register=True, timeout=0)) == []
    hubbub.send("reviewer", {"tests": "pass"})
    hubbub.send("reviewer", "built", name="ci", register=True)
    mail = list(hubbub.listen("reviewer", timeout=0))
    assert [(m.sender, m.type) for m in mail] == [("alice", "json"), ("ci", "text")]
    monkeypatch.setenv("HUBBUB_AS", "reviewr")
    with fails("IDENTITY_NOT_REGISTERED"):
        next(hubbub.listen())
