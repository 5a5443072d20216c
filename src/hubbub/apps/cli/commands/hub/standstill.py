"""Keeping a home without a hub for a moment, and then bringing back the one that it had."""

from __future__ import annotations

import os
import time
from typing import Any

from hubbub.client.link import control
from hubbub.local import holder, launch
from hubbub.local.files import remove_if_present
from hubbub.local.home import Home
from hubbub.local.platform.disk import FileLock
from hubbub.protocol.errors import HubbubError


class Standstill:
    """Inside `with` no hub runs or can start. Clients that want one wait."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._locks = (FileLock(home.start_lock), holder.lock(home))
        self._stopped: dict[str, Any] | None = None
        # Afterwards: the new hub's status, and how it falls short of the old one.
        self.restarted: dict[str, Any] | None = None
        self.problem = ""

    def __enter__(self) -> None:
        deadline = time.monotonic() + control.TIMEOUT_SECONDS
        # A client may start a hub between the stop and the locks. That one is stopped too.
        while not all(lock.acquire() for lock in self._locks):
            self._release()
            if time.monotonic() > deadline:
                raise HubbubError(
                    "HUB_ALREADY_RUNNING",
                    f"Something keeps starting a hub in {self._home.path}, so nothing was "
                    "changed. End it, then try again.",
                )
            stopped = control.stop(self._home, restart=True)
            self._stopped = self._stopped or stopped
        # Otherwise a waiting client would believe the note that a crashed hub left.
        remove_if_present(self._home.holder)

    def __exit__(self, *exception: object) -> None:
        # A hub that was asked to restart leaves this mark only if it was run by hand.
        was_run_by_hand = os.path.exists(self._home.stopped)
        self._release()
        if self._stopped and was_run_by_hand:
            self.problem = "The hub has stopped. Only `hubbub hub run` had its options: rerun that."
        elif self._stopped:
            self._restart(self._stopped)

    def _release(self) -> None:
        for lock in reversed(self._locks):
            lock.release()

    def _restart(self, before: dict[str, Any]) -> None:
        try:
            # As after a crash: `control.start` would add this shell's variables to its settings.
            launch.connect(self._home, control.TIMEOUT_SECONDS).close()
            self.restarted = control.status(self._home)
        except HubbubError as error:
            self.problem = f"The hub did not start again. {error.message}"
        if self.restarted and (closed := _doors(before) - _doors(self.restarted)):
            self.problem = f"The hub did not reopen {', '.join(closed)}. See {self._home.log}."


def _doors(hub: dict[str, Any]) -> set[str]:
    return {hub["url"], *(door["endpoint"] for door in hub.get("zeromq", ()))} - {None}
