"""The coverage floors mean something only if the recorder finds the lines that coverage would."""

import signal
import subprocess
import sys

import coverage
import pytest

from tests.support import line_recorder
from tests.support.environment import REPOSITORY

# Lines of ours run on a second thread, and on both sides of a library's import.
PROGRAM = """
import os, threading

def work():
    import hubbub.protocol.codec

thread = threading.Thread(target=work)
thread.start()
thread.join()

import sys, hubbub.hub.server
from hubbub.apps.cli.main import main

sys.argv = ["hubbub", "send", "--help"]
try:
    main()
except SystemExit:
    pass
"""


@pytest.fixture(autouse=True)
def not_recorded_already(scratch, monkeypatch):
    monkeypatch.delenv(line_recorder.FOLDER_VARIABLE, raising=False)


def record(folder, program):
    """Return the exit status of `program` and the lines that it ran."""
    start = f"""
import os
from tests.support import line_recorder
os.environ[line_recorder.FOLDER_VARIABLE] = {str(folder)!r}
line_recorder.start()
"""
    done = subprocess.run([sys.executable, "-c", start + program], cwd=REPOSITORY, check=False)
    return done.returncode, line_recorder.merge(folder)


def test_it_finds_the_same_lines_as_coverage(scratch, tmp_path):
    (scratch / "work/program.py").write_text(PROGRAM)
    measure = [sys.executable, "-m", "coverage", "run", "--source=hubbub", "program.py"]
    subprocess.run(measure, check=True)
    data = coverage.CoverageData()
    data.read()
    expected = {path: set(data.lines(path)) for path in data.measured_files() if data.lines(path)}

    status, lines = record(tmp_path, PROGRAM)

    assert status == 0
    assert str(REPOSITORY / "src/hubbub/protocol/codec.py") in lines
    assert {path: numbers for path, numbers in lines.items() if numbers} == expected


@pytest.mark.parametrize(
    ("ending", "status"),
    [("os._exit(3)", 3), ("signal.raise_signal(signal.SIGTERM)", -signal.SIGTERM)],
)
def test_an_abrupt_ending_keeps_its_lines_and_its_status(tmp_path, ending, status):
    ended_with, lines = record(tmp_path, f"import signal, hubbub.protocol.version; {ending}")
    assert ended_with == status
    assert lines[str(REPOSITORY / "src/hubbub/protocol/version.py")]


def test_the_end_of_another_thread_does_not_end_the_recording(tmp_path, capfd):
    program = """
import sys, threading

frames = []
thread = threading.Thread(target=lambda: frames.append(sys._getframe()))
thread.start()
thread.join()
frames.clear()
import hubbub.protocol.version
"""
    status, lines = record(tmp_path, program)
    assert (status, capfd.readouterr().err) == (0, "")
    assert lines[str(REPOSITORY / "src/hubbub/protocol/version.py")]
