"""The private keys on this machine that may speak for a session's agent."""

from __future__ import annotations

import os

from hubbub.keys import store
from hubbub.keys.key import Key, former_path
from hubbub.protocol import limits, names, signing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame
    from hubbub.client.link.session import Session
    from hubbub.client.results import Agent
    from hubbub.local.home import Home


class Credentials:
    """The key with which a session logs in."""

    def __init__(self, key: Key | str | os.PathLike[str]) -> None:
        self._path = None if isinstance(key, Key) else os.path.abspath(key)
        self.key = key if isinstance(key, Key) else Key.load(key)

    @classmethod
    def of_person(cls, home: Home) -> Credentials:
        return cls(store.path_of(home))

    def offer(self, as_holder: bool) -> Frame:
        """Return the fields that IDENTIFY gains."""
        if self._path:
            # It may have been rotated since the last login.
            self.key = Key.load(self._path)
        holder = {"kind": "guest", "name": names.legal_name(self.key.name, "agent")}
        rotations = self.key.rotations[-limits.ROTATIONS :] or None
        return {"pubkey": self.key.pubkey, "rotations": rotations, **(holder if as_holder else {})}

    def prove(self, challenge: Frame, identify: bytes, url: str | None) -> Frame:
        address = signing.address_of(url) if url else "local"
        text = signing.native_login(challenge["hub"], address, challenge["nonce"], identify)
        return {
            "type": "VERIFY_IDENTITY",
            "challenge_id": challenge["challenge_id"],
            "address": address,
            "signature": self.key.sign(text),
        }


def own_path(session: Session, me: Agent) -> str:
    if me.kind == "person":
        return store.path_of(session.home)
    # The id comes from the hub, and must not be able to name another folder.
    label = me.id.lstrip("@")
    label = label if label.isalnum() else signing.digest(label)[:16]
    return store.path_of(session.home, f"agent-{label}")


def door_path(session: Session, name: str, kind: str) -> str | None:
    """Return where a name of the ZeroMQ door, which can hold no key on the hub, keeps one."""
    folder = os.path.expanduser(os.path.join("~", ".ai-talk", os.path.basename(name)))
    is_there = kind == "script" and not session.is_remote and os.path.isdir(folder)
    return os.path.join(folder, "key.json") if is_there else None


def held(session: Session) -> list[Key]:
    """Return the login key, the agent's own, and its person's, as far as they exist."""
    me = session.me
    if session.guest or not me:
        return []
    paths = [own_path(session, me), door_path(session, me.name, me.kind)]
    # On a shared hub the person's key speaks only where it logged in.
    if me.kind != "person" and not session.is_remote:
        paths.append(store.path_of(session.home))
    login = [session.credentials.key] if session.credentials else []
    if login and login[0]._path:
        # It may have been rotated since this process read it.
        paths.append(login[0]._path)
    return login + [Key.load(path) for path in paths if path and os.path.exists(path)]


def find(keys: list[Key], key_id: str) -> Key | None:
    """Return the key with this id: one of `keys`, or one that was kept beside its file."""
    for key in keys:
        if key.id == key_id:
            return key
        if key._path and os.path.exists(kept := former_path(key._path, key_id)):
            return Key.load(kept)
    return None
