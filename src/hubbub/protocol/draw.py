"""The court's arithmetic, which the hub uses to decide and anyone can use to check."""

from __future__ import annotations

from hubbub.protocol import js
from hubbub.protocol.signing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

PANEL_SIZE = 3


def seed_of(proposal_id: str, nonce: str, server_nonce: str) -> str:
    return digest(proposal_id + nonce + server_nonce)


def panel_of(seed: str, pool: Sequence[str]) -> list[str] | None:
    """Return the first three of the pool as the seed shuffles it, or None if it is too small."""
    order = list(pool)
    for place in range(len(order) - 1, 0, -1):
        seed = digest(seed)
        other = int(seed[:8], 16) % (place + 1)
        order[place], order[other] = order[other], order[place]
    return order[:PANEL_SIZE] if len(order) >= PANEL_SIZE else None


def evidence_hash(item: object) -> str:
    return digest(js.stringify(item, sort_keys=True))


def verdict_of(votes: Iterable[str | None]) -> str:
    cast = list(votes)
    return next((side for side in ("disputant", "respondent") if cast.count(side) >= 2), "mutual")
