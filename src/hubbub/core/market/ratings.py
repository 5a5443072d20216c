"""Each agent's rating, what it can stake, and the leaderboard."""

from hubbub.core import directory
from hubbub.core.market import elo
from hubbub.core.market.elo import Standing
from hubbub.core.sessions import Session
from hubbub.core.state import Agent, State
from hubbub.protocol.codec import Frame
from hubbub.protocol.market_frames import GetRating, Leaderboard

HISTORY_POINTS = 100


def of(state: State, who: Agent) -> Standing:
    query = "SELECT rating, transactions FROM ratings WHERE subject = ?"
    return Standing(*state.db.execute(query, (who.address[1:],)).fetchone() or ())


def put(state: State, subject: str, standing: Standing) -> None:
    state.change("REPLACE INTO ratings VALUES (?, ?, ?, ?)", subject, *standing, state.now)
    state.change(
        "UPDATE skills SET rating = ? WHERE agent = (SELECT number FROM agents WHERE id = ?)",
        *(standing.rating, subject),
    )


def adjust(state: State, who: Agent, change: int, transactions: int = 1) -> Frame:
    """Change a rating, and return the entry for `rating_changes`. The floor spares no `change`."""
    old = of(state, who)
    new = Standing(max(elo.FLOOR, old.rating + change), max(0, old.transactions + transactions))
    put(state, who.address[1:], new)
    return {
        "oldRating": old.rating,
        "newRating": new.rating,
        "change": change,
        "transactions": new.transactions,
    }


def staked(state: State, agent: int) -> int:
    query = "SELECT total({0}_stake) FROM proposals WHERE {0} = ? AND held"
    return sum(int(state.value(query.format(role), agent)) for role in ("proposer", "worker"))


def available(state: State, who: Agent) -> int:
    return max(0, of(state, who).rating - staked(state, who.number) - elo.FLOOR)


def are_independent(state: State, one: Agent, other: Agent) -> bool:
    """Tell whether two agents' work counts for a rating, and one may judge the other."""
    person = directory.person_behind(one)
    if not person or person != directory.person_behind(other):
        return True
    setting = state.rules.same_owner_rated
    return not state.value("SELECT shared FROM hub") if setting == "auto" else setting == "on"


def note_shared(state: State) -> None:
    state.change("UPDATE hub SET shared = 1 WHERE NOT shared")


def get_rating(state: State, session: Session, request: GetRating) -> Frame:
    who = directory.agent(state, session.agent)
    who = directory.resolve(state, request.name, who) if request.name else who
    history = state.db.execute(
        "SELECT at, rating FROM receipt_subjects WHERE agent = ? AND rating IS NOT NULL"
        " ORDER BY receipt DESC LIMIT ?",
        (who.number, HISTORY_POINTS),
    ).fetchall()
    return {
        "type": "RATING",
        "agent_id": who.address,
        "name": who.name,
        **of(state, who)._asdict(),
        "staked": staked(state, who.number),
        "available": available(state, who),
        "history": history[::-1],
    }


def leaderboard(state: State, _: Session, request: Leaderboard) -> Frame:
    rows = state.db.execute(
        "SELECT '@' || subject, (SELECT name FROM agents WHERE id = subject), rating, transactions,"
        " updated_at FROM ratings ORDER BY rating DESC, subject LIMIT ? OFFSET ?",
        (request.limit, request.offset),
    )
    fields = ("agent_id", "name", "rating", "transactions", "updated_at")
    return {"type": "LEADERBOARD", "list": [dict(zip(fields, row, strict=True)) for row in rows]}
