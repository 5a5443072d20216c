"""Sends that a model may repeat because it never saw how they ended."""

from __future__ import annotations

from dataclasses import dataclass, field

from hubbub.client.operations.outgoing import new_key

MOST_REMEMBERED = 200


@dataclass
class Attempt:
    """A send under `key` is stored once. `id` is known when the hub has acknowledged it."""

    key: str = field(default_factory=new_key)
    id: str | None = None
    # How often the model had been handed mail by then.
    reads: int = 0


class Attempts:
    """Keeps an Attempt for each distinct send, which `what` describes."""

    def __init__(self) -> None:
        # By hash, since a body can be large.
        self._open: dict[int, Attempt] = {}

    def of(self, what: tuple[object, ...]) -> Attempt:
        attempt = self._open.setdefault(hash(what), Attempt())
        if len(self._open) > MOST_REMEMBERED:
            del self._open[next(iter(self._open))]
        return attempt

    def forget(self, what: tuple[object, ...]) -> None:
        self._open.pop(hash(what), None)
