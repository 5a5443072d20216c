"""What is not the agent of a session: a script's run, a second terminal, a window left behind."""

import subprocess

import pytest

from tests.hosts.checks import coding_agents, hook_complaints, wait_until
from tests.hosts.rig.steps import HOST_PATIENCE, Call, Held, Say, Shell
from tests.hosts.rig.terminal import Terminal
from tests.support.environment import require_program
from tests.support.waiting import eventually


def test_one_shot(host, ci):
    host.run("Ask.", Call("send_message", to="nightly-ci", body="Which port?"))
    wait_until(ci, host.name, "offline")
    answer = ci.send(host.name, "Port 8642.")

    first, writing = len(host.model.requests), Held(Say("Fix the parser"))
    run = host.start("Write a commit message.", writing, attended=False)
    writing.reached()
    late = ci.send(host.name, "Or 8643.")
    assert coding_agents(ci) == {host.name: "offline"}
    writing.release()

    printed = host.finish(run)
    assert "Fix the parser" in printed
    assert not hook_complaints(printed)
    [request] = host.model.requests[first:]
    assert "[hubbub]" not in request.text
    assert [ci.state(answer), ci.state(late)] == ["queued", "queued"]


def test_a_scripts_run_that_asks_on_purpose_has_a_name_of_its_own(host, ci):
    host.let_shell_use_sockets()
    host.run("Be a session.")
    wait_until(ci, host.name, "offline")
    waiting = ci.send(host.name, "For the session.")

    steps = Shell("hubbub inbox"), Call("ask", to="nightly-ci", body="Which port?")
    run = host.start("Find the port.", *steps, attended=False)
    [question] = eventually(ci.inbox, "the question", HOST_PATIENCE)
    name = f"{host.program}-run-api"
    assert question["from_name"] == name
    ci.send(name, "Port 8642.", in_reply_to=question["msg_id"])
    host.finish(run)

    assert "Port 8642." in host.model.requests[-1].news
    assert ci.state(waiting) == "queued"
    assert sorted(coding_agents(ci)) == [host.name, name]
    wait_until(ci, name, "offline")


@pytest.mark.parametrize("host", ["gemini"], indirect=True)
def test_a_prompt_through_a_pipe_is_a_scripts_run(host, ci):
    command = [*host.machine.network.prefix, host.machine.program(host.program)]
    options = {"cwd": host.folder, "env": host.environment, "timeout": HOST_PATIENCE}
    assert b"Done." in subprocess.check_output(command, input=b"Sum this up.", **options)
    assert coding_agents(ci) == {}


def test_two_terminals(machine, claude, ci):
    claude.open().prompt("Take the parser.", Shell("hubbub claim parser.py"))
    claude.model.request(1)
    wait_until(ci, "claude-api", "idle")

    second = machine.host("claude")
    second.options = lambda: [*claude.options(), "--continue"]
    assert (
        "Take the parser." in second.open().prompt("Go on.", Shell("hubbub claim parser.py")).text
    )
    assert "claude-api holds" in second.model.request(1).news
    wait_until(ci, "claude-api-2", "idle")

    for terminal, name in (claude, "claude-api"), (second, "claude-api-2"):
        terminal.prompt("Report.", Call("send_message", to="nightly-ci", body=f"I am {name}."))
        eventually(lambda: len(terminal.model.requests) == 4, "the report", HOST_PATIENCE)  # noqa: B023
    assert [(each["from_name"], each["content"]) for each in ci.inbox()] == [
        (name, f"I am {name}.") for name in ("claude-api", "claude-api-2")
    ]


@pytest.mark.parametrize("host", ["claude", "gemini"], indirect=True)
def test_leaked_variables(host, ci):
    socket = host.machine.temporary / "left-behind"
    host.run("Start a server.", Shell(f"{require_program('tmux')} -S {socket} new-session -d"))
    wait_until(ci, host.name, "offline")
    waiting = ci.send(host.name, "For the agent.")

    script = (
        "env | grep -q -e ^CLAUDE_PID= -e ^GEMINI_CLI= && hubbub inbox && hubbub unpause"
        ' && hubbub send nightly-ci Hello; echo "ended with $?"'
    )
    window = Terminal(socket, ["sh", "-c", script], host.folder, host.machine.environment)
    window.wait_for("ended with")
    assert "ended with 0" in window.screen
    assert [each["from_name"] for each in ci.inbox()] == ["alice"]
    assert ci.state(waiting) == "queued"


def test_who_follows_claude_code_into_a_worktree_and_onto_a_branch(machine, claude, ci):
    def branch():
        return ci.call("FINGER", name="claude-api")["agent"]["branch"]

    inner = machine.api / "trees/fix"
    machine.run("git", "worktree", "add", "--quiet", "-b", "fix", inner)
    moving = Held(Shell(f"cd {inner}"))
    claude.open().prompt("Move.", moving)
    moving.release()
    claude.model.request(1)
    wait_until(ci, "claude-api", "idle")
    eventually(lambda: branch() == "fix", "the worktree's branch")
    machine.run("git", "-C", inner, "switch", "--quiet", "-c", "mend")
    eventually(lambda: branch() == "mend", "the new branch")
    assert list(coding_agents(ci)) == ["claude-api"]
