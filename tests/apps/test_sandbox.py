import json
import subprocess

import pytest

from tests.support.cli import PROGRAM
from tests.support.environment import require_program

# What Codex's sandbox does to a shell command, without needing its kernel support.
DENIALS = {
    "no sockets": "socket,connect:error=EPERM",
    "read-only home": "?mkdir,mkdirat:error=EROFS",
}


@pytest.mark.parametrize("denial", DENIALS)
def test_sandbox(denial, request, tmp_path):
    if denial == "no sockets":
        request.getfixturevalue("hub")
    strace = [require_program("strace"), "-o", tmp_path / "calls", "-e"]
    command = [*strace, f"inject={DENIALS[denial]}", PROGRAM, "send", "alice", "hi", "--json"]
    failure = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    assert failure["error_code"] == "HOME_UNUSABLE"
    assert "MCP tools" in failure["error_message"]
