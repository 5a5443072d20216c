from tests.client.checks import bodies, fails
from tests.support.waiting import PATIENCE


def unanswered(asker, to):
    with fails("NO_ANSWER", "--resume") as caught:
        asker.ask(to, "ready?", timeout=0.05)
    return caught.value.details["id"]


def test_ask_returns_the_answer_and_leaves_other_mail(alpha, beta, meanwhile):
    asking = meanwhile(alpha.ask, "beta", "ready?", timeout=PATIENCE)
    (question,) = beta.inbox(wait=PATIENCE).messages
    assert question.question
    beta.send("alpha", "unrelated")
    beta.reply(question, "yes")
    assert asking.result(PATIENCE).body == "yes"
    assert bodies(alpha.inbox().messages) == ["unrelated"]


def test_a_question_is_resumed_and_its_answer_can_stay_unread(alpha, beta):
    question = unanswered(alpha, "beta")
    beta.reply(question, "yes")
    assert alpha.answer(question, mark_read=False, timeout=0).body == "yes"
    assert alpha.inbox().unread == 1


def test_an_answer_in_a_channel_passes_over_nothing(alpha, beta):
    alpha.create_channel("#team")
    beta.join("#team")
    question = unanswered(alpha, "#team")
    beta.send("#team", "an aside")
    beta.reply(question, "yes")
    assert alpha.answer(question).body == "yes"
    assert "an aside" in bodies(alpha.inbox().messages)


def test_a_withdrawn_question_ends_the_wait(alpha, beta):
    question = unanswered(alpha, "beta")
    alpha.withdraw(question)
    with fails("MESSAGE_WITHDRAWN") as caught:
        alpha.answer(question)
    assert caught.value.details == {"id": question}


def test_a_question_can_be_resumed_if_the_hub_goes_away(hub, client, alpha, beta):
    question = unanswered(alpha, "beta")
    impatient = client("alpha", timeout=0.5)
    impatient.connect(timeout=PATIENCE)
    hub.stop()
    with fails("NO_ANSWER", "stopped on purpose") as caught:
        impatient.answer(question, timeout=0)
    assert caught.value.details == {"id": question}


def test_an_answer_in_a_channel_is_marked_read_if_it_is_next(alpha, beta):
    alpha.create_channel("#team")
    beta.join("#team")
    question = unanswered(alpha, "#team")
    beta.reply(question, "yes")
    assert alpha.answer(question).body == "yes"
    assert not alpha.inbox()


def test_a_replaced_question_names_its_replacement(alpha, beta):
    question = unanswered(alpha, "beta")
    newer = alpha.send("beta", "ready now?", replaces=question).id
    with fails("MESSAGE_WITHDRAWN", f"--resume {newer}") as caught:
        alpha.answer(question)
    assert caught.value.details == {"id": question, "replaced_by": newer}


def test_a_guest_is_not_sent_to_the_command_line(client, beta):
    with fails("NO_ANSWER", "call answer") as caught:
        client(guest=True).ask("beta", "ready?", timeout=0)
    assert "--resume" not in caught.value.message
