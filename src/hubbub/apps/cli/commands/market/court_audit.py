"""Rechecking a case, as `hubbub court show --json` prints it, without trusting the hub's sums."""

from collections.abc import Iterator
from typing import Any

from hubbub.apps.cli.layout import counted
from hubbub.protocol import draw, signing
from hubbub.protocol.errors import HubbubError

Record = dict[str, Any]
# A check's name, whether it holds, and what it claims.
Finding = tuple[str, bool, str]
_SIDES = ("disputant", "respondent")


def findings(case: Any) -> list[Finding]:
    """Return every check that the case is far enough along for."""
    try:
        return [*_draw(case), *_evidence(case), *_verdict(case)]
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise HubbubError(
            "INVALID_MSG", "That is not a whole case. Save one with `hubbub court show ID --json`."
        ) from error


def _draw(case: Record) -> Iterator[Finding]:
    pool, nonce = case["pool"], case["nonce"]
    asked = [each["id"] for each in case["arbiters"]]
    parties = {case[f"{side}_id"] for side in _SIDES}
    yield (
        "pool",
        len(set(pool) - parties) == len(pool),
        f"the pool of {len(pool)} holds no party, and nobody twice",
    )
    if nonce is None:
        is_early = case["phase"] in ("reveal_pending", "fallback", "conceded")
        is_blank = not asked and case["seed"] is None
        yield "panel", is_early and is_blank, "no nonce was revealed, and no panel was drawn"
        return
    yield "commitment", signing.digest(nonce) == case["commitment"], "the nonce fits the commitment"
    seed = draw.seed_of(case["proposal"]["id"], nonce, case["server_nonce"])
    yield "seed", seed == case["seed"], "the seed comes from the proposal's id and both nonces"
    if not (panel := draw.panel_of(seed, pool)):
        fell_back = not asked and case["phase"] == "fallback"
        yield "panel", fell_back, "the pool was too small, and no panel was drawn"
        return
    yield "panel", asked[: len(panel)] == panel, "the seed's shuffle of the pool gives this panel"
    if substitutes := asked[len(panel) :]:
        in_line = [each for each in pool if each not in panel][: len(substitutes)]
        declines = sum(each["status"] == "declined" for each in case["arbiters"])
        yield (
            "replacements",
            substitutes == in_line and len(substitutes) <= declines,
            "each replacement follows a decline, and was next in the pool",
        )


def _evidence(case: Record) -> Iterator[Finding]:
    given = filter(None, (case[f"{side}_evidence"] for side in _SIDES))
    if items := [dict(item) for evidence in given for item in evidence["items"]]:
        holds = all(item.pop("hash") == draw.evidence_hash(item) for item in items)
        yield "evidence", holds, f"each item fits its hash ({counted(len(items), 'item')})"


def _verdict(case: Record) -> Iterator[Finding]:
    votes = case["votes"]
    if case["phase"] != "resolved" and not votes:
        return
    seated = [each["id"] for each in case["arbiters"] if each["status"] == "accepted"]
    is_panel = [each["arbiter"] for each in votes] == seated and len(seated) == draw.PANEL_SIZE
    yield "votes", is_panel, "the votes are those of the arbiters who sat, one each"
    verdict = draw.verdict_of(each["verdict"] for each in votes)
    loser = {"disputant": case["respondent_id"], "respondent": case["disputant_id"]}.get(verdict)
    holds = (case["phase"], case["outcome"]) == ("resolved", verdict)
    holds &= case["proposal"]["at_fault"] == loser
    yield "verdict", holds, "the votes give this verdict, and this party at fault"
