"""A stored case, and its life as a table. Each open phase has a deadline, so every case ends."""

import json

from msgspec import Struct

from hubbub.core import deadlines, directory
from hubbub.core.effects import AskAgain
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step

TRANSITIONS = {
    ("reveal_pending", "draw"): "arbiter_response",
    ("reveal_pending", "fall back"): "fallback",
    ("arbiter_response", "replace"): "arbiter_response",
    ("arbiter_response", "seat"): "evidence",
    ("arbiter_response", "fall back"): "fallback",
    ("evidence", "close"): "deliberation",
    ("deliberation", "decide"): "resolved",
}
# Each open phase, and the setting that says how long it may last.
PERIODS = {
    "reveal_pending": "reveal_period",
    "arbiter_response": "response_period",
    "evidence": "evidence_period",
    "deliberation": "vote_period",
}
TRANSITIONS |= {(phase, "concede"): "conceded" for phase in PERIODS}


class Case(Struct):
    """It is known by its proposal's number. What was said in it is among that one's deeds."""

    proposal: int
    id: str
    disputant: int
    respondent: int
    phase: str
    filed_at: int
    updated_at: int
    server_nonce: str
    seed: str | None
    # The verdict, or why there is none.
    outcome: str | None
    # The ids of the eligible, fixed before the filer learns `server_nonce`.
    pool: list[str]

    @property
    def parties(self) -> tuple[int, int]:
        return self.disputant, self.respondent


def of_proposal(state: State, number: int) -> Case | None:
    query = f"SELECT {', '.join(Case.__struct_fields__)} FROM cases WHERE proposal = ?"
    if not (row := state.db.execute(query, (number,)).fetchone()):
        return None
    case = Case(*row)
    case.pool = json.loads(row[-1])
    return case


def find(state: State, identifier: str) -> Case:
    """Return the case with this id, or that of the proposal with this id."""
    number = state.value(
        "SELECT proposal FROM cases WHERE id = ? UNION SELECT number FROM proposals WHERE id = ?",
        *(identifier, identifier),
    )
    if case := of_proposal(state, number):
        return case
    raise not_found(identifier)


def not_found(identifier: str) -> HubbubError:
    advice = step("list_cases") + " shows yours."
    return HubbubError("DISPUTE_NOT_FOUND", f"You have no case {identifier!r}. " + advice)


def not_wanted(case: Case, what: str) -> HubbubError:
    advice = step("list_cases") + " shows what is wanted."
    return HubbubError(
        "DISPUTE_NOT_ARBITER", f"{case.id} is not waiting for your {what}. " + advice
    )


def move(state: State, case: Case, event: str, outcome: str | None = None) -> None:
    case.phase, case.updated_at, case.outcome = TRANSITIONS[case.phase, event], state.now, outcome
    state.change(
        "UPDATE cases SET phase = ?, updated_at = ?, seed = ?, outcome = ? WHERE proposal = ?",
        *(case.phase, state.now, case.seed, outcome, case.proposal),
    )
    time_phase(state, case)
    state.effects.append(AskAgain(state.sessions.reaching([*case.parties, *seated(state, case)])))


def time_phase(state: State, case: Case) -> None:
    if case.phase in PERIODS:
        deadlines.set_for(state, "case", case.proposal, getattr(state.rules, PERIODS[case.phase]))
    else:
        deadlines.clear(state, "case", case.proposal)
        state.change("UPDATE cases SET open = 0 WHERE proposal = ?", case.proposal)
        state.change("UPDATE seats SET open = 0 WHERE proposal = ?", case.proposal)


def seats(state: State, case: Case) -> dict[int, str]:
    """Return everyone who was ever asked to sit, in that order, with their answers."""
    query = "SELECT agent, status FROM seats WHERE proposal = ? ORDER BY rowid"
    return dict(state.db.execute(query, (case.proposal,)))


def seated(state: State, case: Case) -> list[int]:
    return [agent for agent, status in seats(state, case).items() if status != "declined"]


def heading(state: State, case: Case, kind: str, *, sides: bool = False) -> Frame:
    proposal_id = state.value("SELECT id FROM proposals WHERE number = ?", case.proposal)
    frame = {"type": kind, "dispute_id": case.id, "proposal_id": proposal_id}
    if sides:
        frame["disputant"] = directory.agent(state, case.disputant).address
        frame["respondent"] = directory.agent(state, case.respondent).address
    return frame
