"""Where a hub keeps its files. Paths are plain strings: pathlib costs every command 5 ms."""

from __future__ import annotations

import errno
import os

from hubbub.protocol.errors import HubbubError


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("HUBBUB_HOME") or os.path.join("~", ".hubbub")
        self.path = os.path.abspath(os.path.expanduser(chosen))
        self.store = self.file("hub.db")
        self.socket = self.file("hub.sock")
        self.log = self.file("hub.log")
        self.config = self.file("config.toml")
        # The shared hubs that projects are connected to.
        self.teams = self.file("teams.json")
        # Held by the hub for as long as it lives, so it is the only truth about "running".
        self.hub_lock = self.file("hub.lock")
        # Held by the one client that is starting a hub, while the others wait their turn.
        self.start_lock = self.file("start.lock")
        # What `hub start` asked for, so that the next hub after a crash does the same.
        self.started = self.file("started.json")
        # Where `invite` last opened the hub to a team.
        self.shared = self.file("shared.json")
        # Present from `hub stop` until a hub next starts.
        self.stopped = self.file("stopped")

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def create(self) -> None:
        """Make the folder if need be, and keep other users out of it."""
        try:
            os.makedirs(self.path, mode=0o700, exist_ok=True)
            if os.stat(self.path).st_mode & 0o077:
                os.chmod(self.path, 0o700)
        except OSError as error:
            raise self.unusable(error) from error

    def unusable(self, error: OSError) -> HubbubError:
        step = "Fix that folder, or point HUBBUB_HOME at one you can write."
        if error.errno in (errno.EPERM, errno.EACCES, errno.EROFS, errno.EAFNOSUPPORT):
            step += (
                " In a sandbox such as Codex's, use the hubbub MCP tools instead (send_message, "
                "check_messages), which run outside it; `hubbub setup` adds them."
            )
        return HubbubError(
            "HOME_UNUSABLE",
            f"Cannot use the hubbub home {self.path}: {error.strerror or error}. {step}",
            {"home": self.path},
        )
