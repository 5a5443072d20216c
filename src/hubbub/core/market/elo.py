"""agentchat's rating formulas. Nothing here looks at the store."""

from decimal import Context, Decimal
from typing import NamedTuple

from hubbub.protocol.js import rounded

START, FLOOR = 1200, 100
COURT_K = 16
VOTE_REWARD, SILENCE_PENALTY = 5, 25

# pow and log10 differ in the last bit between C libraries, and replicas must agree.
_EXACT = Context(prec=30)


class Standing(NamedTuple):
    rating: int = START
    transactions: int = 0


def k_factor(transactions: int) -> int:
    return 32 if transactions < 30 else 24 if transactions < 100 else 16


def effective_k(k: int, amount: float) -> float:
    return k * min(1 + float(_EXACT.log10(Decimal(amount + 1))), 3) if amount > 0 else k


def expected(own: int, other: int) -> float:
    return 1 / (1 + float(_EXACT.power(10, _EXACT.divide(other - own, 400))))


def completion_gain(own: Standing, other: Standing, amount: float, nth: int) -> int:
    """Return what a party earns by the pair's `nth` rated completion."""
    full = _at_least_one(_k(own, amount) * (1 - expected(own.rating, other.rating)))
    return _at_least_one(full / 2 * (1 / nth))


def dispute_loss(own: Standing, other: Standing, amount: float) -> int:
    return _at_least_one(_k(own, amount) * expected(own.rating, other.rating))


def dispute_gain(loss: int) -> int:
    return rounded(loss / 2)


def verdict_changes(disputant: int, respondent: int, verdict: str) -> tuple[int, int]:
    """Return what a verdict does to the two ratings, stakes aside."""
    chance = expected(disputant, respondent)
    own, other = _at_least_one(COURT_K * chance), _at_least_one(COURT_K * (1 - chance))
    if verdict == "disputant":
        return _at_least_one(other / 2), -other
    return -own, _at_least_one(own / 2) if verdict == "respondent" else -other


def arbiter_change(vote: str | None, verdict: str) -> int:
    if vote is None:
        return -SILENCE_PENALTY
    return VOTE_REWARD if vote == verdict else 0


def _k(standing: Standing, amount: float) -> float:
    return effective_k(k_factor(standing.transactions), amount)


def _at_least_one(value: float) -> int:
    return max(1, rounded(value))
