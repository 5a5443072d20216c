import json
import signal
import subprocess
import sys

import pytest

from tests.support.hubs import has_ended
from tests.support.peers import assert_fields
from tests.support.waiting import eventually

NOT_RUNNING = {"running": False, "pid": None}


def test_status_and_stop_start_nothing(ok, home):
    assert ok("hub", "status", "--json").json == NOT_RUNNING
    assert ok("hub", "stop", "--json").json == NOT_RUNNING
    assert ok("hub", "status").stdout.startswith(f"No hub is running in {home}.")
    assert not home.exists()


def test_start_restart_and_stop(ok):
    first = ok("hub", "start", "--port", 0, "--set", "limits.mailbox=7", "--json").json
    assert_fields(first, running=True, outdated=False)
    assert first["url"].startswith("ws://127.0.0.1:")
    assert first["started_at"].endswith("Z")
    assert ok("hub", "start", "--json").json["pid"] == first["pid"]
    assert first["url"] in ok("hub", "status").stdout

    second = ok("hub", "restart", "--json").json
    assert second["pid"] != first["pid"]
    assert second["url"]
    assert second["settings"]["limits.mailbox"] == 7

    assert ok("hub", "stop").stdout == f"Stopped the hub (pid {second['pid']}).\n"
    eventually(lambda: has_ended(second["pid"]))
    assert ok("hub", "status", "--json").json == NOT_RUNNING


@pytest.mark.parametrize("action", ["start", "run"])
def test_a_bad_setting_is_named(fails, action):
    assert "limits.rate" in fails("INVALID_SETTING", "hub", action, "--set", "limits.rate=fast")


def test_run_stays_in_the_foreground_and_prints_one_object(cli, ok, fails):
    process = cli.start("hub", "run", "--json", "--port", 0)
    assert_fields(json.loads(process.stdout.readline()), running=True, pid=process.pid)
    assert ok("hub", "status", "--json").json["pid"] == process.pid
    fails("HUB_ALREADY_RUNNING", "hub", "run")
    process.send_signal(signal.SIGINT)
    result = cli.finish(process)
    assert (result.code, result.stdout) == (0, "")


def test_an_older_hub_is_pointed_out_and_restart_replaces_it(ok):
    older = (
        "import hubbub.protocol.version as release; release.VERSION = '0.0.1'\n"
        "from hubbub.apps.cli.main import main; main(['hub', 'run', '--json'])"
    )
    with subprocess.Popen([sys.executable, "-c", older], stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["version"] == "0.0.1"
            assert "older than this client" in ok("hub", "status").stdout
            ok("who")
            assert ok("hub", "restart", "--json").json["outdated"] is False
            ok("who")
        finally:
            process.kill()


def test_restart_leaves_the_hub_running_if_a_setting_has_a_mistake(fails, hub, home):
    fails("INVALID_SETTING", "hub", "restart", env={"HUBBUB_LIMITS_RATE": "fast"})
    fails("INVALID_SETTING", "hub", "restart", "--set", "limits.rate=fast")
    (home / "config.toml").write_text("[limits]\nmailbx = 5\n")
    assert "mailbx" in fails("INVALID_SETTING", "hub", "restart")
    assert hub.status()["pid"] == hub.pid


def test_start_passes_its_variables_to_a_running_hub(ok, fails, hub):
    env = {"HUBBUB_LIMITS_RATE": "off", "HUBBUB_LIMITS_MAILBOX": 5, "HUBBUB_NO_SUCH": 1}
    expected = {"limits.rate": "off", "limits.mailbox": 7}
    ok("hub", "start", "--set", "limits.mailbox=7", env=env)
    assert_fields(hub.settings, **expected)
    message = fails("INVALID_SETTING", "hub", "start", env={"HUBBUB_LIMITS_RATE": "fast"})
    assert "HUBBUB_LIMITS_RATE" in message
    assert_fields(ok("hub", "restart", "--json").json["settings"], **expected)
