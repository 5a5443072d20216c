"""Running the installed `hubbub` program as a person or an agent would."""

import dataclasses
import json
import os
import subprocess

from tests.support.environment import SCRIPTS

PROGRAM = str(SCRIPTS / "hubbub")


@dataclasses.dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Cli:
    def __init__(self):
        self._started = []

    def __call__(self, *arguments, input=b"", **options):
        """Run a command to its end. `input` is text or bytes; the rest is as for `start`."""
        return self.finish(self.start(*arguments, **options), input)

    def start(self, *arguments, env=None, **options):
        """Start a command and return its Popen. `env` adds to the test's environment."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        added = {name: str(value) for name, value in (env or {}).items()}
        process = subprocess.Popen(
            [PROGRAM, *map(str, arguments)], env=os.environ | added, **pipes | options
        )
        self._started.append(process)
        return process

    def finish(self, process, input=b""):
        # Bytes both ways, because text mode would rewrite line ends.
        outputs = process.communicate(input.encode() if isinstance(input, str) else input, 60)
        stdout, stderr = ((data or b"").decode("utf-8", "surrogateescape") for data in outputs)
        return Result(process.returncode, stdout, stderr)

    def close(self):
        for process in self._started:
            with process:
                process.kill()
