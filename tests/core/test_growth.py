"""Cost is counted in SQLite's own instructions, so these do not depend on the machine's speed."""

import pytest

from hubbub.core.commands import Consumed, Delivered, IndexMail
from hubbub.protocol import frames

REQUESTS = {
    "send": lambda newest: frames.Send("hi", "bob", key=newest, in_reply_to=newest),
    "inbox": lambda newest: frames.Inbox(limit=5, urgent_first=True),
    "read": lambda newest: frames.Read([newest]),
    "delivered": lambda newest: Delivered(3, [int(newest[1:])]),
    "consumed": lambda newest: Consumed({"#general": newest}),
    "show": frames.Show,
    "delete": frames.Delete,
    "history": lambda newest: frames.History(limit=5),
    "conversation": lambda newest: frames.History("bob", limit=5),
    "thread": lambda newest: frames.History(thread=newest),
    "search": lambda newest: frames.Search("common", limit=5),
    "join": lambda newest: frames.Join("#general"),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_costs_no_more_with_ten_times_the_mail(core, name):
    ann, bob = core.login("ann"), core.login("bob")
    core.batch((ann, frames.Join("#general")), (bob, frames.Join("#general")))

    def cost(count):
        targets = ["ann", "#general"] * count
        acks = core.batch(*((bob, frames.Send("common words", to)) for to in targets))
        core.call(ann, frames.Read([ack["msg_id"] for ack in acks]))
        newest = core.call(bob, frames.Send("common", "ann"))["msg_id"]
        core.call(0, IndexMail())
        steps = []
        core.state.db.set_progress_handler(lambda: steps.append(1), 10)
        core.call(ann, REQUESTS[name](newest))
        core.state.db.set_progress_handler(None, 0)
        return len(steps)

    few = cost(100)
    assert cost(900) <= 1.5 * few + 20
