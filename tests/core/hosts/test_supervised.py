import pytest

from hubbub.core.commands import Configure, Rules
from hubbub.core.hosts.runs import HOUR_MS
from hubbub.core.hosts.supervised import MOST_OFFERS_AGAIN
from hubbub.protocol import frames
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.supervision_frames import RunBegin, RunDue, RunEnd, Supervise, TellOwner


@pytest.fixture
def seated(model):
    return lambda name="rev", **seat: model(None, label=name, supervised=True, **seat)


@pytest.fixture
def boss(seated):
    supervisor = seated()
    supervisor.call(Supervise("running"))
    return supervisor


@pytest.fixture
def agent(seated, boss):
    return seated(host="codex", worktree="/elsewhere")


def due(boss):
    return boss.call(RunDue())["due"]


def crash(boss):
    return boss.call(RunEnd(crashed=True))["offered_again"]


def state_of(sender, ack):
    return sender.call(frames.Show(ack["msg_id"]))["state"]


def test_it_is_one_agent_everywhere_and_no_other_session_takes_it(boss, agent, model, seated):
    assert (agent.name, agent.id) == ("rev", boss.id)
    boss.leave(), agent.leave()
    assert model("s1").id != boss.id
    assert seated("REV").id == boss.id
    assert seated(owner="bob").id != boss.id


def test_a_name_that_something_else_holds_is_refused(seated, party, model, alice):
    party("ci"), model("s1").leave()
    for name in ("ci", "alice", "claude-api"):
        with pytest.raises(HubbubError, match=f"{name} has that name"):
            seated(name)


def test_it_cannot_be_renamed_and_stays_retired(core, boss, seated, alice):
    assert boss.refused(frames.SetNick("other")).code == "NOT_ALLOWED"
    boss.call(RunBegin(5)), alice.send(boss), boss.read(), boss.send("rev")
    alice.call(frames.Retire("rev"))
    assert not any(core.dump()[table] for table in ("supervised", "run_mail", "run_sends"))
    with pytest.raises(HubbubError, match="was retired"):
        seated(take=False)


def test_only_a_supervised_agent_has_runs(idle, alice):
    assert {each.refused(RunBegin()).code for each in (idle, alice)} == {"NOT_ALLOWED"}
    assert "supervisor" not in alice.sees(idle)


def test_a_supervisor_that_vanished_is_lost_though_its_child_lives(boss, agent, alice, seated):
    boss.call(Supervise("running", "exit_code=1", 2))
    shown = {"status": "running", "last_error": "exit_code=1", "restarts": 2}
    assert alice.sees(boss)["supervisor"] == shown
    boss.leave()
    assert alice.sees(boss)["supervisor"] == shown | {"status": "lost"}
    agent.turn("tool"), agent.leave(), seated(resident=False).leave()
    assert alice.sees(boss)["presence"] == "offline"
    (last := seated()).call(Supervise("stopped")), last.leave()
    assert alice.sees(boss)["supervisor"]["status"] == "stopped"


def test_asleep_it_is_present_and_can_be_woken(boss, agent, alice):
    boss.call(RunBegin())
    assert alice.sees(boss)["presence"] == "busy"
    agent.turn("end"), boss.call(RunEnd())
    ack = alice.send(boss)
    assert (ack["presence"], ack["note"], agent.ring(), due(boss)) == ("idle", None, None, True)
    assert state_of(alice, ack) == "queued"


def test_a_run_is_due_only_for_mail_that_none_was_started_for(boss, alice):
    alice.send(boss), boss.call(RunBegin()), boss.call(RunEnd())
    assert not due(boss)
    boss.call(RunBegin()), alice.send(boss), boss.call(RunEnd())
    assert due(boss)


def test_mail_that_a_run_had_no_room_for_makes_another_due(boss, agent, alice):
    alice.send(boss), boss.call(RunBegin()), boss.call(RunEnd(more=True))
    assert due(boss)
    boss.call(RunBegin()), agent.read(), boss.call(RunEnd(more=True))
    assert not due(boss)


def test_mentions_wake_it_but_not_talk_guests_or_mail_under_mesg_n(boss, alice, party):
    boss.call(frames.Join("#general")), alice.call(frames.Join("#general"))
    alice.send("#general"), party("gus", "guest").send(boss)
    assert not due(boss)
    boss.call(frames.Mesg(False)), alice.send("#general", "@rev")
    assert not due(boss)
    boss.call(frames.Mesg(True))
    assert due(boss)


def test_the_brakes_hold_it_and_asking_twice_is_one_wake_up(core, boss, alice):
    core.call(0, Configure(Rules(wakes=1)))
    alice.send(boss)
    assert [due(boss), due(boss)] == [True, True]
    boss.call(RunBegin()), boss.call(RunEnd())
    assert "woken too often" in alice.send(boss)["note"]
    assert boss.call(RunDue()) == {"type": "ACK", "due": False, "retry_after": 3600}
    alice.call(frames.Unpause())
    assert due(boss)
    core.call(0, Configure(Rules(wake=False)))
    assert not due(boss)


def test_a_crash_offers_again_what_was_read_and_not_answered(boss, agent, alice, party):
    boss.call(RunBegin()), alice.send(boss, "old"), agent.read(), boss.call(RunEnd())
    boss.call(RunBegin())
    sent = [alice.send(boss, text) for text in ("a", "b", "c", "d", "e")]
    party("ci").send(boss, "f"), agent.read(), alice.send(boss, "g")
    agent.send(None, in_reply_to=sent[2]["msg_id"])
    agent.send(alice, "with no parent, so for the oldest")
    agent.call(frames.Delete(sent[3]["msg_id"]))
    assert crash(boss) == 3
    states = ["read", "delivered", "answered", "read", "delivered"]
    assert [state_of(alice, each) for each in sent] == states
    assert alice.sees(boss)["unread"] == 4
    assert (crash(boss), agent.read()) == (0, ["b", "e", "f", "g"])


def test_the_next_run_does_so_for_a_supervisor_that_died(boss, agent, alice, seated):
    boss.call(RunBegin()), alice.send(boss), agent.read(), boss.leave()
    assert seated().call(RunBegin())["offered_again"] == 1
    assert agent.told("prompt")


def test_a_read_that_lands_just_after_the_crash_loses_nothing(boss, agent, alice):
    boss.call(RunBegin()), alice.send(boss), crash(boss), agent.read()
    assert boss.call(RunBegin())["offered_again"] == 1
    boss.call(RunEnd()), agent.read()
    assert boss.call(RunBegin())["offered_again"] == 0


def test_a_message_that_crashes_every_run_is_given_up_and_its_sender_told(core, boss, alice):
    ack, offered = alice.send(boss), []
    for _ in range(MOST_OFFERS_AGAIN + 2):
        boss.call(RunBegin()), boss.read(), offered.append(crash(boss))
    assert offered == [1] * MOST_OFFERS_AGAIN + [0, 0]
    (notice,) = alice.read()
    assert "not offered again" in notice
    assert (state_of(alice, ack), core.dump()["run_mail"]) == ("read", [])


def test_sends_are_limited_across_runs_but_the_owner_can_still_be_told(core, boss, agent, alice):
    boss.call(RunBegin(2)), agent.send(alice, key="k")
    core.now += 60_000
    agent.send(alice), crash(boss), boss.call(RunBegin(2))
    for request in (frames.Send("hi", "alice"), frames.TalkStart("alice")):
        refusal = agent.refused(request)
        assert (refusal.code, refusal.details["retry_after"]) == ("LIMIT_REACHED", 3540)
    assert agent.send(alice, key="k")["duplicate"]
    boss.call(TellOwner("It keeps crashing"))
    assert alice.read() == ["hi", "hi", "It keeps crashing"]
    core.now += HOUR_MS - 60_000
    agent.send(alice)
    assert agent.refused(frames.Send("hi", "alice")).code == "LIMIT_REACHED"
