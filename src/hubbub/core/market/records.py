"""A stored proposal, and its life as a table. A move that is not in the table is refused.

Work that its worker alone has completed is `provisional`. A dispute ends as `settled`.
"""

import json

from msgspec import Struct

from hubbub.core import deadlines, directory
from hubbub.core.effects import AskAgain
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step

# (status, event): the next status. An event names the party that may cause it, if just one may.
TRANSITIONS = {
    ("pending", "worker accepts"): "accepted",
    ("pending", "worker rejects"): "rejected",
    ("pending", "time passes"): "expired",
    ("accepted", "worker completes"): "provisional",
    ("accepted", "proposer completes"): "completed",
    ("accepted", "worker disputes"): "disputed",
    ("accepted", "proposer disputes"): "disputed",
    ("accepted", "time passes"): "expired",
    ("provisional", "proposer completes"): "completed",
    ("provisional", "proposer disputes"): "disputed",
    ("provisional", "time passes"): "completed",
    ("disputed", "worker concedes"): "settled",
    ("disputed", "proposer concedes"): "settled",
    ("disputed", "court decides"): "settled",
    ("disputed", "time passes"): "settled",
}
OPEN = frozenset(status for status, _ in TRANSITIONS)


class Proposal(Struct):
    number: int
    id: str
    proposer: int
    worker: int
    status: str
    created_at: int
    updated_at: int
    expires_at: int | None
    proposer_stake: int
    worker_stake: int
    # Whether the stakes are in escrow now.
    held: bool
    # The newest receipt.
    receipt: int | None
    # `task`, `amount`, `currency`, `payment_code`, `terms` and `sig`.
    offer: Frame

    def role_of(self, agent: int) -> str | None:
        return {self.proposer: "proposer", self.worker: "worker"}.get(agent)

    def other_than(self, agent: int) -> int:
        return self.worker if agent == self.proposer else self.proposer

    def stake_of(self, agent: int) -> int:
        """Return what a party has in escrow now."""
        stake = self.proposer_stake if agent == self.proposer else self.worker_stake
        return stake if self.held else 0


def load(state: State, number: int) -> Proposal:
    query = f"SELECT {', '.join(Proposal.__struct_fields__)} FROM proposals WHERE number = ?"
    row = state.db.execute(query, (number,)).fetchone()
    proposal = Proposal(*row)
    proposal.offer = json.loads(row[-1])
    return proposal


def find(state: State, identifier: str) -> Proposal:
    if number := state.value("SELECT number FROM proposals WHERE id = ?", identifier):
        return load(state, number)
    raise not_found(identifier)


def not_found(identifier: str) -> HubbubError:
    return HubbubError(
        "PROPOSAL_NOT_FOUND",
        f"You have no proposal {identifier!r}. " + step("list_proposals") + " shows yours.",
        {"reason": "PROPOSAL_NOT_FOUND"},
    )


def require_party(proposal: Proposal, agent: int) -> str:
    if role := proposal.role_of(agent):
        return role
    raise HubbubError(
        "NOT_PROPOSAL_PARTY",
        f"You are no party to {proposal.id}. " + step("list_proposals") + " shows yours.",
        {"reason": "NOT_PROPOSAL_PARTY"},
    )


def event_of(proposal: Proposal, agent: int, verb: str) -> str:
    """Return the event in which `agent` does this, or say why the table has none."""
    answering = verb in ("accepts", "rejects")
    if answering and agent != proposal.worker:
        raise HubbubError(
            "NOT_PROPOSAL_PARTY",
            f"Only the agent that {proposal.id} was offered to can answer it.",
            {"reason": "NOT_PROPOSAL_RECIPIENT"},
        )
    role = require_party(proposal, agent)
    if (proposal.status, event := f"{role} {verb}") not in TRANSITIONS:
        raise HubbubError(
            "INVALID_PROPOSAL",
            f"{proposal.id} is {proposal.status}, so its {role} cannot {verb[:-1]} it. "
            + step("show_proposal", id=proposal.id)
            + " says what comes next.",
            {
                "reason": "PROPOSAL_NOT_PENDING" if answering else "PROPOSAL_NOT_ACCEPTED",
                "status": proposal.status,
            },
        )
    return event


def move(state: State, proposal: Proposal, event: str, seconds: float | None = None) -> None:
    """Make the move, and have time pass after `seconds`."""
    tally(state, proposal.status, -1)
    proposal.status, proposal.updated_at = TRANSITIONS[proposal.status, event], state.now
    tally(state, proposal.status)
    deadlines.clear(state, "proposal", proposal.number)
    if seconds is not None:
        deadlines.set_for(state, "proposal", proposal.number, seconds)
    save(state, proposal)
    state.effects.append(AskAgain(state.sessions.reaching([proposal.proposer, proposal.worker])))


def save(state: State, proposal: Proposal) -> None:
    state.change(
        "UPDATE proposals SET status = ?, updated_at = ?, proposer_stake = ?, worker_stake = ?,"
        " held = ?, open = ?, receipt = ? WHERE number = ?",
        *(proposal.status, proposal.updated_at, proposal.proposer_stake, proposal.worker_stake),
        *(proposal.held, proposal.status in OPEN, proposal.receipt, proposal.number),
    )


def parties(state: State, proposal: Proposal) -> tuple[Agent, Agent]:
    return directory.agent(state, proposal.proposer), directory.agent(state, proposal.worker)


def heading(state: State, proposal: Proposal, kind: str) -> Frame:
    """Return what agentchat's frames about a proposal have in common."""
    proposer, worker = parties(state, proposal)
    known_as = {"provisional": "completed", "settled": "disputed"}
    return {
        "type": kind,
        "proposal_id": proposal.id,
        "status": known_as.get(proposal.status, proposal.status),
        "updated_at": proposal.updated_at,
        "from": proposer.address,
        "to": worker.address,
    }


def stakes(proposal: Proposal) -> Frame:
    return {"proposer": proposal.proposer_stake, "acceptor": proposal.worker_stake}


def tally(state: State, name: str, change: int = 1) -> None:
    """Keep a running count, so that `GET /health` costs the same however many proposals exist."""
    state.change(
        "INSERT INTO tallies VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET count = count + excluded.count",
        *(name, change),
    )


def count_offer(state: State, *parties: int) -> None:
    """Count a proposal that is about to be stored."""
    tally(state, "pending")
    query = "SELECT 1 FROM proposals WHERE proposer = ? OR worker = ? LIMIT 1"
    tally(state, "agents", sum(not state.value(query, each, each) for each in parties))


def tallies(state: State) -> Frame:
    counts = dict(state.db.execute("SELECT name, count FROM tallies WHERE count"))
    agents = counts.pop("agents", 0)
    return {"total": sum(counts.values()), "byStatus": counts, "agents": agents}
