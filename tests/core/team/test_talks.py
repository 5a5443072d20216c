import pytest

from hubbub.core.effects import AskAgain, NothingYet
from hubbub.protocol import frames


@pytest.fixture
def pair(party):
    ann, bob = party("ann"), party("bob")
    assert ann.call(frames.TalkStart("bob", "got a minute?"))["outcome"] == "started"
    return ann, bob


def say(party, text):
    return party.call(frames.Send(text, talk=True))


def test_a_talk_is_one_thread_of_ordinary_mail_and_shows_only_the_partner_s(pair, alice):
    ann, bob = pair
    alice.send(ann, "unrelated"), say(bob, "yes"), bob.send(ann, "plain mail"), say(ann, "good")
    talk = ann.call(frames.Talk())
    assert [each.content for each in talk["messages"]] == ["yes", "plain mail"]
    assert len(bob.call(frames.History(thread=talk["thread"]))["messages"]) == 4
    assert alice.sees(ann)["talking_to"] == "bob"


def test_a_second_talk_is_refused_unless_it_is_the_same_one(pair, party):
    ann, bob = pair
    assert bob.call(frames.TalkStart("ann"))["outcome"] == "already"
    cy = party("cy")
    assert "with bob" in ann.refused(frames.TalkStart("cy")).message
    assert cy.refused(frames.TalkStart("bob")).code == "TALK_BUSY"
    assert (cy.refused(frames.TalkStart("cy")).code, ann.read()) == ("NOT_ALLOWED", [])


def test_a_partner_must_be_there_and_willing(party, model):
    ann = party("ann")
    party("bob").leave(), party("cy").call(frames.Mesg(accepting=False))
    codes = [ann.refused(frames.TalkStart(name)).code for name in ("bob", "cy")]
    assert codes == ["PARTNER_ABSENT"] * 2
    model("s1", owner="dee")
    assert ann.call(frames.TalkStart("dee"))["status"] == "open"


@pytest.mark.parametrize(
    ("how", "status"),
    [("end", "left"), ("retire", "left"), ("quit", "offline"), ("idle", "lapsed")],
)
def test_whoever_waits_learns_that_the_partner_is_gone(core, pair, how, status):
    ann, bob = pair
    assert isinstance(ann.call(frames.Talk()), NothingYet)
    core.effects.clear()
    {
        "end": lambda: bob.call(frames.TalkEnd()),
        "retire": lambda: bob.call(frames.Retire("bob")),
        "quit": bob.leave,
        "idle": lambda: core.wait(3600),
    }[how]()
    assert any(ann.session in each.sessions for each in core.effects if isinstance(each, AskAgain))
    talk = ann.call(frames.Talk())
    assert (talk["status"], isinstance(talk, NothingYet)) == (status, False)


def test_after_a_partner_leaves_its_last_words_remain_and_both_are_free(pair, party):
    ann, bob = pair
    say(bob, "bye"), bob.call(frames.TalkEnd())
    assert [each.content for each in ann.call(frames.Talk())["messages"]] == ["bye"]
    assert [each.refused(frames.Send("hi", talk=True)).code for each in pair] == ["NO_TALK"] * 2
    party("cy").call(frames.TalkStart("ann"))
    assert ann.call(frames.Talk())["partner"] == "cy"


def test_words_meant_for_a_partner_who_left_do_not_reach_the_next(pair, party):
    ann, bob = pair
    bob.call(frames.TalkEnd())
    cy = party("cy")
    cy.call(frames.TalkStart("ann"))
    assert "with bob is over" in ann.refused(frames.Send("for bob", talk=True)).message
    ann.read(), say(ann, "for cy")
    assert cy.read() == ["for cy"]


def test_a_person_is_in_any_number_of_talks_and_can_leave_each(alice, party):
    ann, bob = party("ann"), party("bob")
    thread, _ = (each.call(frames.TalkStart("alice"))["thread"] for each in (ann, bob))
    alice.send(ann, "yes?"), alice.call(frames.TalkEnd("ann"))
    talk = ann.call(frames.Talk())
    assert (talk["status"], talk["messages"][0].thread) == ("left", thread)
    assert bob.call(frames.Talk())["status"] == "open"
    assert alice.refused(frames.TalkEnd("ann")).code == "NO_TALK"
