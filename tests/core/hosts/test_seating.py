import pytest

from hubbub.core.commands import Boot
from hubbub.core.hosts.hosted import LEASE_MS, RECONNECT_MS
from hubbub.protocol import frames
from hubbub.protocol.errors import HubbubError
from tests.core.parties import API


def test_a_new_session_takes_the_lowest_offline_name_with_its_mail(model, alice):
    first, second, third = model("s1"), model("s2"), model("s3")
    assert [first.name, second.name, third.name] == ["claude-api", "claude-api-2", "claude-api-3"]
    third.leave(), second.leave()
    assert alice.send(second, "later")["presence"] == "offline"
    heir = model("s4")
    assert (heir.id, heir.told("prompt"), heir.read()) == (second.id, True, ["later"])


@pytest.mark.parametrize("other", [{"worktree": "/b/api"}, {"host": "codex"}, {"machine": "n"}])
def test_an_offline_agent_is_not_taken_from_another_seat(model, other):
    assert model("s1").leave().id != model("s2", **other).id


def test_resuming_regains_the_agent_unless_a_live_session_has_it(model):
    first, second = model("s1", "p1"), model("s2", "p2")
    first.leave(), second.leave()
    assert model("s2", "p3").leave().id == second.id
    assert model("s9", "p4").id == first.id
    assert model("s1", "p5").id != first.id


def test_clearing_keeps_the_agent_and_tells_the_new_conversation_of_waiting_mail(model, alice):
    agent = model("s1", "p1")
    alice.send(agent)
    assert [agent.told("prompt"), agent.told("prompt")] == [True, False]
    cleared = model("s2", "p1", resident=False)
    assert (cleared.id, cleared.told("prompt")) == (agent.id, True)


def test_a_cleared_session_that_names_no_process_succeeds_the_one_agent_at_rest(core, model):
    old, working = model("s1"), model("s2")
    working.turn("prompt")
    assert model("s3", cleared=True).id == old.id
    assert old.session not in core.state.sessions.by_number
    with pytest.raises(HubbubError):
        model("s1", take=False)
    working.turn("stop")
    assert model("s4", cleared=True).name == "claude-api-3"


def test_resuming_inside_a_process_moves_its_server_to_the_resumed_agent(core, model, alice):
    server, earlier = model("s1", "p1"), model("s2", "p2").leave()
    assert model("s2", "p1", resident=False).id == earlier.id
    assert server.session not in core.state.sessions.by_number
    assert (model(None, "p1").id, alice.sees(server)["presence"]) == (earlier.id, "offline")


def test_a_session_that_only_looks_takes_no_name(model, alice):
    with pytest.raises(HubbubError, match="no agent yet"):
        model("s1", take=False)
    assert [each["name"] for each in alice.call(frames.Who(all=True))["list"]] == ["alice"]


def test_a_coding_agent_needs_a_seat(party):
    with pytest.raises(HubbubError, match="seat"):
        party("alice", "model")


def test_with_hooks_alone_an_agent_is_present_until_it_ends_or_falls_silent(core, model, alice):
    def after(event):
        agent = model("s1", resident=False)
        agent.turn(event)
        return agent.leave()

    assert [alice.sees(after(each))["presence"] for each in ("prompt", "stop", "end")] == [
        "busy",
        "idle",
        "offline",
    ]
    agent = after("stop")
    assert alice.sees(agent, all=False)["host"] == "claude"
    core.now += LEASE_MS
    assert (alice.sees(agent, all=False), model("s2").id) == (None, agent.id)


def test_after_a_crash_a_name_is_kept_while_its_server_reconnects(core, model, alice):
    agent = model("s1")
    agent.turn("prompt")
    core.state.sessions.put(agent.session, None)
    core.call(0, Boot())
    assert alice.sees(agent, all=False)["project"] == API.name
    assert model("s2").name == "claude-api-2"
    core.now += RECONNECT_MS
    assert model("s3").id == agent.id


def test_two_people_s_agents_can_share_a_name(model, party, alice):
    hers, his = model("s1"), model("s1", owner="bob")
    alice.send("claude-api", "for hers"), alice.send("bob/claude-api", "for his")
    assert (his.name, hers.read(), his.read()) == ("claude-api", ["for hers"], ["for his"])
    with pytest.raises(HubbubError, match="alice/claude-api, bob/claude-api"):
        party("carol", "person").send("claude-api")


def test_a_retired_agent_s_session_starts_afresh(model, alice):
    agent = model("s1")
    alice.call(frames.Retire("alice/claude-api"))
    assert model("s1").id != agent.id


def test_mail_names_the_owner_only_once_two_agents_share_a_name(model, alice):
    def owner_shown():
        return alice.call(frames.Inbox())["messages"][0].from_owner

    model("s1", owner="bob").send(alice)
    assert owner_shown() == ""
    model("s2")
    assert owner_shown() == "bob"


def test_a_conversation_that_is_open_twice_is_two_agents(model):
    first, second = model("s1", "p1"), model("s1", "p2")
    assert (first.name, second.name) == ("claude-api", "claude-api-2")
    hooks = [model("s1", process, resident=False).leave().id for process in ("p1", "p2", "p1")]
    assert hooks == [first.id, second.id, first.id]
    first.leave(), second.leave()
    assert model("s1", "p3").id == first.id


def settle_in(agent):
    agent.call(frames.SetPlan("Rewriting the parser"))
    agent.call(frames.Mesg(False))
    agent.call(frames.Claim(paths=("parser.py",)))
    return agent


def belongings(agent):
    me = agent.call(frames.Finger())
    return me["agent"]["plan"], me["agent"]["accepting"], len(me["claims"])


def test_inherited(model, alice):
    closed = settle_in(model("s1", "p1")).leave()
    alice.send(closed, "later")
    heir = model("s2", "p2")
    assert (heir.id, belongings(heir)) == (closed.id, (None, True, 0))
    assert (heir.told("prompt"), heir.read()) == (True, ["later"])
    settle_in(heir).leave()
    assert belongings(model("s1", "p3")) == (None, True, 0)


def test_resuming_and_clearing_keep_the_plan_and_the_claims(model):
    settle_in(model("s1", "p1")).leave()
    for session in ("s1", "s2"):
        assert belongings(model(session, "p2")) == ("Rewriting the parser", False, 1)


def test_a_scripts_run_gets_nothing_that_was_meant_for_an_earlier_run(core, model, alice):
    def run(session):
        return model(session, host="claude-run", label="claude-run-api", resident=False).leave()

    first, second = run("s1"), run("s2")
    assert (first.name, second.name) == ("claude-run-api", "claude-run-api-2")
    assert alice.send(first, "A late answer")["presence"] == "offline"
    core.now += LEASE_MS
    assert run("s3").id == second.id


HOME, TEAM = {"machine_id": "home:1"}, {"machine_id": "team:1"}


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("laptop", {"machine": "laptop", **HOME}, True),
        ("laptop", {"machine": "dhcp-7", "only_machine": True, **HOME}, True),
        ("laptop", {"machine": "in-a-cluster", **HOME}, False),
        ("laptop-0123abcd", {"machine": "laptop", "only_machine": True, **HOME}, False),
        ("laptop-0123abcd", {"machine": "laptop-0123abcd", **TEAM}, True),
        ("laptop-0123abcd", {"machine": "dhcp-7-0123abcd", **TEAM}, True),
        ("laptop-0123abcd", {"machine": "desktop-0123abcd", "copied": True, **TEAM}, False),
        ("laptop-0123abcd", {"machine": "laptop-4567abcd", **TEAM}, False),
    ],
)
def test_an_agent_that_was_stored_under_a_host_name_stays_with_its_machine(
    model, before, after, is_kept
):
    stored = model("s1", machine=before).leave()
    assert (model("s2", **after).id == stored.id) == is_kept


def test_of_two_machines_that_began_with_one_home_each_keeps_its_own_agents(model):
    names = ["laptop-0123abcd", "desktop-0123abcd"]
    _, desktops = [model(name, machine=name).leave() for name in names]
    assert model("s3", machine=names[1], **TEAM).id == desktops.id


def test_a_server_that_knows_no_machine_id_stays_with_a_hook_that_does(model):
    server = model("s1", "p1", machine="laptop")
    assert model("s1", "p1", resident=False, machine="dhcp-7", **HOME).leave().id == server.id
    assert model(None, "p1", machine="laptop", take=False).id == server.id


def test_a_conversation_that_is_open_on_two_machines_is_two_agents(model):
    names = [model("s1", resident=False, machine_id=f"team:{n}").leave().name for n in (1, 2, 1, 2)]
    assert names == ["claude-api", "claude-api-2"] * 2
