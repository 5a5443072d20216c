"""Replies, threads, and waiting for the answer to a question."""

import pytest

from tests.conformance.doors import unique
from tests.support.peers import assert_fields, bodies, ids
from tests.support.samples import NO_SUCH_MESSAGE


def reply(peer, parent, content="a reply"):
    return peer.call("MSG", in_reply_to=parent, content=content)["msg_id"]


def test_a_reply_goes_to_the_parents_sender_and_clears_the_parent(alpha, beta):
    parent = alpha.send(beta, "hello")
    reply(beta, parent)
    assert_fields(alpha.inbox()[0], to=alpha.id, in_reply_to=parent, thread=parent)
    assert (alpha.state(parent), beta.inbox()) == ("answered", [])


def test_a_reply_to_a_channel_message_goes_to_the_channel(alpha, beta, channel):
    parent = alpha.send(channel, "hello")
    assert_fields(alpha.show(reply(beta, parent)), to=channel, in_reply_to=parent, thread=parent)
    assert (alpha.state(parent), beta.inbox()) == ("answered", [])


def test_a_reply_in_a_channel_does_not_skip_unread_posts_before_its_parent(alpha, beta, channel):
    earlier, parent = alpha.send(channel, "earlier"), alpha.send(channel, "hello")
    reply(beta, parent)
    assert (alpha.state(parent), ids(beta.inbox())) == ("answered", [earlier, parent])


def test_a_reply_to_a_channel_message_can_be_private(alpha, beta, channel):
    parent = alpha.send(channel, "hello")
    message = alpha.show(beta.send(alpha, "between us", in_reply_to=parent))
    assert_fields(message, to=alpha.id, in_reply_to=parent)


def test_the_parents_from_name_routes_by_id(door, alpha, beta):
    parent = alpha.send(beta, "hello")
    alpha.call("SET_NICK", nick=unique("renamed"))
    heir = door.login(alpha.name)
    beta.send(alpha.name, "for the asker", in_reply_to=parent)
    assert (bodies(alpha.inbox()), heir.inbox()) == (["for the asker"], [])


def test_a_thread_is_named_by_its_first_message_and_found_from_any(alpha, beta):
    first = alpha.send(beta, "first")
    second = reply(beta, first)
    alpha.send(beta, "another subject")
    third = reply(alpha, second)
    assert_fields(beta.show(third), in_reply_to=second, thread=first)
    for member in (first, second, third):
        assert ids(beta.history(thread=member)) == [first, second, third]


def test_a_thread_shows_each_reader_only_its_own_part(alpha, beta, gamma):
    first = alpha.send(beta, "private")
    passed_on = beta.send(gamma, "passed on", in_reply_to=first)
    assert ids(gamma.history(thread=passed_on)) == [passed_on]
    assert ids(alpha.history(thread=first)) == [first]


def test_the_parent_must_be_one_that_the_sender_may_see(alpha, beta, gamma):
    private = alpha.send(beta, "private")
    for parent in (private, NO_SUCH_MESSAGE):
        gamma.refused("MESSAGE_NOT_FOUND", "MSG", to=alpha.id, in_reply_to=parent, content="hm")
    assert (alpha.state(private), alpha.inbox()) == ("queued", [])


def test_a_refused_reply_leaves_the_parent_unanswered(alpha, beta):
    parent = alpha.send(beta, "hello")
    beta.refused("RECIPIENT_NOT_FOUND", "MSG", to="nobody-at-all", in_reply_to=parent, content="")
    assert (alpha.state(parent), ids(beta.inbox())) == ("queued", [parent])


def test_an_unanswered_question_reports_its_state(alpha, beta):
    question = alpha.send(beta, "why?", question=True)
    assert_fields(alpha.call("ANSWER", msg_id=question), message=None, state="queued")
    beta.read(question)
    assert_fields(alpha.call("ANSWER", msg_id=question, wait=0.02), message=None, state="read")


def test_a_wait_ends_with_the_answer_and_delivers_it(alpha, beta, channel):
    for to in (beta, channel):
        question = alpha.send(to, "why?", question=True)
        waiting = alpha.begin("ANSWER", msg_id=question, wait=20)
        assert alpha.is_waiting(waiting)
        answer = reply(beta, question, "because")
        assert_fields(alpha.reply(waiting), type="MESSAGE", state="answered")
        assert_fields(alpha.reply(waiting)["message"], msg_id=answer, content="because")
        assert beta.state(answer) == "delivered"
        assert answer in ids(alpha.inbox())


def test_the_answer_is_the_first_reply_from_someone_else(alpha, beta):
    question = alpha.send(beta, "why?", question=True)
    alpha.send(beta, "I mean it", in_reply_to=question)
    beta.send(alpha, "unrelated")
    assert_fields(alpha.call("ANSWER", msg_id=question), message=None, state="queued")
    first = reply(beta, question)
    reply(beta, question)
    alpha.read(first)
    assert alpha.call("ANSWER", msg_id=question, wait=3600)["message"]["msg_id"] == first


def test_a_reply_that_the_asker_may_not_see_is_not_its_answer(alpha, beta, gamma):
    question = alpha.send(beta, "why?", question=True)
    beta.send(gamma, "behind alpha's back", in_reply_to=question)
    assert alpha.call("ANSWER", msg_id=question)["message"] is None


def test_a_withdrawn_reply_is_not_the_answer(alpha, beta):
    question = alpha.send(beta, "why?", question=True)
    wrong = reply(beta, question, "wrong")
    beta.send(alpha, "right", in_reply_to=question, replaces=wrong)
    assert alpha.call("ANSWER", msg_id=question)["message"]["content"] == "right"


def test_a_wait_ends_when_the_question_is_withdrawn(alpha, beta):
    question = alpha.send(beta, "why?", question=True)
    waiting = alpha.begin("ANSWER", msg_id=question, wait=3600)
    alpha.call("WITHDRAW", msg_id=question)
    assert_fields(alpha.reply(waiting), message=None, state="withdrawn")


@pytest.mark.needs("guests")
def test_a_wait_ends_when_the_guest_who_was_asked_leaves(alpha, beta):
    waiting = alpha.begin("ANSWER", msg_id=alpha.send(beta, "why?", question=True), wait=3600)
    assert alpha.is_waiting(waiting)
    beta.close()
    assert_fields(alpha.reply(waiting), message=None, state="withdrawn")


@pytest.mark.needs("names")
def test_a_later_session_resumes_the_wait(door, alpha, beta):
    question = alpha.send(beta, "why?", question=True)
    assert alpha.is_waiting(alpha.begin("ANSWER", msg_id=question, wait=20))
    alpha.close()
    answer = reply(beta, question)
    assert door.login(alpha.name).call("ANSWER", msg_id=question)["message"]["msg_id"] == answer
