"""Checking a receipt with nothing but the receipt. docs/guide/receipts.md says what that proves."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from hubbub.keys.public import PublicKey
from hubbub.protocol import draw, js, limits, signing
from hubbub.protocol.errors import HubbubError

Record = dict[str, Any]

VERIFIED, SIGNED, UNVERIFIED = "verified", "signed", "unverified"
MOST_SIGNATURES = 16
_LAST_MILLISECOND = 253_402_300_799_999
_FILING = ("DISPUTE", "DISPUTE_INTENT")
# kind: (the receipt's type, the steps of which it needs one)
_KINDS = {
    "completion": ("COMPLETE", ("COMPLETE",)),
    "countersignature": ("COUNTERSIGNATURE", ("COMPLETE",)),
    "reversal": ("REVERSAL", ("COMPLETE",)),
    "concession": ("DISPUTE", ("CONCEDE",)),
    "timeout": ("DISPUTE", _FILING),
    "fallback": ("DISPUTE", _FILING),
    "forfeit": ("DISPUTE", _FILING),
    "verdict": ("VERDICT", ("DISPUTE_INTENT",)),
}
_PARTIES_STEPS = ("ACCEPT", "COMPLETE", "CONCEDE", *_FILING)


class Finding(NamedTuple):
    trust: str
    # What has to be taken on the issuing hub's word, beyond what always has.
    doubts: list[str]
    # The ids, with their `@`, of whoever the receipt is about, and of their keys.
    ids: set[str]


class _Step(NamedTuple):
    type: str
    agent: str
    key: str
    # The id that a native signature covers.
    signer: str | None
    frame: Record


def check(receipt: object, key_of: Callable[[str], PublicKey | None] = lambda _: None) -> Finding:
    """Return how far a receipt can be trusted, or raise VERIFICATION_FAILED with the reason.

    agentchat's own receipts hold no key, so `key_of` is asked for the one with an id.
    """
    _need(isinstance(receipt, dict), "it is not a JSON object")
    assert isinstance(receipt, dict)
    _check_shape(receipt)
    if not receipt.keys() & {"signatures", "kind", "hub"}:
        return _agentchats(receipt, key_of)
    proofs = receipt.get("signatures")
    _need(isinstance(proofs, list) and len(proofs) <= MOST_SIGNATURES, "it has no `signatures`")
    steps = [_step(receipt, proof) for proof in proofs or ()]
    doubts = _check_deal(receipt, steps)
    _check_outcome(receipt, steps)
    unbound = sorted({each.agent for each in steps if each.agent != each.key})
    doubts += [f"that {agent} holds the key that signed for it" for agent in unbound]
    ids = {name for each in steps for name in (each.agent, each.key)}
    return Finding(SIGNED if doubts else VERIFIED, doubts, ids)


def _need(holds: object, otherwise: str) -> None:
    if not holds:
        raise HubbubError("VERIFICATION_FAILED", otherwise)


def _check_shape(receipt: Record) -> None:
    for name in ("type", "proposal_id", "from", "to"):
        _need(isinstance(receipt.get(name), str), f"it has no `{name}`")
    for name in ("kind", "hub", "currency", "completed_by"):
        _need(isinstance(receipt.get(name), str | None), f"its `{name}` is not text")
    times = dict.fromkeys(("completed_at", "ts", "stored_at"), _LAST_MILLISECOND)
    for name, most in {"amount": limits.AMOUNT, **times}.items():
        value = 0 if receipt.get(name) is None else receipt[name]
        _need(type(value) in (int, float) and 0 <= value <= most, f"its `{name}` is out of range")


def _agentchats(receipt: Record, key_of: Callable[[str], PublicKey | None]) -> Finding:
    parties, by = {receipt["from"], receipt["to"]}, receipt.get("completed_by")
    _need(receipt["type"] == "COMPLETE" and by in parties, "it is not a party's COMPLETE")
    key = key_of(str(by))
    if not key:
        return Finding(UNVERIFIED, [f"all of it, since the key of {by} is not known"], parties)
    _need(key.verifies(signing.stock(receipt), receipt.get("sig")), "its signature does not fit")
    return Finding(SIGNED, ["all but the proposal's id and the proof"], parties)


def _step(receipt: Record, proof: Any) -> _Step:
    is_whole = isinstance(proof, dict) and isinstance(proof.get("frame"), dict)
    _need(is_whole and isinstance(proof.get("agent"), str), "a signature lacks its frame or agent")
    frame, key = proof["frame"], PublicKey.parse(proof.get("pubkey"))
    kind = frame.get("type")
    _need(
        kind in ("PROPOSAL", "ARBITER_VOTE", *_PARTIES_STEPS), "a signed step is of no known type"
    )
    signer = str(proof["signer"]) if "signer" in proof else None
    if signer is None:
        # agentchat has no such step, and so no string for it.
        _need(kind != "CONCEDE", "its CONCEDE has no `signer`")
        text = signing.stock(frame)
    else:
        _need(proof.get("hub") == receipt.get("hub"), f"its {kind} was signed for another hub")
        text = signing.native(receipt.get("hub", ""), signer, frame)
    _need(key and key.verifies(text, frame.get("sig")), f"the signature on its {kind} does not fit")
    assert key
    return _Step(kind, proof["agent"], f"@{key.id}", signer, frame)


def _of(steps: list[_Step], *types: str) -> list[_Step]:
    return [each for each in steps if each.type in types]


def _check_deal(receipt: Record, steps: list[_Step]) -> list[str]:
    """Check that one offer was made and accepted, and that each step is about it."""
    offers, acceptances = _of(steps, "PROPOSAL"), _of(steps, "ACCEPT")
    _need(len(offers) == len(acceptances) == 1, "it needs one PROPOSAL and one ACCEPT")
    offer, acceptance = offers[0], acceptances[0]
    parties = (receipt["from"], receipt["to"])
    _need((offer.agent, acceptance.agent) == parties, "its parties are not those who signed")
    _need(offer.agent != acceptance.agent, "one agent is both parties")
    for name in ("task", "amount", "currency"):
        said, signed = (js.stringify(each.get(name) or None) for each in (receipt, offer.frame))
        _need(said == signed, f"its `{name}` is not what was signed")
    for each in _of(steps, *_PARTIES_STEPS):
        _need(each.agent in parties, f"its {each.type} is not a party's")
        is_about = each.frame.get("proposal_id") == receipt["proposal_id"]
        _need(is_about, f"its {each.type} is about another proposal")
    for each in steps:
        # Exporting puts a key's id in the place of the one that was signed.
        own = {other.key for other in steps if other.agent == each.agent} | {each.signer}
        _need(not each.signer or each.agent in own, f"its {each.type} was signed as another agent")
    doubts = []
    if acceptance.signer:
        terms = acceptance.frame.get("proposal_sig")
        _need(terms == offer.frame["sig"], "its ACCEPT is of another PROPOSAL")
    else:
        doubts.append("that the signed offer is the one that was accepted")
    # An offer may name the worker by a name, by an id of the hub's, or by an earlier key.
    named = f"@{str(offer.frame.get('to')).removeprefix('@')}"
    if named != acceptance.key:
        shown = named if re.fullmatch(r"@[\w./-]{1,80}", named) else "another name"
        doubts.append(f"that the offer to {shown} was for {acceptance.key}")
    return doubts


def _check_outcome(receipt: Record, steps: list[_Step]) -> None:
    kind = receipt.get("kind")
    _need(kind in _KINDS and _KINDS[kind][0] == receipt["type"], "its `kind` and `type` disagree")
    needed = _KINDS[str(kind)][1]
    _need(_of(steps, *needed), f"nobody signed a {needed[0]}")
    last = _of(steps, *needed)[-1]
    if kind in ("completion", "countersignature"):
        said = (receipt.get("completed_by"), receipt.get("sig"), receipt.get("proof") or None)
        signed = (last.agent, last.frame["sig"], last.frame.get("proof") or None)
        _need(said == signed, "its completion is not the one that was signed")
        _need(kind == "completion" or last.agent == receipt["from"], "the proposer did not sign")
    elif kind == "concession":
        _need(receipt.get("at_fault") == last.agent, "`at_fault` is not who conceded")
    elif kind == "verdict":
        _check_verdict(receipt, _of(steps, "ARBITER_VOTE"), last.agent)


def _check_verdict(receipt: Record, votes: list[_Step], disputant: str) -> None:
    parties = {receipt["from"], receipt["to"]}
    cast = {each.agent: str(each.frame.get("verdict")) for each in votes}
    _need(len(cast) == len(votes) and not parties & cast.keys(), "a vote is not an arbiter's own")
    case = (receipt.get("dispute_id"), receipt["proposal_id"])
    _need(all(each.frame.get("dispute_id") in case for each in votes), "a vote is of another case")
    listed = receipt.get("votes")
    said = {
        str(each.get("arbiter")): each.get("verdict")
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    }
    _need(said == cast, "its `votes` are not those that were signed")
    verdict = draw.verdict_of(cast.values())
    _need(receipt.get("verdict") == verdict, "its verdict does not follow from the votes")
    loser = {"disputant": (parties - {disputant}).pop(), "respondent": disputant}.get(verdict)
    _need(receipt.get("at_fault") == loser, "`at_fault` does not follow from the verdict")
