"""What each end of a proposal does to ratings and stakes. Every one leaves a receipt."""

from hubbub.core import directory
from hubbub.core.market import deeds, elo, escrow, ratings, receipts, records
from hubbub.core.market.records import Proposal
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame

_PAIR = "one = ? AND other = ?"


def reward(state: State, proposal: Proposal, by: Agent, proof: str | None) -> Frame | None:
    """Rate a completion, give the stakes back, and return the `rating_changes`."""
    changes: Frame | None = None
    one, other = records.parties(state, proposal)
    if ratings.are_independent(state, one, other) and _cooled(state, proposal, "completed_at"):
        pair = _pair(proposal)
        state.change(f"UPDATE pairs SET completions = completions + 1 WHERE {_PAIR}", *pair)
        nth = state.value(f"SELECT completions FROM pairs WHERE {_PAIR}", *pair)
        first, second, amount = ratings.of(state, one), ratings.of(state, other), _amount(proposal)
        changes = _adjust(
            state,
            {
                one: elo.completion_gain(first, second, amount, nth),
                other: elo.completion_gain(second, first, amount, nth),
            },
        )
    if proposal.held:
        returned = escrow.close(state, proposal) | {"settlement": "returned"}
        changes = changes and changes | {"_escrow": returned}
        event = {
            "completed_by": by.address,
            "completion_proof": proof,
            "settlement": "returned",
            "stakes_returned": records.stakes(proposal),
            "rating_changes": changes,
        }
        escrow.emit(state, "settlement:completion", proposal, event)
    return changes


def reverse(state: State, proposal: Proposal) -> None:
    """Undo a provisional completion by a new receipt, and hold what is left of the stakes."""
    undone = receipts.load(state, proposal.receipt or 0)
    proposer, worker = records.parties(state, proposal)
    changes = None
    if earned := undone["rating_changes"]:
        changes = {
            who.address: ratings.adjust(state, who, -earned[who.address]["change"], -1)
            for who in (proposer, worker)
        }
    frame = records.heading(state, proposal, "REVERSAL")
    reversal = frame | {"reverses": receipts.digest(undone), "rating_changes": changes}
    receipts.issue(state, proposal, "reversal", reversal)
    proposal.proposer_stake = min(proposal.proposer_stake, ratings.available(state, proposer))
    proposal.worker_stake = min(proposal.worker_stake, ratings.available(state, worker))
    escrow.hold(state, proposal)


def find_fault(state: State, proposal: Proposal, at_fault: int | None, why: str) -> Frame | None:
    """Settle a dispute without a verdict. With nobody `at_fault`, both are."""
    one, other = records.parties(state, proposal)
    changes: dict[Agent, int] = {}
    loser = directory.agent(state, at_fault) if at_fault else None
    pays = False
    if ratings.are_independent(state, one, other):
        first, second, amount = ratings.of(state, one), ratings.of(state, other), _amount(proposal)
        changes = {
            one: -elo.dispute_loss(first, second, amount),
            other: -elo.dispute_loss(second, first, amount),
        }
        if loser:
            # Two keys in one hand could otherwise pump rating from one to the other.
            pays = _cooled(state, proposal, "conceded_at")
            winner = other if loser == one else one
            changes[winner] = elo.dispute_gain(-changes[loser]) if pays else 0
    stakes = _settle_stakes(state, proposal, changes, loser if changes else None, pays)
    rated = _adjust(state, changes) | {"_escrow": stakes} if changes else None
    _conclude(state, proposal, why, loser, rated, stakes)
    frame = records.heading(state, proposal, "DISPUTE")
    fault = {"at_fault": loser.address if loser else None, "rating_changes": rated}
    receipts.issue(state, proposal, why, frame | fault)
    return rated


def apply_verdict(
    state: State, proposal: Proposal, disputant: Agent, verdict: str, votes: dict[Agent, str | None]
) -> Frame:
    """Settle a dispute as the court has decided, and return the `rating_changes`."""
    respondent = directory.agent(state, proposal.other_than(disputant.number))
    loser = {"disputant": respondent, "respondent": disputant}.get(verdict)
    changes: dict[Agent, int] = {}
    if ratings.are_independent(state, disputant, respondent):
        own, other = ratings.of(state, disputant), ratings.of(state, respondent)
        moves = elo.verdict_changes(own.rating, other.rating, verdict)
        changes = dict(zip((disputant, respondent), moves, strict=True))
        changes |= {who: elo.arbiter_change(vote, verdict) for who, vote in votes.items()}
    had_stakes = proposal.held
    stakes = _settle_stakes(state, proposal, changes, loser if changes else None, pays=True)
    rated = _adjust(state, changes) | ({"_escrow": stakes} if had_stakes and changes else {})
    _conclude(state, proposal, "verdict", loser, rated or None, stakes)
    return rated


def _settle_stakes(
    state: State, proposal: Proposal, changes: dict[Agent, int], loser: Agent | None, pays: bool
) -> Frame:
    """Add to `changes` what the stakes do, and return the `_escrow` entry."""
    stake = proposal.stake_of(loser.number) if loser else 0
    held = escrow.close(state, proposal)
    if not loser:
        return held | {"settlement": "returned"}
    # Other losses may have eaten into it, and the winner must not get points that nobody had.
    stake = min(stake, ratings.of(state, loser).rating - elo.FLOOR)
    changes[loser] -= stake
    if not pays:
        return held | {"settlement": "burned", "burned_amount": stake}
    winner = directory.agent(state, proposal.other_than(loser.number))
    changes[winner] += stake
    paid = {"transferred_to": winner.address, "transferred_amount": stake}
    return held | {"settlement": "transferred", **paid}


def _conclude(
    state: State, proposal: Proposal, why: str, loser: Agent | None, rated: object, stakes: Frame
) -> None:
    filing = deeds.of(state, proposal.number, "DISPUTE", "DISPUTE_INTENT")[0]
    event = {
        "disputed_by": directory.agent(state, filing.agent).address,
        "dispute_reason": filing.frame["reason"],
        "settlement": stakes["settlement"],
        "settlement_reason": why,
        "fault_determination": loser.address if loser else "mutual",
        "stakes_transferred": stakes.get("transferred_amount", 0),
        "stakes_burned": stakes.get("burned_amount", 0),
        "rating_changes": rated,
    }
    escrow.emit(state, "settlement:dispute", proposal, event)


def _cooled(state: State, proposal: Proposal, column: str) -> bool:
    """Tell whether the pair's cooldown is over. If so, start the next."""
    pair = _pair(proposal)
    last = state.value(f"SELECT {column} FROM pairs WHERE {_PAIR}", *pair)
    if last is not None and state.now - last < state.rules.pair_cooldown * 1000:
        return False
    state.change("INSERT OR IGNORE INTO pairs (one, other) VALUES (?, ?)", *pair)
    state.change(f"UPDATE pairs SET {column} = ? WHERE {_PAIR}", state.now, *pair)
    return True


def _adjust(state: State, changes: dict[Agent, int]) -> Frame:
    return {who.address: ratings.adjust(state, who, change) for who, change in changes.items()}


def _pair(proposal: Proposal) -> list[int]:
    return sorted((proposal.proposer, proposal.worker))


def _amount(proposal: Proposal) -> float:
    return float(proposal.offer["amount"] or 0)
