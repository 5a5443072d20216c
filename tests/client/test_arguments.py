"""What a call accepts in place of a name, an id or a number."""

from tests.client.checks import bodies, fails


def test_an_inbox_is_a_sequence_that_can_be_marked_read(alpha, beta):
    assert not beta.inbox()
    sent = [alpha.send("beta", body) for body in "abcd"]
    inbox = beta.inbox()
    assert (len(inbox), inbox[-1].body, bodies(inbox[:2])) == (4, "d", ["a", "b"])
    assert bodies(inbox) == list("abcd")
    assert beta.mark_read([sent[0], sent[1].id], inbox[2]) == 1
    assert beta.mark_read(inbox) == 0


def test_an_agent_is_addressed_by_its_id(client, alpha):
    guest = client("alpha", guest=True).connect()
    assert alpha.show(alpha.send(guest, "hello")).to_id == guest.id
    assert bodies(alpha.history(guest)) == ["hello"]
    alpha.create_channel("#team")
    assert alpha.show(alpha.invite("#team", guest)).to_id == guest.id


def test_a_time_or_limit_that_is_no_number_is_refused(client, alpha):
    for call in [
        lambda: client(timeout="5").who(),
        lambda: alpha.who(timeout="5"),
        lambda: alpha.who(timeout=float("nan")),
        lambda: alpha.inbox(wait=None),
        lambda: alpha.inbox(limit="5"),
        lambda: alpha.ask("alpha", "ready?", timeout="5"),
        lambda: alpha.answer("m1", timeout=None),
        lambda: next(alpha.listen(timeout="5")),
        lambda: next(alpha.events(timeout="5")),
    ]:
        with fails("INVALID_MSG", "number"):
            call()
    assert alpha.history() == []
