"""Unread counts for many agents at once. A channel is read once, however many are behind in it."""

from bisect import bisect_right
from collections import Counter, defaultdict

from hubbub.core import membership
from hubbub.core.mail import mailbox, records
from hubbub.core.state import State

POSTS_A_CHANNEL = 1000
POSTS_IN_ALL = 20_000


class Posts:
    """The newest posts of a channel."""

    def __init__(self, state: State, channel: int, most: int) -> None:
        rows = state.db.execute(
            f"SELECT number, sender, {records.STANDING} FROM messages WHERE channel = ?"
            " ORDER BY number DESC LIMIT ?",
            (channel, most + 1),
        ).fetchall()
        self.rows_read = len(rows)
        # The newest post that was left out.
        self.cut: int = rows.pop()[0] if len(rows) > most else 0
        self._all: list[int] = []
        self._by_sender: defaultdict[int, list[int]] = defaultdict(list)
        for number, sender, is_standing in reversed(rows):
            if is_standing:
                self._all.append(number)
                self._by_sender[sender].append(number)

    def unread(self, agent: int, position: int) -> int:
        return _past(self._all, position) - _past(self._by_sender[agent], position)


class Backlogs:
    def __init__(self, state: State) -> None:
        self._state = state
        self._posts: dict[int, Posts] = {}
        self._budget = POSTS_IN_ALL

    def of(self, agent: int) -> tuple[int, bool]:
        """Return an agent's unread mail, and whether older posts were left uncounted."""
        count, is_more = mailbox.size(self._state, agent), False
        for channel, position in membership.positions(self._state, agent).items():
            posts = self._posts.get(channel) or self._read(channel)
            count += posts.unread(agent, position)
            is_more = is_more or position < posts.cut
        return count, is_more

    def in_channel(self, agent: int, channel: int, position: int) -> int:
        return self._read(channel).unread(agent, position)

    def _read(self, channel: int) -> Posts:
        # Past the budget, a few are still enough to show that something is unread.
        most = max(min(POSTS_A_CHANNEL, self._budget), 10)
        posts = self._posts[channel] = Posts(self._state, channel, most)
        self._budget -= posts.rows_read
        return posts


class ExactCounts:
    """Gives what `mailbox.unread` does. A channel that proves dear to count is read just once."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._posts: dict[int, Posts] = {}
        self._counted: Counter[int] = Counter()

    def of(self, agent: int) -> int:
        places = membership.positions(self._state, agent).items()
        posts = sum(self._in_channel(agent, *place) for place in places)
        return mailbox.size(self._state, agent) + min(posts, mailbox.MOST_COUNTED_IN_ALL)

    def _in_channel(self, agent: int, channel: int, position: int) -> int:
        most = mailbox.MOST_COUNTED_POSTS
        if self._counted[channel] > most and channel not in self._posts:
            self._posts[channel] = Posts(self._state, channel, 2 * most)
        if posts := self._posts.get(channel):
            count = posts.unread(agent, position)
            if position >= posts.cut or count >= most:
                return min(count, most)
        count = mailbox.unread_posts(self._state, agent, channel, position, most)
        self._counted[channel] += count
        return count


def _past(numbers: list[int], position: int) -> int:
    return len(numbers) - bisect_right(numbers, position)
