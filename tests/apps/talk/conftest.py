import os
import shutil
import subprocess
import tempfile

import pytest

from tests.support.cli import PROGRAM
from tests.support.environment import require_program
from tests.support.waiting import eventually


class Tmux:
    """A server of the test's own. Its panes outlast their programs, so an exit can be seen."""

    def __init__(self, folder):
        self.program = require_program("tmux")
        self.socket = f"{folder}/tmux"

    def __call__(self, *words, input=None):
        command = [self.program, "-u", "-f", "/dev/null", "-S", self.socket, *map(str, words)]
        # A stale size, such as a shell may export, must not mislead the app.
        env = os.environ | {"LINES": "50", "COLUMNS": "132"}
        done = subprocess.run(
            command, input=input, env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *command, rows=24):
        keep = ["start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";"]
        options = ["-d", "-x", 80, "-y", rows, "-P", "-F", "#{pane_id}"]
        return Pane(self, self(*keep, "new-session", *options, *command).strip())

    def talk(self, *words, rows=24):
        return self.start(PROGRAM, "talk", *words, rows=rows)

    def panes(self):
        return [Pane(self, each) for each in self("list-panes", "-a", "-F", "#{pane_id}").split()]


class Pane:
    def __init__(self, tmux, id):
        self.tmux = tmux
        self.id = id

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options, "-t", self.id)

    def shows(self, *texts):
        """Wait for a screen that has all the texts, and return it."""
        return self.until(lambda screen: all(text in screen for text in texts), texts)

    def until(self, test, what="the screen"):
        try:
            return eventually(lambda: test(screen := self.screen()) and screen, what)
        except AssertionError:
            print(self.screen("-S", "-"))
            raise

    def press(self, *keys):
        self.tmux("send-keys", "-t", self.id, *keys)

    def type(self, text):
        self.press("-l", text)

    def say(self, text):
        self.type(text + "\r")

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p", "-t", self.id)

    def value(self, name):
        return self.tmux("display-message", "-p", "-t", self.id, f"#{{{name}}}").strip()

    def has_ended(self):
        return self.value("pane_dead") == "1"


@pytest.fixture
def tmux(hub):
    """It ends before the hub does, or an app would start another."""
    folder = tempfile.mkdtemp()  # A socket's path must be short.
    server = Tmux(folder)
    yield server
    subprocess.run([server.program, "-S", server.socket, "kill-server"], check=False)
    shutil.rmtree(folder)
