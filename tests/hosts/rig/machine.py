"""A developer's machine in a scratch folder: every host, and a repository with two worktrees."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.hosts.rig.api_runtime import ApiRuntime
from tests.hosts.rig.claude import Claude
from tests.hosts.rig.codex import Codex
from tests.hosts.rig.gemini import Gemini
from tests.hosts.rig.network import open_network
from tests.hosts.rig.opencode import Opencode
from tests.support.environment import REPOSITORY, SCRIPTS, bare_environment, require_program
from tests.support.hubs import end_hubs_under
from tests.support.waiting import eventually

DRIVERS = {driver.program: driver for driver in (Claude, Codex, Gemini, Opencode)}
INSTALLED = REPOSITORY / ".dev/hosts"
PROGRAMS = INSTALLED / "node_modules/.bin"


def require_hosts(folder=INSTALLED, manifest="package.json"):
    stamp, wanted = folder / "installed", REPOSITORY / "tests/hosts" / manifest
    if not (stamp.exists() and stamp.read_text() == wanted.read_text()):
        pytest.skip("the pinned hosts are not installed; run ./dev hosts")


class Machine:
    """`api` is the repository and `web` its second worktree."""

    def __init__(self, scratch):
        node, git = require_program("node"), require_program("git")
        self.home, self.api, self.web = scratch / "home", scratch / "api", scratch / "web"
        # The hosts also trust `api` and `web` in here, for a test that makes a second repository.
        self.second = scratch / "second"
        self.home.mkdir(exist_ok=True)
        self.network = open_network()
        # Hosts put sockets here, and a path under pytest's folder can be too long for one.
        self.temporary = Path(tempfile.mkdtemp(prefix="hosts-"))
        (self.temporary / "bin").mkdir()
        (self.temporary / "bin/node").symlink_to(node)
        self.environment = bare_environment(self.home) | self.network.environment
        path = [PROGRAMS, SCRIPTS, self.temporary / "bin", "/usr/bin", "/bin"]
        self.environment |= {"PATH": os.pathsep.join(map(str, path)), "SHELL": "/bin/bash"}
        self.environment |= dict.fromkeys(["TMPDIR", "XDG_RUNTIME_DIR"], str(self.temporary))
        self._hosts, self.is_old = [], False
        self._make_worktrees(git)
        for driver in DRIVERS.values():
            driver.configure(
                self.home, [self.api, self.web, self.second / "api", self.second / "web"]
            )

    def program(self, name):
        return shutil.which(name, path=self.environment["PATH"])

    def downgrade(self):
        """From here on, Claude Code and Codex are the oldest that hubbub supports."""
        require_hosts(INSTALLED / "old", "old.package.json")
        old = INSTALLED / "old/node_modules/.bin"
        self.environment["PATH"] = f"{old}{os.pathsep}{self.environment['PATH']}"
        self.is_old = True

    def host(self, program, folder=None):
        driver = ApiRuntime if program == "api" else DRIVERS[program]
        self._hosts.append(driver(self, folder or self.api))
        return self._hosts[-1]

    def run(self, *command):
        """Run a command as the person would, and return what it printed."""
        done = subprocess.run(
            [*self.network.prefix, *map(str, command)],
            cwd=self.api if self.api.exists() else self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def processes(self):
        """Return what was started here. Daemons leave their parents, but keep this TMPDIR."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.temporary):
                    found.append(process)
        return found

    def close(self):
        try:
            for host in self._hosts:
                # pytest shows this only if the test failed.
                print(f"{host.program}'s model got:", *host.model.requests, sep="\n")
                if host.terminal:
                    print(f"{host.program}'s screen:\n{host.terminal.screen}")
        finally:
            eventually(lambda: not self._kill_processes(), "the hosts' processes to end")
            end_hubs_under(self.home / ".hubbub")
            for host in self._hosts:
                host.model.close()
            self.network.close()
            shutil.rmtree(self.temporary)
            # Codex's daemon copies 400 MB into this folder, and pytest keeps old runs.
            shutil.rmtree(self.home / ".codex/packages", ignore_errors=True)
        assert not [error for host in self._hosts for error in host.model.step_errors]

    def _kill_processes(self):
        processes = self.processes()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return processes

    def _make_worktrees(self, git):
        self.run(git, "init", "--quiet", self.api)
        author = ["-c", "user.name=Alice", "-c", "user.email=alice@example.org"]
        self.run(git, *author, "commit", "--quiet", "--allow-empty", "--message=Begin")
        self.run(git, "worktree", "add", "--quiet", self.web)
