"""The keys that an address had when it was first used, and what they were rotated to since."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hubbub.keys import store
from hubbub.keys.key import make_folder
from hubbub.keys.public import PublicKey, lineage
from hubbub.local.files import write_atomically
from hubbub.protocol import endpoints, limits, signing
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.session import Session

OWN, OWNER = "own", "owner"


class Offered(NamedTuple):
    """A key that is said to speak for an agent, as its OWN or its OWNER's."""

    role: str
    key: PublicKey
    rotations: Sequence[dict[str, Any]]

    def forerunners(self) -> list[str]:
        line = lineage(self.key, self.rotations[-limits.ROTATIONS :]) or []
        return [each.id for each in line[:-1]]


def addresses_of(name: str, kind: str, agent_id: str) -> list[str]:
    """The name of a coding agent or a guest may be another's too, so only its id is pinned."""
    return [name, agent_id] if kind in ("person", "script") else [agent_id]


class Pin:
    """One agent's keys on one hub, kept under each of its addresses. The first has the say."""

    def __init__(self, session: Session, addresses: Sequence[str]) -> None:
        # Not a remote hub's id, which it could change to be trusted afresh.
        hubs = [session.hub_id]
        if session.url and session.is_remote:
            # Under each of a cluster's addresses, since the list may be reordered or added to.
            hubs = sorted({signing.address_of(each) for each in endpoints.split(session.url)})
        self._name = addresses[0]
        labels = [
            signing.digest(f"{hub} {each.lstrip('@').lower()}")[:32]
            for each in addresses
            for hub in hubs
        ]
        self._paths = [store.path_of(session.home, os.path.join("pins", each)) for each in labels]
        self._found = [self._read(path) for path in self._paths]
        pinned = next(filter(None, self._found), {})
        self._current: dict[str, str] = dict(pinned.get("current", {}))
        self._former: set[str] = set(pinned.get("former", ()))

    def readers(self, offers: Sequence[Offered]) -> list[PublicKey]:
        """Return those of an agent's current keys that may be sealed to, or raise KEY_CHANGED."""
        if not self._current:
            self.trust(offers)
        roles = set(self._current.values())
        known = [each for each in offers if self._follows(each)]
        # An agent's first key of its own, beside its owner's, is no change. It is left out.
        if not known or any(each.role in roles for each in offers if each not in known):
            raise self.changed([each.key.id for each in offers if each not in known])
        self._save()
        return [each.key for each in known]

    def signer(self, offers: Sequence[Offered]) -> PublicKey:
        """Return one of the keys that signed a message, if it is known, or raise KEY_CHANGED."""
        if not self._current:
            self.trust(offers)
        for each in offers:
            if each.key.id in self._former or self._follows(each):
                self._save()
                return each.key
        raise self.changed([each.key.id for each in offers])

    def trust(self, offers: Sequence[Offered]) -> None:
        self._former.update(self._current, *(each.forerunners() for each in offers))
        self._current = {each.key.id: each.role for each in offers}
        self._former -= self._current.keys()
        self._save()

    def changed(self, keys: list[str]) -> HubbubError:
        return HubbubError(
            "KEY_CHANGED",
            f"{self._name} has a key ({', '.join(keys)}) that no key known here vouches for. "
            "Compare it with what `hubbub key show` prints for them, then run "
            f"`hubbub key trust {self._name}`.",
            {"name": self._name, "keys": keys, "pinned": list(self._current)},
        )

    def _follows(self, offer: Offered) -> bool:
        """Tell whether the key is pinned, after moving the pin along its rotations."""
        if offer.key.id not in self._current:
            earlier = offer.forerunners()
            if self._current.keys().isdisjoint(earlier):
                return False
            self._former.update(earlier)
            kept = {key: role for key, role in self._current.items() if key not in earlier}
            self._current = kept | {offer.key.id: offer.role}
        return True

    def _read(self, path: str) -> dict[str, Any]:
        try:
            with open(path, "rb") as file:
                pinned = json.load(file)
            return {"current": dict(pinned["current"]), "former": list(pinned["former"])}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise HubbubError(
                "FILE_ERROR",
                f"Cannot read {path}, which holds the keys of {self._name}. "
                "Remove it to trust their present ones.",
            ) from error

    def _save(self) -> None:
        pinned = {"current": self._current, "former": sorted(self._former)}
        for path, found in zip(self._paths, self._found, strict=True):
            try:
                if found != pinned:
                    make_folder(os.path.dirname(path))
                    write_atomically(path, json.dumps({"name": self._name, **pinned}).encode())
            except OSError as error:
                raise HubbubError(
                    "FILE_ERROR", f"Cannot write {path}: {error.strerror}. Make room there."
                ) from error
        self._found = [pinned] * len(self._paths)
