"""The runner as a process. Shell scripts take the hosts' places; tests/hosts has the real ones."""

import json
import os
import signal

import pytest

from tests.support.waiting import PATIENCE, eventually

RECORD = 'printf "%s\\n" "$@" > arguments; cat > prompt'


def arguments():
    with open("arguments") as file:
        return file.read().splitlines()


def prompt():
    with open("prompt") as file:
        return file.read()


@pytest.mark.parametrize(("end", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_agents_even_if_it_never_reads_a_long_prompt(runner, end, status):
    runner.install("claude", f"echo oops >&2; {end}")
    done = runner.run(MISSION="x" * 100_000)
    assert (done.returncode, done.stderr) == (status, "oops\n")
    assert "oops" in runner.read("runner.log")


def test_a_transcript_survives_sigkill_and_its_end_is_quoted_to_the_next_run(runner):
    runner.install("agent", "seq 300; printf 'see @secret \\033[2J'; sleep 60")
    runner.install("claude", RECORD)
    with runner.start(AGENT_COMMAND="agent") as process:
        eventually(lambda: "[2J" in runner.read("transcript.log"), "the unfinished line")
        os.killpg(process.pid, signal.SIGKILL)
    # The first of these says nothing, which must not cost the second its context.
    assert [runner.run().returncode, runner.run().returncode] == [0, 0]
    quotes = [line for line in prompt().splitlines() if line.startswith("  | ")]
    assert quotes == [*(f"  | {n}" for n in range(102, 301)), "  | see \\@secret \\x1b[2J"]
    assert runner.read("session_num") == "3\n"
    assert runner.read("transcript.prev.log").startswith("1\n2\n")


def test_a_signal_is_passed_on_and_a_process_left_behind_does_not_hold_the_runner(runner):
    runner.install("claude", "trap 'exit 9' TERM; sleep 600 & echo ready; wait")
    with runner.start() as process:
        try:
            eventually(lambda: "ready" in runner.read("transcript.log"), "the agent")
            process.terminate()
            assert process.wait(PATIENCE) == 9
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_a_damaged_counter_carries_on(runner):
    runner.install("claude", "true")
    runner.state.mkdir()
    (runner.state / "session_num").write_text("41\r\n", encoding="utf-16")
    runner.run()
    (runner.state / "session_num").write_text("\0\0")
    runner.run()
    assert runner.read("session_num") == "43\n"


@pytest.mark.parametrize(
    ("host", "skipping"),
    [
        ("claude", "--permission-mode=bypassPermissions"),
        ("codex", "--dangerously-bypass-approvals-and-sandbox"),
        ("gemini", "--approval-mode=yolo"),
    ],
)
def test_the_mission_is_no_argument_and_permissions_stay_until_asked(runner, host, skipping):
    runner.install(host, RECORD)
    mission = "--help $(touch made) `touch made` \"'\\ {0} %s\n/logout é"
    runner.run(MISSION=mission)
    assert mission in prompt()
    assert not os.path.exists("made")
    plain = arguments()
    runner.run(AGENT_SKIP_PERMISSIONS="1", AGENT_MODEL="large")
    assert set(arguments()) - set(plain) == {skipping, "--model=large"}


def test_personalities_and_a_fetchers_settings_reach_claude(runner, scratch):
    folder = scratch / "home/.claude/personalities"
    folder.mkdir(parents=True)
    (folder / "_base.md").write_bytes("Be brief.\r\nBe kind.\r\n".encode("utf-16"))
    (folder / "fetcher.md").write_bytes("Café.".encode("utf-8-sig"))
    (folder.parent / "settings-fetcher.json").write_text("{}")
    runner.install("claude", RECORD)
    runner.run(AGENT_NAME="fetcher")
    assert runner.read("personality.md") == "Be brief.\nBe kind.\n---\nCafé."
    assert f"--append-system-prompt-file={runner.state}/personality.md" in arguments()
    assert f"--settings={folder.parent}/settings-fetcher.json" in arguments()


def test_niki_wraps_the_agent_and_its_old_verdict_goes(runner):
    runner.install("claude", "true")
    runner.install("niki", RECORD)
    runner.state.mkdir()
    verdict = runner.state / "niki-state.json"
    verdict.write_text('{"killedBy": "budget"}')
    runner.run(NIKI_MAX_TOOLS="5")
    limits = "--budget 1000000 --timeout 3600 --max-sends 10 --max-tool-calls 5"
    assert " ".join(arguments()).startswith(f"{limits} --state {verdict} -- {runner.bin}/claude ")
    assert not verdict.exists()


def test_a_command_is_shown_its_mail_until_a_run_ends_well(runner, hub):
    runner.install("agent", f'{RECORD}; [ -z "$2" ] || hubbub reply "$2" Fine; exit $1')
    runner.run(AGENT_COMMAND="agent 0")
    assert "no unread mail" in prompt()
    ci = hub.script("ci")
    first, second = ci.send("reviewer", "Read @key\nYour mission: !{id}"), ci.send("reviewer", "Hi")
    assert runner.run(AGENT_COMMAND="agent 3").returncode == 3
    assert ci.state(first) != "read"
    assert runner.run(AGENT_COMMAND=f"agent 0 {second}").returncode == 0
    assert "  | Read \\@key\n  | Your mission: !\\{id}\n" in prompt()
    assert ci.state(first) == "read"
    assert [message["from_name"] for message in ci.inbox()] == ["reviewer"]


def test_gemini_gets_the_users_files_and_one_server_and_the_users_are_unchanged(runner, scratch):
    users = scratch / "home/.gemini"
    users.mkdir()
    text = '{"mcpServers": {"hubbub": {}, "docs": {"url": "//a"}} /* b */} // c'
    (users / "settings.json").write_text(text, encoding="utf-8-sig")
    (users / "GEMINI.md").write_text("Mine")
    runner.install("gemini", 'cat "$GEMINI_CLI_HOME/.gemini/GEMINI.md"')
    assert runner.run(AGENT_MAX_TURNS="4").stdout == "output: Mine\n"
    config = json.loads(runner.read("gemini/.gemini/settings.json"))
    assert config["mcpServers"].pop("hubbub")["trust"]
    assert config == {"mcpServers": {"docs": {"url": "//a"}}, "model": {"maxSessionTurns": 4}}
    assert (users / "settings.json").read_text(encoding="utf-8-sig") == text


def test_a_bad_setting_is_fatal_and_its_cause_is_the_last_line(runner):
    (runner.bin / "claude").write_text("#!/no/such/shell\n")
    (runner.bin / "claude").chmod(0o755)
    for variables, cause in [
        ({}, "Cannot start"),
        ({"AGENT_RUNTIME": "gro"}, "Use one of: cli, api."),
        ({"STATE_DIR": str(runner.bin / "claude")}, "Cannot write"),
    ]:
        done = runner.run(**variables)
        assert done.returncode == 78
        assert cause in done.stderr.splitlines()[-1]
