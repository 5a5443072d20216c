"""The five scripts: files, true answers and the errors."""

import codecs
import json
import os
import signal
import socket
import subprocess
import sys

import portalocker
import pytest

from hubbub import Client
from hubbub.apps.ai_talk import folders, sender
from hubbub.local.platform.machine import login_name
from tests.apps.mcp.conftest import Session
from tests.support.environment import REPOSITORY
from tests.support.hubs import has_ended
from tests.support.waiting import eventually

SEND = "send --from alpha --to beta"


def test_only_hub_py_starts_a_hub(scripts, home):
    for line in ("register --identity alpha", f"{SEND} --message hi", "discover", "hub stop"):
        error = scripts.fails("HUB_NOT_RUNNING", line)
        assert error["details"] == {"port": scripts.port}
        assert f"scripts/hub.py start --port {scripts.port}" in error["error_message"]
    assert scripts("hub status")["status"] == "not_running"
    empty = scripts("check --identity alpha --clear")
    assert (empty["messages"], "No listener" in empty["warning"]) == ([], True)
    assert not home.exists()
    assert os.listdir(scripts.root) == ["config.json"]


def test_start_and_stop_tell_the_truth_and_leave_other_users_alone(scripts, hub):
    pid_file = scripts.root / f"hub-{scripts.port}.pid"
    pid_file.write_text(f"{os.getpid()}\n")  # Stale, and since reused.
    assert scripts("hub status")["status"] == "not_running"
    assert not pid_file.exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        scripts.fails("PORT_UNAVAILABLE", "hub start --port", taken.getsockname()[1])
    bob = hub.script("bob")
    answers = [scripts(f"hub {action}") for action in ("start", "start", "status")]
    assert [each["status"] for each in answers] == ["started", "already_running", "running"]
    assert {each["pid"] for each in answers} == {hub.pid} == {int(pid_file.read_text())}
    assert scripts("hub stop")["status"] == "stopped"
    assert not pid_file.exists()
    scripts.fails("HUB_NOT_RUNNING", "discover")
    assert bob.inbox() == []


def test_a_name_has_one_listener_and_one_folder_in_any_case(pair, ok):
    first = int((pair.root / "beta" / "listener.pid").read_text())
    again = pair("register --identity BETA")
    assert (again["status"], again["identity"]) == ("already_registered", "beta")
    [found] = ok("bridge", "status", "--identity", "BETA", "--json").json["bridges"]
    assert again["pid"] == found["pid"] == first
    os.kill(first, signal.SIGKILL)
    eventually(lambda: has_ended(first))
    (pair.root / "beta" / "listener.pid").write_text(f"{os.getpid()}\n")
    assert pair("register --identity beta --stop")["status"] == "not_running"
    pair("send --from ALPHA --to Beta --message waiting")
    assert pair("register --identity Beta")["status"] == "registered"
    assert [message["message"] for message in pair.take("bEtA")] == ["waiting"]
    assert sorted(path.name for path in pair.root.iterdir() if path.is_dir()) == ["alpha", "beta"]


def test_bodies_arrive_unchanged_and_only_the_outbox_logs_them(pair, tmp_path):
    text = "secret é\r\n\r\nline\u2028\0 "
    file = tmp_path / "message.txt"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes(text.encode(encoding))
        assert pair(f"{SEND} --message-file", file)["message_length"] == len(text)
    typed = ["-", "--", "--to", ""]
    for each in typed:
        pair(f"{SEND} --message", each)
    bodies = [text] * 3 + typed
    eventually(lambda: pair("check --identity beta")["message_count"] == len(bodies))
    oldest = pair("check --identity beta --clear --limit 2")["messages"]
    assert [len(oldest), *(m["message"] for m in oldest + pair.take("beta"))] == [2, *bodies]
    outbox = (pair.root / "alpha" / "outbox.jsonl").read_text().splitlines()
    assert [json.loads(line)["message"] for line in outbox] == bodies
    log = (pair.root / f"hub-{pair.port}.log").read_text()
    assert ("registered beta" in log, log.count("alpha sent"), "secret" in log) == (True, 7, False)


def test_refusals(scripts, hub, tmp_path):
    scripts.configure(max_queued_messages=2)
    scripts("hub start")
    scripts.register_without_listener("alpha", "beta")
    hub.person("carol")
    scripts.fails("INVALID_IDENTITY", "register --identity carol")
    scripts.fails("INVALID_IDENTITY", "send --from carol --to beta --message hi")
    unknown = scripts.fails("IDENTITY_NOT_REGISTERED", "send --from gamma --to beta --message hi")
    assert "register.py --identity gamma" in unknown["error_message"]
    for code, target, advice in (
        ("RECIPIENT_NOT_FOUND", "--to gamma", "register.py --identity gamma"),
        ("RECIPIENT_NOT_FOUND", "--to bta", "Did you mean beta?"),
        ("CHANNEL_NOT_FOUND", "--to '#x'", "register.py --identity alpha --join x"),
        ("NOT_INVITED", "--to '#general'", "register.py --identity alpha --join general"),
        ("MESSAGE_NOT_FOUND", "--reply-to m99", "neither sent nor received m99"),
    ):
        error = scripts.fails(code, f"send --from alpha {target} --message m")
        assert advice in error["error_message"]
    scripts.fails("INVALID_MSG", f"{SEND} --type json --message '{{'")
    file = tmp_path / "body"
    scripts.fails("FILE_ERROR", f"{SEND} --message-file", file)
    file.write_bytes(b"\xff")
    assert "--type binary" in str(scripts.fails("INVALID_MSG", f"{SEND} --message-file", file))
    file.write_bytes(b"x" * (2**20 + 1))
    scripts.fails("MESSAGE_TOO_LARGE", f"{SEND} --message-file", file)
    file.write_bytes(b"\1" * 2**20)
    scripts(f"{SEND} --message-file", file)
    (scripts.root / "alpha" / "outbox.jsonl").unlink()
    (scripts.root / "alpha" / "outbox.jsonl").mkdir()
    assert "outbox.jsonl" in scripts(f"{SEND} --message second")["warning"]
    scripts.fails("MAILBOX_FULL", f"{SEND} --message third")
    _, beta = scripts("discover")["registered_identities"]
    assert (beta["identity"], beta["connected"]) == ("beta", False)


def test_a_silent_port_times_out(scripts):
    scripts.configure(timeout=0.2)
    with socket.create_server(("127.0.0.1", scripts.port)):
        for line in (f"{SEND} --message hi", "register --identity alpha", "discover"):
            scripts.fails("CONNECTION_TIMEOUT", line)


def test_a_send_that_timed_out_is_stored_once_by_its_key(scripts, hub, monkeypatch):
    scripts("hub start")
    bob = hub.script("bob")
    scripts.register_without_listener("alpha")
    line = "send --from alpha --to bob --message hi"
    connect = Client.connect

    def connect_and_freeze_the_hub(client):
        connect(client)
        os.kill(hub.pid, signal.SIGSTOP)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "connect", connect_and_freeze_the_hub)
        patch.setattr(sender, "seconds_until", lambda _: 0.1)
        try:
            error = scripts.fails("SEND_TIMEOUT", line)
        finally:
            os.kill(hub.pid, signal.SIGCONT)
    key = error["details"]["key"]
    assert f"--key {key}" in error["error_message"]
    scripts(f"{line} --key {key}")
    assert scripts(f"{line} --key {key}")["duplicate"] is True
    assert len(bob.inbox()) == 1


def test_a_locked_inbox_is_an_error(scripts):
    scripts.configure(timeout=0.1)
    (scripts.root / "alpha").mkdir()
    with portalocker.Lock(scripts.root / "alpha" / "inbox.jsonl"):
        scripts.fails("LOCK_TIMEOUT", "check --identity alpha --clear")


def test_check_py_opens_no_socket_and_imports_no_zmq(scripts):
    (scripts.root / "alpha").mkdir()
    (scripts.root / "alpha" / "inbox.jsonl").write_text('{"from": "beta", "message": "hi"}\n')
    watched = (
        "import os, runpy, sys\n"
        "def watch(event, details):\n"
        "    if event == 'socket.__new__' or (event == 'import' and details[0] == 'zmq'):\n"
        "        os._exit(9)\n"
        "sys.addaudithook(watch)\n"
        "runpy.run_path(sys.argv.pop(1))"
    )
    script = REPOSITORY / "scripts" / "check.py"
    command = [sys.executable, "-c", watched, script, "--identity", "alpha", "--clear"]
    assert json.loads(subprocess.check_output(command))["message_count"] == 1


def test_a_script_writes_to_a_coding_agent_and_gets_its_reply(scripts, hub):
    scripts("hub start")
    scripts("register --identity alpha")
    with Session() as agent:
        name = agent.name
        scripts.fails("INVALID_IDENTITY", "register --identity", name)
        sent = scripts(f"send --from alpha --to {name} --message 'Is it green?'")
        assert "Is it green?" in agent.call("check_messages")
        agent.call("send_message", to="alpha", body="It is.", reply_to=sent["id"])
    [reply] = scripts.take("alpha")
    assert (reply["from"], reply["message"], reply["reply_to"]) == (name, "It is.", sent["id"])
    assert reply["from_kind"] == "model"


def test_a_guest_is_answered_by_its_id_and_a_closed_door_is_noticed(pair):
    with Client("alpha", guest=True) as guest:
        guest.send("beta", "Who is there?")
        [line] = pair.take("beta")
        assert (line["from"], line["from_kind"]) == (guest.me.id, "guest")
        answer = f"send --from beta --to {line['from']} --message me"
        assert pair(answer)["to"] == guest.me.id
        assert [message.body for message in guest.inbox()] == ["me"]
    gone = pair.fails("RECIPIENT_NOT_FOUND", "send --from beta --to @0123abcd --message m")
    assert "guest" in gone["error_message"]
    pair("hub stop")
    eventually(lambda: "hub.py start" in pair("check --identity beta").get("warning", ""))


def test_the_login_name_is_the_persons_before_their_first_command(scripts, monkeypatch):
    monkeypatch.setenv("LOGNAME", "pat")
    assert login_name() == "pat"
    scripts("hub start")
    scripts.fails("INVALID_IDENTITY", "register --identity pat")


@pytest.mark.parametrize("name", ["..", "config.json", "hub-9000.pid", "a/../b", "", "é", "x" * 33])
def test_a_bad_name_touches_no_file(scripts, name):
    for line in (
        "register --identity",
        "check --clear --identity",
        "send --to b --message m --from",
    ):
        scripts.fails("INVALID_IDENTITY", line, name)
    scripts.fails("INVALID_IDENTITY", "send --from a --message m --to", name)
    assert os.listdir(scripts.root) == ["config.json"]


@pytest.mark.parametrize(
    "line",
    [
        "hub",
        "hub restart",
        "hub start --port 1024",
        "hub start --port 9000 --ipc",
        "register",
        "register --identity a --join a.b",
        "register --identity a --join b --stop",
        "check --identity a --limit -1",
        "discover --hub-port 65536",
        "send --from a --message m",
        SEND,
        f"{SEND} --message",
        f"{SEND} --message m --message-file f",
        f"{SEND} --message m --timeout nan",
        f"{SEND} --receipt m1",
        f"{SEND} --message a --message b",
        "send --from a --receipt zz",
        "send --from a --broadcast --message m --wait-for read",
        "send --from a --broadcast --message m --reply-to m1",
    ],
)
def test_a_wrong_command_line_is_a_json_error(scripts, line):
    assert "--help" in scripts.fails("INVALID_USAGE", line)["error_message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_config_json_as_people_save_it(scripts, encoding):
    text = f'// mine\r\n{{\r\n\t"timeout": null, "port": "{scripts.port}",\r\n}}'
    (scripts.root / "config.json").write_bytes(text.encode(encoding))
    assert scripts("hub status")["port"] == scripts.port
    (scripts.root / "config.json").write_bytes(codecs.BOM_UTF8)
    assert scripts("hub status")["port"] == 9000


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"prot": 9001}', "Did you mean 'port'?"),
        ('{"port": 9001.5}', "a port"),
        ('{"port": 80}', "from 1025"),
        ('{"timeout": NaN}', "seconds"),
        ('{"max_queued_messages": true}', "whole number"),
        ('{\n"port" 9001}', "line 2"),
        ("[]", "not an object"),
        pytest.param("[" * 60_000, "too deeply", id="deep"),
        pytest.param(" " * 70_000, "65,536 bytes", id="large"),
    ],
)
def test_a_mistake_in_config_json_is_named(scripts, text, problem):
    (scripts.root / "config.json").write_text(text)
    assert problem in scripts.fails("INVALID_SETTING", "hub status")["error_message"]


def test_a_file_that_cannot_be_read_is_named(scripts):
    (scripts.root / "config.json").unlink()
    (scripts.root / "config.json").mkdir()
    assert "config.json" in scripts.fails("FILE_ERROR", "discover")["error_message"]


def test_a_full_log_makes_way_for_a_new_one(scripts):
    log = scripts.root / "hub-9000.log"
    log.touch()
    os.truncate(log, folders.LOG_BYTES)
    folders.append_to_log(str(log), "new")
    assert (log.read_text(), os.path.getsize(f"{log}.1")) == ("new\n", folders.LOG_BYTES)
