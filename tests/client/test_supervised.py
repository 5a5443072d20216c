import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from hubbub import Client, HubbubError
from hubbub.client.manage.supervised import SupervisedClient, environment
from tests.apps.connect.conftest import TeamHub
from tests.support.mcp import McpClient
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def alice(hub):
    with Client() as client:
        yield client


@pytest.fixture
def boss(hub):
    with SupervisedClient("rev") as client:
        yield client


def test_every_kind_of_child_is_the_agent(boss, alice, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HUBBUB_AS", "inherited")
    child = environment("rev") | {"CODEX_THREAD_ID": "t1"}
    assert cli("send", "alice", "command", env=child, cwd=tmp_path).code == 0
    with McpClient(name="codex-mcp-client", meta={"threadId": "t2"}, env=child) as server:
        server.call("send_message", to="alice", body="tool")
    alice.send("rev", "hi")
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s1"})
    assert "1 unread" in cli("hook", "claude", input=event, env=child).stdout
    assert [(each.sender, each.body) for each in alice.inbox()] == [
        ("rev", "command"),
        ("rev", "tool"),
    ]
    assert [each.name for each in alice.who(all=True)] == ["alice", "rev"]


def test_a_child_in_another_folder_stays_on_the_team_hub(scratch, cli, tmp_path):
    with TeamHub(scratch / "team") as team:
        assert cli("connect", team.start().link(), "--name", "ada").code == 0
        with SupervisedClient("rev") as boss, Client() as ada:
            boss.report("running"), boss.begin_run(), boss.end_run(crashed=False)
            sent = ada.send("rev", "hi")
            assert (sent.note, boss.wait_for_mail(PATIENCE)) == (None, True)
            assert cli("reply", sent.id, "yes", env=environment("rev"), cwd=tmp_path).code == 0
            assert [(each.sender, each.body) for each in ada.inbox()] == [("rev", "yes")]


def test_a_crash_and_what_the_owner_sees(boss, alice, cli):
    alice.send("rev", "hi"), boss.begin_run(10), boss.mark_read(boss.unread())
    assert (boss.unread(), boss.end_run(crashed=True)) == ([], 1)
    assert [each.body for each in boss.unread()] == ["hi"]
    boss.report("crashed", "bad\x1b[2J \udcff" + "x" * 9000, 1), boss.tell_owner("It crashes")
    assert [(each.sender, each.body) for each in alice.inbox()] == [("rev", "It crashes")]
    for shown in (cli("who").stdout, cli("finger", "rev").stdout):
        assert "crashed, 1 restart\n" in shown
        assert "bad" in shown
        assert "\x1b" not in shown
    assert cli("finger", "rev", "--json").stdout.count('"restarts"') == 1


def test_waiting_outlasts_the_hub_and_restores_the_state(hub, boss, alice):
    boss.report("sleeping")
    assert not boss.wait_for_mail(0.05)
    results = []
    waiter = threading.Thread(target=lambda: results.append(boss.wait_for_mail(PATIENCE)))
    hub.stop()
    assert not boss.wait_for_mail(0.05)
    waiter.start(), hub.start()
    eventually(lambda: alice.finger("rev").agent.supervisor["status"] == "sleeping", "its return")
    alice.send("rev", "hi"), waiter.join()
    assert results == [True]


def test_a_signal_handler_can_end_the_wait(boss, alice):
    def stop(*_):
        raise SystemExit

    previous = signal.signal(signal.SIGUSR1, stop)
    timer = threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    try:
        with pytest.raises(SystemExit):
            timer.start(), boss.wait_for_mail()
    finally:
        timer.join(), signal.signal(signal.SIGUSR1, previous)
    boss.report("stopped"), boss.close()
    assert alice.finger("rev").agent.supervisor["status"] == "stopped"


def test_a_killed_supervisor_is_lost_and_had_loaded_nothing_heavy(alice):
    program = """
import os, sys
from hubbub.client.manage.supervised import SupervisedClient
boss = SupervisedClient("rev")
boss.report("running")
assert not {"asyncio", "msgspec", "ssl"} & set(sys.modules)
os.kill(os.getpid(), 9)
"""
    ended = subprocess.run([sys.executable, "-c", program], env=os.environ, check=False)
    assert ended.returncode == -signal.SIGKILL
    eventually(lambda: alice.finger("rev").agent.supervisor["status"] == "lost", "the loss")


def test_a_bad_name_a_taken_one_and_retirement_are_errors(boss, alice):
    with pytest.raises(HubbubError, match="cannot be a name"):
        SupervisedClient("../x")
    with pytest.raises(HubbubError, match="The person alice has that name"):
        SupervisedClient("alice").connect()
    alice.retire("rev")
    with pytest.raises(HubbubError, match="was retired"):
        boss.wait_for_mail(PATIENCE)
