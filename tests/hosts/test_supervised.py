"""Real hosts under the real supervisor."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.hosts.rig.steps import HOST_PATIENCE, Call, Held, Say, Shell
from tests.support.waiting import eventually


def wait_for_runs(folder, runs):
    log = folder / "runner.log"
    ended = f"Run {runs} ended with status 0"
    eventually(lambda: log.exists() and ended in log.read_text(), ended, HOST_PATIENCE)


def kill_host(folder):
    """Kill the runner's child, which is the host's program."""
    supervisor = psutil.Process(json.loads((folder / "state.json").read_text())["pid"])
    [runner] = [each for each in supervisor.children() if "runtime.runner" in str(each.cmdline())]
    [host] = runner.children()
    host.kill()


@pytest.mark.parametrize("program", ["claude", "codex", "api"])
def test_an_agent_answers_is_killed_and_comes_back_to_its_mail(program, machine, ci):
    host, folder = machine.host(program), machine.home / ".agentchat/agents/reviewer"
    (host.folder / "mine.txt").write_text("What the user attached")
    (host.folder / "private.txt").write_text("What no peer may attach")
    machine.environment |= host.variables() | {"AGENT_BACKOFF": "0.1"}
    choice = "--runtime" if program == "api" else "--host"
    check, greeting = Call("check_messages"), Held(Call("check_messages"))
    host.model.script(greeting)
    machine.run("hubbub", "agent", "start", "reviewer", "Review, as in @mine.txt", choice, program)

    first_prompt = greeting.reached().text
    assert "Review, as in @mine.txt" in first_prompt
    # This shows that Claude Code does expand what it takes for the user's words.
    assert ("What the user attached" in first_prompt) == (program == "claude")
    answered = ci.send("reviewer", "Is the parser fine?")
    unanswered = ci.send("reviewer", "And the lexer? See @private.txt too.")
    thinking = Held(Say("Too late."))
    host.model.script(Call("send_message", reply_to=answered, body="The parser is fine."), thinking)
    greeting.release()
    thinking.reached()
    assert ci.state(unanswered) == "read"
    transcript = folder / "transcript.log"
    eventually(lambda: "The parser is fine." in transcript.read_text(), "the transcript")

    host.model.script(check, Call("send_message", reply_to=unanswered, body="So is the lexer."))
    kill_host(folder)
    wait_for_runs(folder, 2)
    prompted, read = host.model.requests[3:5]
    assert "Run 1 ended with status 137" in (folder / "runner.log").read_text()
    quotes = "\n".join(line for line in prompted.text.splitlines() if line.startswith("  | "))
    assert "The parser is fine." in quotes
    assert "See \\@private.txt too." in quotes
    assert "And the lexer? See @private.txt too." in read.news
    assert "Is the parser fine?" not in read.news
    assert "What no peer may attach" not in host.model.requests[-1].text
    replies = [(each["from_name"], each["in_reply_to"], each["content"]) for each in ci.inbox()]
    assert replies == [
        ("reviewer", answered, "The parser is fine."),
        ("reviewer", unanswered, "So is the lexer."),
    ]

    machine.run("hubbub", "agent", "stop", "reviewer")
    eventually(lambda: not machine.processes(), "all of the agent's processes to end")


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_a_run_ends_at_its_turn_limit(program, machine):
    host = machine.host(program)
    # A request after the limit is never answered, so the run cannot end in any other way.
    host.model.script(Shell("touch made"), Call("check_messages"), Held(Say("One too many.")))
    done = subprocess.run(
        [*machine.network.prefix, sys.executable, "-m", "hubbub.runtime.runner"],
        cwd=host.folder,
        env=host.environment | {"AGENT_HOST": program, "AGENT_MAX_TURNS": "2"},
        capture_output=True,
        text=True,
        timeout=HOST_PATIENCE,
        check=False,
    )
    assert done.returncode == 1
    assert "result: No unread mail.\nerror: Reached" in done.stdout
    # Codex's sandbox lets it write in a trusted project. Claude Code would have had to ask.
    assert (host.folder / "made").exists() == (program == "codex")
