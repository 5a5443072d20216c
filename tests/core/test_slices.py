"""Work that would hold up all mail is capped, shared or sliced. Cost is in SQLite's steps."""

import difflib
import random

import pytest

from hubbub.core import directory
from hubbub.core.commands import Consumed
from hubbub.core.mail import mailbox, recall
from hubbub.protocol import frames


def steps(core, action):
    counted = []
    core.state.db.set_progress_handler(lambda: counted.append(1), 10)
    action()
    core.state.db.set_progress_handler(None, 0)
    return len(counted)


def post(sender, to, count, text="hi"):
    acks = sender.core.batch(*[(sender.session, frames.Send(text, to))] * count)
    return [ack["msg_id"] for ack in acks]


def join(channel, *members):
    for each in members:
        each.call(frames.Join(channel))


def states(sender, ids):
    return [sender.call(frames.Show(each))["state"] for each in ids]


def test_who_reads_a_channel_once_however_many_are_behind_in_it(core, party, alice, monkeypatch):
    monkeypatch.setattr(mailbox, "MOST_COUNTED_POSTS", 1000)
    crowd = [party(f"agent-{serial}") for serial in range(40)]
    join("#general", alice, *crowd)
    post(alice, "#general", 1050)
    one = steps(core, lambda: crowd[0].call(frames.Finger()))
    assert steps(core, lambda: alice.call(frames.Who(all=True))) < 6 * one
    assert alice.sees(crowd[-1])["unread"] == 1000


def test_a_full_channel_leaves_the_posts_of_others_counted(party, alice, monkeypatch):
    monkeypatch.setattr(mailbox, "MOST_COUNTED_POSTS", 10)
    crowd = [party(f"agent-{serial}") for serial in range(4)]
    for channel, count in (("#general", 15), ("#help", 6), ("#love", 6)):
        join(channel, alice, *crowd)
        post(alice, channel, count)
    assert crowd[0].call(frames.Inbox(limit=1))["unread"] == 22
    assert [alice.sees(each)["unread"] for each in crowd] == [22] * 4


@pytest.mark.parametrize("seed", range(5))
def test_who_and_inbox_agree_with_a_plain_count_of_what_is_unread(party, seed, monkeypatch):
    monkeypatch.setattr(mailbox, "MOST_COUNTED_POSTS", 12)
    monkeypatch.setattr(mailbox, "MOST_COUNTED_IN_ALL", 12)
    chance, channels = random.Random(seed), ["#general", "#help", "#love"]
    crowd = [party(f"agent-{serial}") for serial in range(5)]
    unread = {each: {} for each in crowd}
    for channel in channels:
        join(channel, *crowd)
    for _ in range(60):
        one, channel = chance.choice(crowd), chance.choice(channels)
        ids = post(one, channel, chance.choice([1, 1, 2, 15]))
        if chance.random() < 0.3:
            one.call(frames.Delete(ids.pop(0)))
        for other in set(crowd) - {one}:
            unread[other] |= dict.fromkeys(ids)
        reader, limit = chance.choice(crowd), chance.randint(1, 30)
        page = reader.call(frames.Inbox(limit=limit))
        assert [each.msg_id for each in page["messages"]] == list(unread[reader])[:limit]
        assert page["unread"] == min(len(unread[reader]), 12)
        reader.call(frames.Read([each.msg_id for each in page["messages"]]))
        unread[reader] = dict.fromkeys(list(unread[reader])[limit:])
        listed = reader.call(frames.Who(all=True))["list"]
        assert [each["unread"] for each in listed[:5]] == [min(len(unread[n]), 12) for n in crowd]


@pytest.mark.parametrize("request_", [frames.Inbox(limit=100), frames.Turn("look")])
def test_a_look_at_the_mail_costs_little_more_for_each_full_channel(
    core, party, request_, monkeypatch
):
    monkeypatch.setattr(mailbox, "MOST_COUNTED_IN_ALL", 200)
    ann, bob = party("ann"), party("bob")

    def cost(serials):
        for name in map("#room-{}".format, serials):
            bob.call(frames.CreateChannel(name))
            join(name, ann)
            post(bob, name, 200)
        ann.call(request_)
        return steps(core, lambda: ann.call(request_))

    one = cost([0])
    assert cost(range(1, 20)) < 1.5 * one


def test_an_agent_s_own_posts_are_passed_over_once(core, party):
    bot = party("builder")
    join("#general", bot)

    def cost(count):
        post(bot, "#general", count)
        bot.call(frames.Inbox())
        return steps(core, lambda: bot.call(frames.Inbox()))

    few = cost(10)
    assert cost(2000) <= few + 5


def test_a_term_that_another_implies_costs_nothing_and_changes_no_result(core, party):
    ann = party("ann")
    ids = [ann.send(ann, text)["msg_id"] for text in ("new", "news", "night news", "old")]

    def found(query):
        return sorted(each.msg_id for each in ann.call(frames.Search(query))["messages"])

    assert core.state.index.terms("n* " * 300) == ['"n"*']
    assert core.state.index.terms("n* ne* ni* news news*") == ['"news"', '"ni"*']
    assert found("n* " * 300) == ids[:3]
    assert found("n* ne* ni*") == ids[2:3]
    assert found("new new*") == ids[:1]
    assert found("new news*") == []


def test_a_full_mailbox_goes_back_in_slices_and_all_of_it(core, party, alice, monkeypatch):
    monkeypatch.setattr(recall, "SLICE_MESSAGES", 4)
    ann, _ = party("ann"), party("bob")
    ids = [ann.send("bob", urgent=serial % 3 == 0)["msg_id"] for serial in range(10)]
    assert alice.call(frames.Retire("bob"))["returned"] == 10
    for count in (4, 8, 10, 10):
        notices = ann.call(frames.Inbox())["messages"]
        assert [each.in_reply_to for each in notices] == ids[:count]
        core.wait(1)
    assert all("bob has been retired" in each.content for each in notices)
    assert set(states(ann, ids)) == {"withdrawn"}


def test_long_messages_go_back_fewer_at_a_time(core, party, alice):
    ann, _ = party("ann"), party("bob")
    post(ann, "bob", 2, "x" * recall.SLICE_BYTES)
    alice.call(frames.Retire("bob"))
    assert len(ann.read()) == 1
    core.wait(1)
    assert len(ann.read()) == 1


@pytest.mark.parametrize("reached", ["read", "delivered"])
def test_posts_that_a_reader_skips_change_state_in_slices(core, party, reached, monkeypatch):
    monkeypatch.setattr(mailbox, "SLICE_POSTS", 3)
    ann, bob = party("ann"), party("bob")
    join("#general", ann, bob)
    ids = post(ann, "#general", 10)
    own = bob.send("#general")["msg_id"]
    # The sender is further on than the reader, and that must not count as reading.
    ann.call(frames.Read([own]))
    for _ in range(3):
        core.wait(1)
    bob.call(frames.Read([ids[8]]) if reached == "read" else Consumed({"#general": ids[8]}))
    assert bob.sees(bob)["unread"] == 1
    assert states(ann, ids) == [reached] * 3 + ["queued"] * 5 + [reached, "queued"]
    core.wait(1)
    assert states(ann, ids)[5:7] == [reached, "queued"]
    for _ in range(3):
        core.wait(1)
    assert states(ann, ids) == [reached] * 9 + ["queued"]
    assert not core.state.value("SELECT count(*) FROM deadlines")


def test_a_misspelt_name_is_closely_compared_with_only_a_few_of_many(monkeypatch):
    compared, ratio = [], difflib.SequenceMatcher.ratio
    monkeypatch.setattr(
        difflib.SequenceMatcher, "ratio", lambda self: compared.append(self.a) or ratio(self)
    )
    known = [f"#release-train-{serial}" for serial in range(5000)]
    assert directory.nearest("#release-trian-4321", known)[0] == "#release-train-4321"
    assert len(set(compared)) <= 100
