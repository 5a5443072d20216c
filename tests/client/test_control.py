import signal

import pytest

from hubbub import Client
from hubbub.client.link import control
from hubbub.local.home import Home
from hubbub.local.platform.disk import FileLock, is_locked
from tests.client.checks import fails


@pytest.fixture
def place(home):
    return Home(home)


def test_status_and_stop_create_nothing(home, place):
    assert (control.status(place), control.stop(place)) == (None, None)
    assert not home.exists()


def test_a_restart_keeps_the_door_and_a_stop_forgets_it(place):
    first = control.start(place, {"limits.mailbox": "5"}, 0, None)
    assert control.status(place)["url"] == first["url"] is not None
    assert control.stop(place, restart=True)["pid"] == first["pid"]
    assert not is_locked(place.hub_lock)
    second = control.start(place)
    assert (second["url"], second["settings"]) == (first["url"], first["settings"])
    control.stop(place)
    assert control.start(place)["url"] is None


def test_stopping_a_crashed_hub_keeps_it_stopped_and_closes_its_door(hub, place):
    assert hub.url
    with Client() as client:
        hub.kill()
        assert control.stop(place) is None
        with fails("HUB_NOT_RUNNING"):
            client.who(timeout=0.3)
    assert control.start(place)["url"] is None


def test_a_bad_setting_is_raised(hub, place):
    with fails("INVALID_SETTING", "limits.mailbx"):
        control.start(place, {"limits.mailbx": "5"})


def test_control_needs_no_login_and_outlasts_a_hang_up(hub, relay):
    relay.hang_up_after("HUB_CONFIGURE")
    assert control.start(Home(relay.home))["pid"] == hub.pid
    relay.alter("HUB_STATUS", version="0.0.1", native=0)
    assert control.status(Home(relay.home))["version"] == "0.0.1"
    assert relay.seen("IDENTIFY") == []


def test_a_frozen_hub_is_reported(hub, place):
    hub.process.send_signal(signal.SIGSTOP)
    for call in (control.status, control.stop):
        with fails("CONNECTION_TIMEOUT", "does not answer"):
            call(place, timeout=0.1)
    hub.kill()


@pytest.mark.parametrize("held", ["hub_lock", "start_lock"])
def test_stop_does_not_claim_success_while_a_lock_is_held(place, held):
    place.create()
    lock = FileLock(getattr(place, held))
    assert lock.acquire()
    with fails("CONNECTION_TIMEOUT"):
        control.stop(place, timeout=0.05)
    lock.release()


def test_stop_names_an_unusable_home(home, place):
    (home / "start.lock").mkdir(parents=True)
    with fails("HOME_UNUSABLE"):
        control.stop(place)
