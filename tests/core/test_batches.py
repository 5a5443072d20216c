from hubbub.core import table
from hubbub.core.effects import Mail
from hubbub.protocol import frames
from hubbub.protocol.errors import HubbubError


def codes(outcomes):
    return [getattr(each, "code", "ok") for each in outcomes]


def statements(core, *commands):
    seen = []
    core.state.db.set_trace_callback(seen.append)
    outcomes = core.batch(*commands)
    core.state.db.set_trace_callback(None)
    return outcomes, seen


def test_a_batch_with_a_refusal_in_it_is_still_one_commit(core):
    ann = core.login("ann")
    sends = [(ann, frames.Send("hi", to)) for to in ("ann", "nobody", "ann")]
    outcomes, seen = statements(core, *sends)
    assert codes(outcomes) == ["ok", "RECIPIENT_NOT_FOUND", "ok"]
    assert (seen.count("COMMIT"), seen.count("ROLLBACK")) == (1, 0)


def test_a_refusal_after_a_write_leaves_no_trace(core):
    ann = core.login("ann", events=True)
    # The owner is registered first, and only then is the script's name found to be taken.
    clash = frames.Identify("zoe", native=1, kind="script", register=True, login="zoe")
    outcomes = core.batch((ann, frames.Send("a", "ann")), (9, clash), (ann, frames.Who(all=True)))
    assert codes(outcomes) == ["ok", "NAME_TAKEN", "ok"]
    assert [agent["name"] for agent in outcomes[2]["list"]] == ["alice", "ann"]
    assert len([each for each in core.effects if isinstance(each, Mail)]) == 1


def test_a_bug_in_one_rule_costs_only_its_own_command(core, monkeypatch, caplog):
    def broken(state, session, request):
        state.change("DELETE FROM channels")
        state.sessions.put(session.number, None)
        raise KeyError("secret detail")

    monkeypatch.setitem(table.RULES, frames.Ping, table.Rule(broken))
    ann = core.login("ann")
    guest = frames.Identify("gus", native=1)
    outcomes = core.batch((7, guest), (ann, frames.Ping()), (ann, frames.ListChannels()))
    assert codes(outcomes) == ["ok", "INTERNAL_ERROR", "ok"]
    assert (len(outcomes[2]["list"]), set(core.state.sessions.by_number)) == (8, {ann, 7})
    assert "secret detail" in caplog.text
    assert "secret detail" not in outcomes[1].message


def test_on_a_full_disk_the_send_that_does_not_fit_is_the_only_one_refused(core):
    ann = core.login("ann")
    core.state.db.execute(f"PRAGMA max_page_count = {core.state.value('PRAGMA page_count')}")
    small, large = frames.Send("hi", "ann"), frames.Send("x" * 100_000, "ann")
    outcomes = core.batch((ann, small), (ann, large), (ann, frames.Inbox()))
    assert codes(outcomes) == ["ok", "STORE_FULL", "ok"]
    assert outcomes[2]["unread"] == 1


def test_once_damage_is_met_nothing_more_is_written(core):
    ann = core.login("ann")
    core.state.db.execute("DROP TABLE invitations")
    before = core.dump()
    outcomes = core.batch((ann, frames.ListChannels()), (ann, frames.Send("hi", "ann")))
    assert all(isinstance(each, HubbubError) for each in outcomes)
    assert (codes(outcomes), core.dump()) == (["STORE_DAMAGED"] * 2, before)


def test_mail_can_still_be_read_from_a_store_that_takes_no_writes(core):
    core.call(core.login("ann"), frames.Send("freeze", wall="hub"))
    core.login("bob")
    core.state.db.execute("PRAGMA query_only = ON")
    assert core.call(core.login("bob"), frames.Inbox())["unread"] == 1
