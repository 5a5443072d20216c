"""Which agent a host's session is, and when that agent is present."""

from tests.hosts.checks import coding_agents, is_wake, wait_until
from tests.hosts.rig.steps import Call, Held, Say, Shell


def test_a_resumed_conversation_regains_its_agent_though_a_lower_name_is_free(host, ci):
    first, second, resumed = (Held(Say("Done.")) for _ in range(3))
    lower, higher = host.name, f"{host.name}-2"
    first_run = host.start("Be the first.", first)
    first.reached()
    second_run = host.start("Be the second.", second)
    second.reached()
    assert coding_agents(ci) == {lower: "busy", higher: "busy"}
    # In this order, so that the second is the latest conversation.
    for step, process, name in (first, first_run, lower), (second, second_run, higher):
        step.release()
        host.finish(process)
        wait_until(ci, name, "offline")

    resumed_run = host.start("Go on.", resumed, resume=True)
    assert "Be the second." in resumed.reached().text
    assert coding_agents(ci) == {lower: "offline", higher: "busy"}
    resumed.release()
    host.finish(resumed_run)


def test_claude_code_keeps_its_agent_through_clear_and_goes_offline_at_exit(claude, ci):
    # Another session has the lower name meanwhile, which a new agent would take once it is free.
    other = Held(Say("Done."))
    other_run = claude.start("Be the first.", other)
    other.reached()
    claude.open().prompt("Remember the old topic.")
    other.release()
    claude.finish(other_run)
    wait_until(ci, "claude-api", "offline")
    wait_until(ci, "claude-api-2", "idle")

    claude.terminal.enter("/clear")
    claude.terminal.wait_until_gone("Remember the old topic.")
    cleared = Held(Say("Done."))
    assert "the old topic" not in claude.prompt("Start afresh.", cleared).text
    assert coding_agents(ci) == {"claude-api": "offline", "claude-api-2": "busy"}
    cleared.release()
    wait_until(ci, "claude-api-2", "idle")

    claude.model.script(Call("check_messages"))
    ci.send("claude-api-2", "Still there?")
    assert is_wake(claude.model.request(3))
    assert "Still there?" in claude.model.request(4).news
    wait_until(ci, "claude-api-2", "idle")
    claude.quit()
    wait_until(ci, "claude-api-2", "offline")


def test_a_shell_command_acts_as_the_agent_that_runs_it(host, ci):
    host.let_shell_use_sockets()
    host.run(
        "Report twice.",
        Shell("hubbub send nightly-ci 'By shell.'"),
        Call("send_message", to="nightly-ci", body="By tool."),
    )
    senders = {message["content"]: message["from_name"] for message in ci.inbox()}
    assert set(senders) == {"By shell.", "By tool."}
    assert senders["By shell."] == senders["By tool."]
    assert senders["By shell."].endswith(host.name)
    assert list(coding_agents(ci)) == [host.name]
