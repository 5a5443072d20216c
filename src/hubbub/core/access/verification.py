"""One agent has another prove its key, by signing a nonce."""

from hubbub.core import deadlines, directory
from hubbub.core.access import keyring
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol import limits
from hubbub.protocol.access_frames import VerifyRequest, VerifyResponse
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError


def ask(state: State, session: Session, request: VerifyRequest) -> Frame:
    me = directory.agent(state, session.agent)
    target = directory.resolve(state, request.target, me)
    if not keyring.speaking_for(state, target):
        raise HubbubError("NO_PUBKEY", f"{target.name} has no key, so it has nothing to prove.")
    if target.number not in state.sessions.by_agent:
        raise HubbubError("PARTNER_ABSENT", f"{target.name} is offline. Try when it is back.")
    pending = state.value("SELECT count(*) FROM verifications WHERE asker = ?", me.number)
    if pending >= limits.VERIFICATIONS:
        raise HubbubError(
            "LIMIT_REACHED", f"You have {pending} verifications open. Wait for one to end."
        )
    asked = {"type": "VERIFY_REQUEST", "request_id": state.new_id("verify")}
    number = state.insert(
        "INSERT INTO verifications VALUES (NULL, ?, ?, ?, ?)",
        *(asked["request_id"], me.number, target.number, request.nonce),
    )
    deadlines.set_for(state, "verify", number, state.rules.verify_timeout)
    _tell(state, target, asked | {"from": me.address, "nonce": request.nonce})
    return asked | {"target": target.address, "status": "pending"}


def respond(state: State, session: Session, request: VerifyResponse) -> Frame:
    row = state.db.execute(
        "SELECT number, target, nonce FROM verifications WHERE id = ?", (request.request_id,)
    ).fetchone()
    if not row:
        raise HubbubError("VERIFICATION_EXPIRED", "That request is unknown, answered or too old.")
    if row[1:] != (session.agent, request.nonce):
        raise HubbubError("INVALID_MSG", "That request is for another agent, or another nonce.")
    me = directory.agent(state, session.agent)
    keys = keyring.speaking_for(state, me)
    key = next((each for each in keys if each.verifies(request.nonce, request.sig)), None)
    if key:
        outcome = {"type": "VERIFY_SUCCESS", "agent": me.address, "pubkey": key.pem}
        _conclude(state, row[0], outcome | {"sig": request.sig})
    else:
        _fail(state, row[0], "The signature is wrong")
    kind = "VERIFY_SUCCESS" if key else "VERIFY_FAILED"
    return {"type": kind, "request_id": request.request_id, "verified": bool(key)}


def lapse(state: State, number: int) -> None:
    _fail(state, number, "No answer came in time")


def _fail(state: State, number: int, reason: str) -> None:
    target = state.value("SELECT target FROM verifications WHERE number = ?", number)
    address = directory.agent(state, target).address
    _conclude(state, number, {"type": "VERIFY_FAILED", "target": address, "reason": reason})


def _conclude(state: State, number: int, outcome: Frame) -> None:
    identifier, asker = state.db.execute(
        "SELECT id, asker FROM verifications WHERE number = ?", (number,)
    ).fetchone()
    state.change("DELETE FROM verifications WHERE number = ?", number)
    deadlines.clear(state, "verify", number)
    _tell(state, directory.agent(state, asker), outcome | {"request_id": identifier})


def _tell(state: State, who: Agent, frame: Frame) -> None:
    state.tell(state.sessions.reaching([who.number]), frame)
