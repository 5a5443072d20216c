"""Claims on files. They advise: nothing here stops anyone from writing one."""

from typing import NamedTuple

from hubbub.core import deadlines, directory
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.core.team import globs
from hubbub.protocol import limits
from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Claim, Claims, Release

_NAMED_IN_A_REFUSAL = 3


class Held(NamedTuple):
    path: str
    agent: int
    reason: str
    claimed_at: int
    expires_at: int


def claim(state: State, session: Session, request: Claim) -> Frame:
    project, me = _project(session), session.agent
    paths = globs.patterns(request.paths)
    held = _live(state, "project", project)
    if clashes := _overlapping([each for each in held if each.agent != me], paths):
        raise _conflict(state, clashes)
    mine = {each.path: each for each in held if each.agent == me}
    if len(held) + len(set(paths) - set(mine)) > limits.CLAIMS:
        raise HubbubError(
            "LIMIT_REACHED",
            f"A project holds {limits.CLAIMS:,} claims. Release some, or use a glob.",
        )
    state.change("DELETE FROM claims WHERE project = ? AND expires_at <= ?", project, state.now)
    until = deadlines.after(state, request.ttl)
    earlier = (mine.get(path) or Held(path, me, "", state.now, 0) for path in paths)
    made = [
        each._replace(reason=request.reason or each.reason, expires_at=until) for each in earlier
    ]
    for each in made:
        state.change("REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?)", project, *each)
    return _reply(state, made)


def release(state: State, session: Session, request: Release) -> Frame:
    project, me = request.project or _project(session), directory.agent(state, session.agent)
    if request.project and me.kind != "person":
        raise HubbubError("NOT_ALLOWED", "Only a person can name a `project`. Leave it out.")
    found = _live(state, "project", project)
    if request.holder:
        holder = directory.resolve(state, request.holder, me)
        found = [each for each in found if each.agent == holder.number]
    elif not request.paths:
        found = [each for each in found if each.agent == me.number]
    if request.paths:
        found = _overlapping(found, globs.patterns(request.paths))
    holders = (directory.agent(state, each.agent) for each in found)
    freed = [
        each
        for each, who in zip(found, holders, strict=True)
        if me.number in (who.number, who.owner)
    ]
    if found and not freed:
        name = directory.agent(state, found[0].agent).name
        raise HubbubError(
            "NOT_ALLOWED", f"That claim is {name}'s. Ask it, or its owner, to release it."
        )
    for each in freed:
        state.change("DELETE FROM claims WHERE project = ? AND path = ?", project, each.path)
    return _reply(state, freed)


def listing(state: State, session: Session, request: Claims) -> Frame:
    found = _live(state, "project", _project(session))
    if request.paths:
        others = [each for each in found if each.agent != session.agent]
        found = _overlapping(others, globs.patterns(request.paths))
    return _reply(state, found)


def of(state: State, agent: int) -> list[Frame]:
    return [_describe(state, each) for each in _live(state, "agent", agent)]


def with_projects(state: State, agent: int, most: int) -> list[Frame]:
    rows = state.db.execute(
        f"SELECT project, {', '.join(Held._fields)} FROM claims WHERE agent = ? AND expires_at > ?"
        " ORDER BY project, path LIMIT ?",
        (agent, state.now, most),
    ).fetchall()
    return [_describe(state, Held(*held)) | {"project": project} for project, *held in rows]


def _project(session: Session) -> str:
    if not session.project:
        raise HubbubError("INVALID_MSG", "Claims belong to a project, and this session is in none.")
    return session.project.id


def _live(state: State, column: str, value: object) -> list[Held]:
    """A claim lapses by this condition alone, so it needs no deadline."""
    rows = state.db.execute(
        f"SELECT path, agent, reason, claimed_at, expires_at FROM claims"
        f" WHERE {column} = ? AND expires_at > ?"
        " ORDER BY path",
        (value, state.now),
    )
    return [Held(*row) for row in rows]


def _overlapping(held: list[Held], paths: list[str]) -> list[Held]:
    found = globs.Matcher().overlapping((each.path for each in held), paths)
    return [each for each in held if each.path in found]


def _conflict(state: State, clashes: list[Held]) -> HubbubError:
    held = "; ".join(
        f"{directory.agent(state, each.agent).name} holds {each.path!r} "
        f"until {_clock(each.expires_at)} "
        f"(another {_span(each.expires_at - state.now)})"
        for each in clashes[:_NAMED_IN_A_REFUSAL]
    )
    return HubbubError(
        "CLAIM_CONFLICT",
        f"Nothing was claimed: {held}. Ask the holder, wait, or work on other files.",
        {"claims": [_describe(state, each) for each in clashes]},
    )


def _clock(ms: int) -> str:
    return "{:02}:{:02} UTC".format(*divmod(ms // 60_000 % (24 * 60), 60))


def _span(ms: int) -> str:
    seconds = -(-ms // 1000)
    return f"{seconds} s" if seconds < 120 else f"{round(seconds / 60)} min"


def _describe(state: State, held: Held) -> Frame:
    holder = directory.agent(state, held.agent)
    return {
        "path": held.path,
        "holder": holder.name,
        "holder_id": holder.address,
        "reason": held.reason or None,
        "claimed_at": held.claimed_at,
        "expires_at": held.expires_at,
    }


def _reply(state: State, held: list[Held]) -> Frame:
    return {"type": "CLAIMS", "claims": [_describe(state, each) for each in held]}
