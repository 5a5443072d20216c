import os
import subprocess
import sys

import pytest

from tests.support.waiting import PATIENCE


class Runner:
    """Its PATH holds only the programs that a test installs."""

    def __init__(self, scratch):
        self.bin, self.state = scratch / "bin", scratch / "state"
        self.bin.mkdir()
        own = {"PATH": str(self.bin), "STATE_DIR": str(self.state), "AGENT_NAME": "reviewer"}
        self.environment = {**os.environ, **own}

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\nPATH={os.environ['PATH']}\n{script}\n")
        (self.bin / name).chmod(0o755)

    def start(self, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "hubbub.runtime.runner"],
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, **variables):
        process = self.start(**variables)
        out, err = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def read(self, name):
        path = self.state / name
        return path.read_text() if path.exists() else ""


@pytest.fixture
def runner(scratch):
    return Runner(scratch)
