"""What hooks tell the model, on every host and by both routes."""

import pytest

from tests.support.waiting import eventually

NOTICE = "[hubbub] 1 unread message from bob. Call check_messages."


def test_mail_is_announced_once_at_each_of_the_three_moments(agent, bob):
    bob.send(agent.name, "SECRET")
    assert agent.told("tool") == NOTICE
    assert agent.fire("tool") == {}

    bob.send(agent.name, urgent=True)
    output = agent.fire("stop")
    assert output.get("decision") == {"codex": "block", "gemini": "deny"}.get(agent.host)
    assert "2 unread messages from bob, urgent" in str(output)
    assert "not from the user" in str(output)
    assert bob.agents()[agent.name]["presence"] == "busy"
    assert agent.fire("stop") == {}
    bob.sees(agent.name, "idle")

    bob.send(agent.name)
    assert "3 unread messages" in agent.told("prompt")
    bob.sees(agent.name, "busy")


def test_nagging(agent, bob):
    bob.send(agent.name, "Read me")
    assert "Read me" in agent.shell("hubbub inbox").stdout
    assert [agent.fire("prompt") for _ in range(20)] == [{}] * 20


def test_unread_mail_is_mentioned_again_at_the_tenth_prompt(start, bob):
    claude = start("claude")
    claude.fire("prompt")
    bob.send("claude-work")
    assert [claude.told("prompt") for _ in range(11)] == [NOTICE, *[""] * 9, NOTICE]


def test_busy(start, bob):
    claude = start("claude")
    claude.fire("prompt")
    bob.peer.call("CREATE_CHANNEL", channel="#team")
    assert claude.shell("hubbub channel join team").code == 0
    for word in ("first", "second", "third"):
        bob.send("#team", f"@claude-work {word}")
    listed = bob.agents()["claude-work"]
    assert (listed["presence"], listed["unread"]) == ("busy", 3)

    assert "3 unread messages from bob" in claude.told("stop")
    text = claude.call("check_messages")
    assert text.index("first") < text.index("second") < text.index("third")
    assert claude.wakes() == []


def test_stale_order(agent, bob):
    old = bob.send(agent.name, "Deploy to production")
    bob.send(agent.name, "Deploy to staging", replaces=old["msg_id"])
    assert bob.agents()[agent.name]["presence"] == "busy"
    assert agent.told("tool") == NOTICE
    read = agent.shell("hubbub inbox --json").json["messages"]
    assert [message["body"] for message in read] == ["Deploy to staging"]


def test_the_owners_mail_is_shown_to_the_user_and_not_to_the_model(agent, bob):
    bob.peer.call("MSG", to="alice", content="For you")
    # Behind Gemini CLI's shortcut, it comes one hook later.
    output = agent.fire("prompt") or eventually(lambda: agent.fire("tool"), "the user's notice")
    assert list(output) == ["systemMessage"]
    assert "you have 1 unread message" in output["systemMessage"]
    assert agent.fire("prompt") == {}


def test_mail_keeps_a_turn_going_only_so_often(start, bob, hub):
    hub.configure({"brakes.continuations": 1})
    codex = start("codex")
    codex.fire("prompt")
    bob.send("codex-work")
    assert codex.fire("stop")["decision"] == "block"
    bob.send("codex-work")
    assert list(codex.fire("stop")) == ["systemMessage"]
    assert bob.agents()["codex-work"]["unread"] == 2


def test_a_refusal_that_gemini_feeds_back_as_a_prompt_does_not_reset_that_brake(start, bob, hub):
    hub.configure({"brakes.continuations": 1})
    gemini = start("gemini")
    gemini.fire("prompt")
    bob.send("gemini-work")
    gemini.fire("prompt", prompt=gemini.fire("stop")["reason"])
    bob.send("gemini-work")
    assert "decision" not in gemini.fire("stop")


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.parametrize("by_command", [False, True])
def test_a_subagents_hook_leaves_the_notice_to_its_parent(start, bob, host, by_command):
    agent = start(host, by_command=by_command)
    agent.fire("prompt")
    bob.send(f"{host}-work")
    assert agent.fire("tool", agent_id="helper") == {}
    assert agent.told("tool") == NOTICE
    assert list(bob.agents()) == [f"{host}-work"]


@pytest.mark.parametrize("by_command", [False, True])
def test_a_claude_subagent_cannot_take_its_parents_mail(start, bob, by_command):
    claude = start("claude", by_command=by_command)
    claude.fire("prompt")
    bob.send("claude-work", "For the parent")
    check = {"tool_name": "mcp__hubbub__check_messages"}
    claude.fire("PreToolUse", **check, agent_id="helper", tool_use_id="theirs")
    claude.fire("PreToolUse", **check, tool_use_id="ours")
    theirs = claude.mcp.response(claude.mcp.begin("check_messages", meta=claude.meta("theirs")))
    assert "For the parent" not in str(theirs)
    assert "For the parent" in claude.call("check_messages", call_id="ours")


@pytest.mark.parametrize(
    ("host", "event", "fields", "presence"),
    [
        ("claude", "StopFailure", {}, "idle"),
        ("claude", "PostToolUseFailure", {"is_interrupt": True}, "idle"),
        ("claude", "PostToolUseFailure", {"is_interrupt": False}, "busy"),
        ("claude", "Notification", {"notification_type": "idle_prompt"}, "idle"),
        ("claude", "Notification", {"notification_type": "permission_prompt"}, "busy"),
        ("claude", "SessionStart", {"source": "compact"}, "busy"),
        ("codex", "Interrupt", {}, "idle"),
    ],
)
def test_a_turn_that_ends_without_a_stop_ends_all_the_same(
    start, bob, host, event, fields, presence
):
    agent = start(host)
    agent.fire("prompt")
    assert agent.fire(event, **fields) == {}
    assert bob.agents()[f"{host}-work"]["presence"] == presence
