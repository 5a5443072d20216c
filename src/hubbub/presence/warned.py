"""The claims that one conversation has been warned of.

Each is an empty file in `hosts/warned` in the home, dated when it may be forgotten. They are files
because a hook process has no other memory.
"""

from __future__ import annotations

import hashlib
import os
import time

from hubbub.hosts.hook_pipe import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.results import Claim
    from hubbub.local.home import Home

# Or a short claim that is renewed again and again could refuse every repeat of an edit.
LEAST_SECONDS = 600


class Warned:
    def __init__(self, home: Home, *conversation: str | None) -> None:
        self._folder = os.path.join(home.file(FOLDER), "warned")
        self._conversation = conversation

    def knows(self, claim: Claim) -> bool:
        return _is_current(self._file(claim))

    def remember(self, claims: list[Claim]) -> bool:
        """Return False if the home cannot be written."""
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            self._forget_the_lapsed()
            for claim in claims:
                until = max(claim.expires_at.timestamp(), time.time() + LEAST_SECONDS)
                with open(self._file(claim), "ab"):
                    os.utime(self._file(claim), (until, until))
        except OSError:
            return False
        return True

    def _forget_the_lapsed(self) -> None:
        for name in os.listdir(self._folder):
            path = os.path.join(self._folder, name)
            try:
                # Another hook's new file is not dated yet, and must not pass for an old one.
                if os.stat(path).st_mtime < time.time() - LEAST_SECONDS:
                    os.unlink(path)
            except FileNotFoundError:
                continue

    def _file(self, claim: Claim) -> str:
        # Without the expiry: a renewed claim is no news.
        key = ascii((self._conversation, claim.holder_id, claim.path, claim._claimed_at))
        return os.path.join(self._folder, hashlib.sha256(key.encode()).hexdigest())


def _is_current(path: str) -> bool:
    try:
        return os.stat(path).st_mtime > time.time()
    except OSError:
        return False
