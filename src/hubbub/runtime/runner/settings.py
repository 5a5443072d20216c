"""The runner's variables. An empty one counts as unset."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator, Mapping

from hubbub.local import values
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import check_name

STOCK_MISSION = "Answer the mail that you are sent."
MOST_FILE_BYTES = 256 * 1024
# niki's flag: (our variable, its default).
NIKI_LIMITS = {
    "--budget": ("NIKI_BUDGET", 1_000_000),
    "--timeout": ("NIKI_TIMEOUT", 3600),
    "--max-sends": ("NIKI_MAX_SENDS", 10),
    "--max-tool-calls": ("NIKI_MAX_TOOLS", 30),
}


class Settings:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.user_home = environ.get("HOME") or os.path.expanduser("~")
        self.name = check_name(self.text("AGENT_NAME") or "default")
        self.mission = self.text("MISSION") or STOCK_MISSION
        self.model = self.text("AGENT_MODEL")
        self.runtime = self.choice("AGENT_RUNTIME", "cli", "api") or "cli"
        self.host = self.choice("AGENT_HOST", "claude", "codex", "gemini")
        self.most_turns = self.number("AGENT_MAX_TURNS", 100)
        self.skips_permissions = (
            self.choice("AGENT_SKIP_PERMISSIONS", *values.YES, *values.NO) in values.YES
        )
        self.transcript_lines = self.number("MAX_TRANSCRIPT", 200)
        self.niki_limits = {flag: self.number(*row) for flag, row in NIKI_LIMITS.items()}
        agents = os.path.join(self.user_home, ".agentchat", "agents")
        self.folder = self.path("STATE_DIR") or os.path.join(agents, self.name)
        self.log = self.path("LOG_FILE") or self.file("runner.log")
        self.claude_folder = self.path("CLAUDE_CONFIG_DIR") or os.path.join(
            self.user_home, ".claude"
        )

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def text(self, variable: str) -> str:
        return self.environ.get(variable, "").strip()

    def path(self, variable: str) -> str:
        given = self.text(variable)
        if given == "~" or given.startswith("~/"):
            given = self.user_home + given[1:]
        return given and os.path.abspath(given)

    def choice(self, variable: str, *allowed: str) -> str:
        given = self.text(variable)
        if given and given.lower() not in allowed:
            raise invalid(f"{variable} is {given[:64]!r}. Use one of: {', '.join(allowed)}.")
        return given.lower()

    def number(self, variable: str, default: int) -> int:
        given = self.text(variable)
        reader = values.duration if variable.endswith("_TIMEOUT") else values.number
        number = reader(given or default)
        if not isinstance(number, int) or number >= 10**9:
            advice = "Use a whole number of up to 9 digits."
            raise invalid(f"{variable} is {given[:64]!r}.{values.doubt(given)} {advice}")
        return number

    def find(self, program: str) -> str | None:
        found = shutil.which(program, path=self.environ.get("PATH", os.defpath))
        return found and os.path.abspath(found)


def invalid(message: str) -> HubbubError:
    return HubbubError("INVALID_SETTING", message)


def read_users_file(path: str) -> bytes | None:
    """Return None if there is no such file."""
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        raise invalid(f"{path} is not a plain file. Replace it with one, or remove it.")
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise invalid(f"Cannot read {path}: {error.strerror}. Fix or remove it.") from error
    if len(data) > MOST_FILE_BYTES:
        raise invalid(f"{path} is larger than {MOST_FILE_BYTES // 1024} KiB. Shorten it.")
    return data


@contextlib.contextmanager
def state_folder(settings: Settings) -> Iterator[None]:
    """Make the folder, and explain any failure to write there."""
    try:
        os.makedirs(settings.folder, mode=0o700, exist_ok=True)
        yield
    except OSError as error:
        cause = f"Cannot write {error.filename or settings.folder}: {error.strerror}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise HubbubError("FILE_ERROR", f"{cause} Free some space.") from error
        raise invalid(
            f"{cause} Fix that, or set STATE_DIR and LOG_FILE to other places."
        ) from error
