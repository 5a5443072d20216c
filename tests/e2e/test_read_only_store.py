"""A store on a file system that cannot be written. File modes would not stop root."""

import subprocess

import pytest

from tests.support.environment import require_program
from tests.support.peers import assert_fields, bodies

MOUNT = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def read_only(path):
    """Return a wrapper whose command alone sees `path` as read-only."""
    wrapper = [require_program("unshare"), "--map-root-user", "--mount", "sh", "-c", MOUNT, path]
    trial = subprocess.run([*wrapper, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        pytest.skip(f"mounting is not allowed here: {trial.stderr.strip()}")
    return wrapper


@pytest.fixture
def crashed(hub):
    alpha = hub.script("alpha")
    alpha.send(alpha, "kept")
    hub.kill()
    return hub


def test_a_read_only_store_refuses_sends_and_can_be_read(crashed):
    assert crashed.launch(*read_only(crashed.home / "hub.db"))["status"] == "ready"
    alpha = crashed.script("alpha")
    alpha.refused("STORE_UNWRITABLE", "MSG", to="alpha", content="refused")
    assert bodies(alpha.inbox()) == ["kept"]
    crashed.stop()
    alpha = crashed.start().script("alpha")
    alpha.send(alpha, "later")
    assert bodies(alpha.inbox()) == ["kept", "later"]


def test_a_read_only_home_is_reported_and_keeps_its_mail(crashed):
    report = crashed.launch(*read_only(crashed.home))
    assert_fields(report, status="error", error_code="HOME_UNUSABLE")
    assert "Read-only file system" in report["error_message"]
    assert crashed.process.wait() != 0
    assert bodies(crashed.start().script("alpha").inbox()) == ["kept"]
