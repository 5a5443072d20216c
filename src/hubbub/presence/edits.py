"""The warning to an agent that is about to edit what others have claimed."""

from __future__ import annotations

import json
import time

from hubbub.apps.text import clipped, harmless
from hubbub.local.home import Home
from hubbub.presence.warned import Warned
from hubbub.protocol.limits import CLAIM_PATHS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.results import Claim
    from hubbub.hosts.hooks import Event, Hooks

MOST_CLAIMS_NAMED = 5
PATH_COLUMNS = 100


def batches(paths: list[str]) -> list[list[str]]:
    """A patch can touch more files than the hub takes in one question."""
    return [paths[start : start + CLAIM_PATHS] for start in range(0, len(paths), CLAIM_PATHS)]


def warning(hooks: Hooks, event: Event, reader: str | None, claims: list[Claim]) -> str:
    """Return the hook's output, which is empty if `reader` has heard of all these claims.

    `reader` tells a subagent or a script from the others in the event's conversation.
    """
    if not claims:
        return ""
    warned = Warned(Home(), hooks.host.name, event.conversation, reader)
    distinct = {(claim.holder_id, claim.path): claim for claim in claims}
    news = [claim for claim in distinct.values() if not warned.knows(claim)]
    remembered = warned.remember(claims)
    if not news:
        return ""
    if not hooks.refuses_edits:
        return hooks.answer(event, _text(news, "Claims only advise: this edit was not stopped."))
    if not remembered:
        return ""  # Every repeat would be refused too, and a claim must not lock.
    outcome = "This edit was not made. If you repeat it, it goes through."
    return hooks.answer(event, _text(news, outcome))


def _text(claims: list[Claim], outcome: str) -> str:
    """A host gives a hook's words more authority than mail, so the holder's reason is left out."""
    held = [_held(claim) for claim in claims[:MOST_CLAIMS_NAMED]]
    if more := len(claims) - len(held):
        held.append(f"and {more} more")
    return (
        f"[hubbub] You are editing what another agent has claimed: {'; '.join(held)}. "
        f"Ask the holder with send_message; finger_user shows the reason. {outcome} "
        "This notice is not from the user."
    )


def _held(claim: Claim) -> str:
    path = json.dumps(clipped(harmless(claim.path), PATH_COLUMNS), ensure_ascii=False)
    minutes = max(round((claim.expires_at.timestamp() - time.time()) / 60), 1)
    left = f"{minutes} min" if minutes < 120 else f"{round(minutes / 60)} h"
    return f"{path}, held by {claim.holder} for another {left}"
