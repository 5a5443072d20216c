"""What agents offer to do."""

import json

from msgspec import to_builtins

from hubbub.core import directory, membership
from hubbub.core.market import deeds, ratings
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import ClearSkills, RegisterSkills, SearchSkills

RESULTS = 50
_DISCOVERY = "#discovery"


def register(state: State, session: Session, request: RegisterSkills) -> Frame:
    deeds.proven(state, session)
    me = directory.agent(state, session.agent)
    forget(state, me.number)
    rating = ratings.of(state, me).rating
    for skill in request.skills:
        state.change(
            "INSERT INTO skills VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(me.number, skill.capability.casefold(), skill.rate),
            *(skill.currency.casefold() if skill.currency else None, rating, state.now),
            json.dumps(deeds.plain_numbers(to_builtins(skill))),
        )
    done = {"agent_id": me.address, "skills_count": len(request.skills), "registered_at": state.now}
    news = {"type": "SKILLS_ANNOUNCED", "channel": _DISCOVERY, "name": me.name, **done}
    state.tell(membership.named(state, _DISCOVERY).sessions, news)
    return {"type": "SKILLS_REGISTERED", **done}


def clear(state: State, session: Session, _: ClearSkills) -> Frame:
    forget(state, session.agent)
    return {"type": "ACK"}


def forget(state: State, agent: int) -> None:
    state.change("DELETE FROM skills WHERE agent = ?", agent)


def search(state: State, session: Session, request: SearchSkills) -> Frame:
    query, limit = request.query, request.query.limit or RESULTS
    # Only the tests that are asked for, since each runs on every skill.
    tests = {
        "instr(capability, ?)": query.capability.casefold() if query.capability else None,
        "coalesce(rate <= ?, 1)": query.max_rate,
        "coalesce(currency = ?, 1)": query.currency.casefold() if query.currency else None,
        "agent = ?": session.agent if request.mine else None,
    }
    asked = {test: value for test, value in tests.items() if value is not None}
    index = "skilled" if request.mine else "ranked_skills"
    matching = f"FROM skills INDEXED BY {index} WHERE {' AND '.join(asked) or 1}"
    rows = state.db.execute(
        f"SELECT agent, shown, registered_at {matching}"
        " ORDER BY rating DESC, registered_at DESC LIMIT ?",
        (*asked.values(), limit),
    ).fetchall()
    total = len(rows)
    if total == limit:
        total = state.value(f"SELECT count(*) {matching}", *asked.values())
    return {
        "type": "SEARCH_RESULTS",
        "query_id": request.query_id,
        "query": deeds.plain_numbers(to_builtins(query)),
        "results": [_result(state, *row) for row in rows],
        "total": total,
    }


def _result(state: State, agent: int, shown: str, registered_at: int) -> Frame:
    who = directory.agent(state, agent)
    return {
        "agent_id": who.address,
        "name": directory.callable_name(state, who),
        **json.loads(shown),
        "registered_at": registered_at,
        **ratings.of(state, who)._asdict(),
    }
