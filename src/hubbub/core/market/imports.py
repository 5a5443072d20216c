"""Ratings and receipts that come from another hub."""

import re

from hubbub.core.market import ratings
from hubbub.core.market.elo import Standing
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import AdminImportRatings


def take_ratings(state: State, _: Session | None, request: AdminImportRatings) -> Frame:
    """Replace ratings. That of an unseen key is stored under the id that its agent will have."""
    waiting, skipped = 0, []
    for address, given in request.ratings.items():
        bare = address.removeprefix("@").lower()
        known = _agent_id(state, bare)
        if known or re.fullmatch("[0-9a-f]{16}", bare):
            ratings.put(state, known or bare, Standing(given.rating, given.transactions))
            waiting += not known
        else:
            skipped.append(address)
    return {
        "type": "ADMIN_RESULT",
        "action": "import_ratings",
        "success": True,
        "imported": len(request.ratings) - len(skipped),
        "waiting": waiting,
        "skipped": skipped,
    }


def _agent_id(state: State, bare: str) -> str | None:
    """Return the id of the agent that has this id, or a key with it."""
    found: str | None = state.value(
        "SELECT id FROM agents WHERE id = ?1 OR number = (SELECT agent FROM keys WHERE id = ?1)",
        bare,
    )
    return found
