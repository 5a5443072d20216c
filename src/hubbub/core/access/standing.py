"""Whether an agent that is away could still come back."""

from hubbub.core import directory
from hubbub.core.state import Agent, State
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import step

UNLISTED = "is not on this hub's allowlist"
_FACTS = """
    SELECT EXISTS (SELECT 1 FROM bans WHERE subject IN (:id, :root)),
        EXISTS (SELECT 1 FROM keys WHERE id = :root)
"""


def removal(state: State, who: Agent) -> str | None:
    """Return what keeps an agent from logging in over the network, as the rest of a sentence."""
    if who.number in state.sessions.by_agent:
        return None
    root = _root(state, who)
    ids = {"id": who.address[1:], "root": root.address[1:]}
    is_banned, came_by_key = state.db.execute(_FACTS, ids).fetchone()
    if is_banned:
        return "is banned from this hub"
    if not came_by_key:
        return None
    listed = state.column(
        "SELECT approvals.key IS NOT NULL FROM keys LEFT JOIN approvals ON key = id"
        " WHERE agent IN (?, ?) AND status = 'current'",
        *(who.number, root.number),
    )
    if not listed:
        return "has no key that is still valid"
    return None if state.rules.allowlist == "off" or any(listed) else UNLISTED


def is_shut_out(state: State, who: Agent, cause: str | None) -> bool:
    """A native script with a key of its own may use the local socket, which has no allowlist."""
    root = _root(state, who)
    may_be_local = root.kind == "script" and not root.stock_only
    return cause is not None and not (cause == UNLISTED and may_be_local)


def check_reachable(state: State, who: Agent) -> str | None:
    """Refuse mail that could not be read. Return a note for the sender if it only might not be."""
    if not (cause := removal(state, who)):
        return None
    if not is_shut_out(state, who, cause):
        return f"{who.name} {cause}, so it can read this only on the hub's own machine."
    raise HubbubError(
        "RECIPIENT_NOT_FOUND",
        f"{who.name} {cause}, so nothing was sent. The hub's admin can let it in again. "
        + step("list_agents")
        + " lists others.",
        {"name": who.name, "suggestions": []},
    )


def _root(state: State, who: Agent) -> Agent:
    return directory.agent(state, who.owner) if who.owner else who
