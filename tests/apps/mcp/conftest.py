import contextlib
import re
import sys
import tempfile

import pytest

from tests.support.mcp import McpClient


class Session(McpClient):
    @property
    def name(self):
        return re.match(r"You are (\S+)\.", self.call("list_active_sessions"))[1]

    def begin_waiting(self, tool, /, **arguments):
        """Start a call, and return its id once the hub has answered a later one."""
        request = self.begin(tool, **arguments)
        self.call("list_active_sessions")
        return request


@pytest.fixture
def start(no_tracebacks):
    """Start a server under a host of its own or, unless it is `forked`, as a child of the test."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, forked=True, **options):
            options.setdefault("stderr", no_tracebacks.fileno())
            return stack.enter_context(Session(*arguments, forked=forked, **options))

        yield start


@pytest.fixture(autouse=True)
def no_tracebacks(capfd):
    """Yield a file for the servers' errors: `capfd` drops its own between set-up and the test."""
    with tempfile.TemporaryFile("a+", errors="replace") as errors:
        yield errors
        errors.seek(0)
        sys.stderr.write(errors.read())
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def agent(hub, start):
    return start()
