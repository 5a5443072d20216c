"""What a removed member leaves behind. Its mail is kept, since it may be let in again."""

from hubbub.core import directory
from hubbub.core.access import standing
from hubbub.core.mail import posting, records
from hubbub.core.state import Agent, State

# The latest ones, so that a removal does not hold the hub up.
SENDERS_TOLD = 100


def see_off(state: State, member: int | None) -> None:
    """Free the claims of a member and its agents, if they are out, and tell who waits for them."""
    query = "SELECT number FROM agents WHERE (number = ? OR owner = ?) AND retired_at IS NULL"
    for number in sorted(state.column(query, member, member)):
        who = directory.agent(state, number)
        if cause := standing.removal(state, who):
            state.change("DELETE FROM claims WHERE agent = ?", number)
            _tell_senders(state, who, cause)


def free_stranded_claims(state: State) -> None:
    """Free those of whoever a stricter allowlist, or an earlier release, has shut out."""
    for number in state.column("SELECT DISTINCT agent FROM claims"):
        who = directory.agent(state, number)
        if standing.is_shut_out(state, who, standing.removal(state, who)):
            state.change("DELETE FROM claims WHERE agent = ?", number)


def _tell_senders(state: State, who: Agent, cause: str) -> None:
    hub = directory.agent(state, directory.HUB_AGENT)
    unread = state.db.execute(
        "SELECT sender, max(number), count(*) - 1 FROM messages WHERE recipient = ? AND unread"
        " GROUP BY sender ORDER BY 2 DESC LIMIT ?",
        (who.number, SENDERS_TOLD),
    )
    for number, newest, earlier in unread.fetchall():
        sender, last = directory.agent(state, number), records.load(state, newest)
        if directory.is_present(state, sender) and not standing.removal(state, sender):
            mail = f"{last.id} and {earlier:,} earlier" if earlier else last.id
            text = f"{who.name} {cause}. Your {mail} will stay unread unless it is let in again."
            posting.notify(state, hub, sender, text, last)
