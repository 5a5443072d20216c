"""One ZeroMQ door of the hub, with its pid file and its log."""

from __future__ import annotations

import os

from hubbub.apps.ai_talk import folders
from hubbub.apps.ai_talk.program import now, to_the_second
from hubbub.local.files import remove_if_present, write_atomically
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from hubbub.apps.ai_talk.config import Config
    from hubbub.client.link.request import Frame


class Door:
    def __init__(self, port: int | None) -> None:
        """With no port it is the IPC door."""
        self.port = port
        self._stem = os.path.join(folders.root(), f"hub-{port or 'ipc'}")
        self.endpoint = f"tcp://127.0.0.1:{port}" if port else f"ipc://{self._stem}.sock"

    @classmethod
    def chosen(cls, args: Namespace, config: Config) -> Door:
        return cls(None if args.ipc else args.port or config.port)

    def observe(self, hub: Frame | None) -> Frame | None:
        """Return `pid` and `started` if that HUB reply has this door open.

        The pid file is only ever a copy of the answer, so a stale one misleads nobody.
        """
        path = f"{self._stem}.pid"
        for door in hub.get("zeromq", ()) if hub else ():
            if hub and door["endpoint"] == self.endpoint:
                folders.create(folders.root())
                write_atomically(path, f"{hub['pid']}\n".encode())
                return {"pid": hub["pid"], "started": to_the_second(door["opened_at"])}
        remove_if_present(path)
        return None

    def log(self, activity: str) -> str | None:
        return folders.append_to_log(f"{self._stem}.log", f"{now()} {activity}")

    def not_running(self) -> HubbubError:
        where = f"on port {self.port}" if self.port else f"at {self.endpoint}"
        option = {9000: "", None: " --ipc"}.get(self.port, f" --port {self.port}")
        return HubbubError(
            "HUB_NOT_RUNNING",
            f"No hub found {where}. Start one with: uv run scripts/hub.py start{option}",
            {"port": self.port},
        )

    def silent(self) -> HubbubError:
        return HubbubError(
            "CONNECTION_TIMEOUT",
            f"No hub answered at {self.endpoint} in time. "
            "Try again, or see whether one is there with: uv run scripts/hub.py status",
            {"port": self.port},
        )

    def explained(self, error: HubbubError) -> HubbubError:
        """Return the client's error, with a next step that a user of the scripts can take."""
        if error.code == "HUB_NOT_RUNNING":
            return self.not_running()
        if error.code == "IDENTITY_NOT_REGISTERED":
            name = error.details.get("name", "NAME")
            message = (
                f"The identity {name!r} is not registered. "
                f"Register it with: uv run scripts/register.py --identity {name}"
            )
            return HubbubError(error.code, message, {"identity": name})
        if error.code == "MESSAGE_NOT_FOUND":
            message = (
                f"This identity neither sent nor received {error.details.get('id', 'that id')}. "
                "Use an `id` that send.py or check.py printed for it."
            )
            return HubbubError(error.code, message, error.details)
        if error.code == "CONNECTION_TIMEOUT":
            return self.silent()
        return error
