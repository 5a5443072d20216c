"""A full disk refuses the send and keeps what was stored."""

import contextlib
import errno
import resource
import subprocess
from pathlib import Path

import pytest

from tests.support.environment import require_program
from tests.support.hubs import Hub
from tests.support.peers import bodies, ids
from tests.support.presence import disconnect


class SizeLimit:
    """Lets the hub write to no file past its first byte. Needs no privileges."""

    codes = ("STORE_FULL", "STORE_UNWRITABLE")

    def __init__(self, hub):
        if not hasattr(resource, "prlimit"):
            pytest.skip("this system cannot limit another process's file size")
        self.hub = hub.start()

    def fill(self):
        self._limit(1)

    def free(self):
        self._limit(resource.RLIM_INFINITY)

    def _limit(self, size):
        resource.prlimit(self.hub.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class SmallDisk:
    """A real file system of 8 MiB, mounted where only the hub sees it, and gone when it ends."""

    codes = ("STORE_FULL",)

    def __init__(self, hub):
        hub.home.mkdir()
        mount = 'mount -t tmpfs -o size=8m,mode=700 tmpfs "$0" && exec "$@"'
        wrapper = [require_program("unshare"), "--map-root-user", "--mount"]
        wrapper += ["sh", "-c", mount, str(hub.home)]
        trial = subprocess.run([*wrapper, "true"], capture_output=True, text=True, check=False)
        if trial.returncode:
            pytest.skip(f"mounting is not allowed here: {trial.stderr.strip()}")
        assert hub.launch(*wrapper)["status"] == "ready"
        hub.home = Path(f"/proc/{hub.pid}/root{hub.home}")
        self.hub = hub

    def fill(self):
        with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}"):
            (self.hub.home / "ballast").write_bytes(bytes(8 << 20))

    def free(self):
        (self.hub.home / "ballast").unlink()


@pytest.fixture(params=[SizeLimit, SmallDisk])
def disk(request, home):
    with Hub(home) as hub:
        disk = request.param(hub)
        yield disk
        # So that the hub can save its coverage.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            disk.free()


def test_a_send_is_refused_reading_goes_on_and_space_brings_recovery(disk):
    hub = disk.hub
    alpha, beta = hub.script("alpha"), hub.script("beta", events=True)
    kept = [alpha.send(beta, f"needle {number}") for number in range(3)]
    beta.events()
    disk.fill()

    attempt = {"to": "beta", "content": "refused " * 5000, "key": "k"}
    for rid in [alpha.begin("MSG", **attempt) for _ in range(3)]:
        assert alpha.reply(rid).get("code") in disk.codes
    assert beta.events() == []
    newcomer = hub.script("beta")
    assert ids(newcomer.inbox()) == ids(newcomer.history()) == kept
    assert newcomer.show(kept[0])["content"] == "needle 0"
    assert newcomer.request("READ", msg_ids=kept).get("code") in disk.codes
    assert newcomer.call("INBOX")["unread"] == 3

    disk.free()
    ack = alpha.call("MSG", **attempt)
    assert ack["duplicate"] is False
    assert ids(newcomer.inbox()) == [*kept, ack["msg_id"]]
    assert ids(newcomer.search("needle")) == kept[::-1]


def test_what_was_refused_leaves_no_trace_in_the_hubs_memory(disk):
    alpha, beta = disk.hub.script("alpha"), disk.hub.script("beta")
    disk.fill()
    for frame_type, fields in {
        "CREATE_CHANNEL": {"channel": "#new"},
        "JOIN": {"channel": "#general"},
        "SET_NICK": {"nick": "renamed"},
        "REGISTER": {"name": "worker"},
    }.items():
        assert alpha.request(frame_type, **fields).get("code") in disk.codes
    disk.free()
    alpha.refused("CHANNEL_NOT_FOUND", "JOIN", channel="#new")
    alpha.refused("NOT_INVITED", "MSG", to="#general", content="hello")
    for name in ("renamed", "worker"):
        beta.refused("RECIPIENT_NOT_FOUND", "MSG", to=name, content="hello")
    assert beta.show(alpha.send(beta, "hello"))["from_name"] == "alpha"


def test_a_guest_who_leaves_while_the_disk_is_full_is_gone(disk):
    alpha, guest = disk.hub.script("alpha"), disk.hub.local().identify("guest")
    disk.fill()
    disconnect(guest, seen_by=alpha)
    disk.free()
    alpha.refused("RECIPIENT_NOT_FOUND", "MSG", to=guest.id, content="into the void")


def test_a_crash_on_a_full_disk_loses_nothing(home):
    with Hub(home) as hub:
        disk = SizeLimit(hub)
        alpha = hub.script("alpha")
        alpha.send(alpha, "kept")
        disk.fill()
        assert alpha.request("MSG", to="alpha", content="refused").get("code") in disk.codes
        hub.kill()
        assert bodies(hub.start().script("alpha").inbox()) == ["kept"]
