import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hubbub import HubbubError
from hubbub.client.link import control
from hubbub.local import launch
from hubbub.local.home import Home
from hubbub.local.platform import disk
from tests.support.hubs import hub_processes
from tests.support.waiting import PATIENCE


@pytest.fixture
def place(home):
    return Home(home)


def reach(place, **options):
    launch.connect(place, PATIENCE, **options).close()
    return control.status(place)["pid"]


def failure(place, timeout=PATIENCE, **options):
    with pytest.raises(HubbubError) as caught:
        launch.connect(place, timeout, **options)
    return caught.value


def use_as_python(monkeypatch, tmp_path, script):
    program = tmp_path / "python"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(program))


def test_racing_programs_start_one_hub_and_return(home, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >> {tmp_path}/spawns\nexec {sys.executable} "$@"\n')
    python.chmod(0o700)
    program = (
        "import sys; from hubbub.client.link import control; from hubbub.local.home import Home;"
        "sys.executable = sys.argv[1]; sys.stdin.read(); print(control.start(Home())['pid'])"
    )
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    racers = [subprocess.Popen([sys.executable, "-c", program, python], **pipes) for _ in range(8)]
    for racer in racers:
        racer.stdin.close()
    pids = set()
    for racer in racers:
        with racer:
            # This would never end if the hub had kept the pipe.
            pids.add(int(racer.stdout.read()))
    assert pids == {process.pid for process in hub_processes(home)}
    assert (tmp_path / "spawns").read_text() == "\n"


def test_a_crashed_hubs_socket_does_not_block_the_next(hub, place):
    hub.kill()
    assert os.path.exists(place.socket)
    assert reach(place, start="crashed") != hub.pid


def test_a_long_home_works(home):
    assert reach(Home(home.joinpath(*["long" * 25] * 3)))


def test_modules_in_the_working_folder_do_not_reach_the_hub(place, scratch):
    (scratch / "work" / "asyncio.py").write_text("raise SystemExit('shadowed')")
    assert reach(place)


def test_a_stopped_hub_starts_only_for_a_newcomer(hub, place):
    hub.stop()
    assert "stopped on purpose" in failure(place, start="crashed").message
    assert control.status(place) is None
    assert reach(place)
    assert not os.path.exists(place.stopped)


def test_reconnecting_does_not_bring_back_a_deleted_home(hub, home, place):
    hub.kill()
    shutil.rmtree(home)
    assert failure(place, start="crashed").code == "HUB_NOT_RUNNING"
    assert not home.exists()


@pytest.mark.parametrize("held", ["hub_lock", "start_lock"])
def test_a_held_lock_is_waited_out_but_not_for_ever(place, held):
    place.create()
    lock = disk.FileLock(getattr(place, held))
    assert lock.acquire()
    with ThreadPoolExecutor() as pool:
        patient = pool.submit(reach, place)
        assert failure(place, timeout=0.1).code == "HUB_NOT_RUNNING"
        assert not os.path.exists(place.log)
        lock.release()
        assert patient.result(PATIENCE)


def test_the_hubs_reason_for_not_starting_is_raised(home, place):
    place.create()
    (home / "config.toml").write_text("[limits]\nmailbx = 5\n")
    error = failure(place)
    assert error.code == "INVALID_SETTING"
    assert "mailbx" in error.message


def test_a_hub_that_dies_silently_points_to_the_log(home, place, monkeypatch, tmp_path):
    use_as_python(monkeypatch, tmp_path, "echo broken >&2")
    error = failure(place)
    assert (error.code, error.details["log"]) == ("HUB_NOT_RUNNING", place.log)
    assert (home / "hub.log").read_text() == "broken\n"


def test_a_hub_that_never_reports_is_given_up_on(place, monkeypatch, tmp_path):
    use_as_python(monkeypatch, tmp_path, "exec sleep 2")
    assert "within 0.2 s" in failure(place, timeout=0.2).message


def test_noise_before_the_report_is_passed_over(place, monkeypatch, tmp_path):
    use_as_python(monkeypatch, tmp_path, f'echo hello; exec {sys.executable} "$@"')
    assert reach(place)


def test_an_unusable_home_is_named(home, place):
    home.write_text("a file")
    assert failure(place).code == "HOME_UNUSABLE"
    home.unlink()
    (home / "start.lock").mkdir(parents=True)
    assert failure(place).details == {"home": str(home)}
