import random
from contextlib import closing

import pytest

from hubbub.core import deadlines, retention
from hubbub.core.commands import Configure, Consumed, IndexMail, Rules
from hubbub.protocol import frames
from hubbub.protocol.supervision_frames import RunBegin, RunEnd, Supervise
from tests.core.driver import Core
from tests.core.parties import Party

DAY = 86_400


@pytest.fixture
def ann(party):
    return party("ann")


@pytest.fixture
def ben(party):
    return party("ben")


def settle(core, seconds=5):
    """Let time pass as a hub does, waking only at deadlines. Return how often it woke."""
    end, wakes = core.now + seconds * 1000, 0
    while (at := deadlines.earliest(core.state)) <= end:
        core.now, wakes = max(core.now, at), wakes + 1
        core.wait(0)
    core.now = end
    assert core.state.value("SELECT bytes FROM retention") == core.state.value(
        "SELECT (SELECT total(length(body)) FROM messages, retention WHERE number <= counted)"
        " + (SELECT total(length(data)) FROM blobs)"
    )
    return wakes


def retain(core, days=0, size=0):
    core.call(0, Configure(Rules(retention_days=days, retention_bytes=size)))
    return settle(core)


def kept(party, **fields):
    return [each.content for each in party.call(frames.History(**fields))["messages"]]


def traffic(core, sender, reader, texts):
    core.batch(*((sender.session, frames.Send(each, reader.name)) for each in texts))
    while reader.read():
        pass


def test_nothing_is_dropped_or_scheduled_unless_a_limit_is_set(core, ann, ben):
    traffic(core, ann, ben, ["old"])
    assert settle(core, 1000 * DAY) == 0
    retain(core, days=2000)
    retain(core)
    assert settle(core, 2000 * DAY) == 0
    assert kept(ann) == ["old"]


def test_old_mail_leaves_history_search_and_attachments(core, ann, ben, party):
    retain(core, days=1)
    old = ann.send(ben, "needle old", attachments=(frames.Upload("a", b"file"),))["msg_id"]
    settle(core, DAY // 2)
    ann.send(ben, "needle new")
    ben.read()
    core.call(0, IndexMail())
    settle(core, DAY // 2 - 10)
    assert len(kept(ben)) == 2
    settle(core, 20)
    assert kept(ann) == kept(ben) == ["needle new"]
    assert len(core.state.column("SELECT rowid FROM search('needle')")) == 1
    assert core.dump()["blobs"] == []
    for request in (frames.Show(old), frames.GetAttachment(old, 0)):
        assert "retention" in ann.refused(request).message
        assert ben.refused(request).details == {"id": old, "dropped": True}
    assert party("stranger").refused(frames.Show(old)).details == {"id": old}


def test_ids_threads_and_retry_keys_outlast_the_mail(core, ann, ben):
    for each in (ann, ben):
        each.call(frames.Join("#general"))
    root = ann.send(ben, "root", key="k")["msg_id"]
    post = ann.send("#general", "@ben post", key="p")["msg_id"]
    ben.read()
    ben.send(ann, "unread reply", in_reply_to=root)
    last = ann.send(ben, "last")["msg_id"]
    ben.read()
    retain(core, size=1)
    assert kept(ann, thread=root) == kept(ben) == ["unread reply"]
    assert ben.refused(frames.Show(post)).details["dropped"]
    assert core.dump()["mentions"] == []
    for to, text, key, first in ((ben, "root", "k", root), ("#general", "@ben post", "p", post)):
        again = ann.send(to, text, key=key)
        assert (again["msg_id"], again["duplicate"]) == (first, True)
    assert ann.send(ben)["msg_id"] not in (root, post, last)


def test_unread_mail_stays_without_waking_the_hub_and_goes_once_read(core, ann, ben, party):
    cat = party("cat")
    for each in (ann, ben, cat):
        each.call(frames.Join("#general"))
    ann.send(ben, "direct"), ann.send("#general", "post")
    cat.read()
    retain(core, days=1, size=1)
    assert settle(core, 100 * DAY) == 0
    assert ben.read() == ["direct", "post"]
    settle(core)
    assert kept(ann) == core.dump()["spared"] == []


def test_a_question_stays_until_its_answer_is_read(core, ann, ben):
    question = ann.send(ben, "why?", question=True)["msg_id"]
    ben.read()
    retain(core, size=1)
    ben.send(ann, "because", in_reply_to=question)
    settle(core)
    assert ann.call(frames.Answer(question))["message"].content == "because"
    ann.read()
    settle(core)
    assert kept(ann) == []


def test_what_a_supervised_run_has_read_is_there_after_its_crash(core, ann, model):
    boss = model(None, label="rev", supervised=True)
    boss.call(Supervise("running"))
    ann.send(boss, "work")
    boss.call(RunBegin())
    boss.read()
    retain(core, size=1)
    boss.call(RunEnd(crashed=True))
    assert boss.read() == ["work"]


def test_a_wall_stays_for_newcomers(core, ann, party):
    ann.call(frames.Send("freeze", wall="project"))
    retain(core, size=1)
    assert party("late").read() == ["freeze"]


def test_mail_between_stock_guests_stays_until_it_is_written(core):
    one, two = next(core.sessions), next(core.sessions)
    core.call(one, frames.Identify("one"))
    address = core.call(two, frames.Identify("two"))["agent_id"]
    core.call(one, frames.Send("hi", address))
    sent = core.effects[-1].messages[0].msg_id
    retain(core, size=1)
    assert core.state.column("SELECT body FROM messages") == [b"hi"]
    core.call(two, Consumed({address: sent}))
    settle(core)
    assert core.state.column("SELECT body FROM messages") == [None]


def test_size_drops_the_oldest_and_no_more_than_it_must(core, ann, ben):
    shared = (frames.Upload("a", bytes(100)),)
    sent = [ann.send(ben, each * 10, attachments=shared)["msg_id"] for each in "abcde"]
    ben.read()
    retain(core, size=150)
    assert len(kept(ben)) == 5
    ann.call(frames.Delete(sent[3])), ben.call(frames.Delete(sent[3]))
    retain(core, size=125)
    assert kept(ben) == ["c" * 10, "e" * 10]
    assert ben.call(frames.GetAttachment(sent[2], 0))["data"] == bytes(100)


@pytest.mark.parametrize(("count", "size", "first"), [(2100, 1, 200), (5, 600_000, 2)])
def test_it_works_in_slices(core, ann, ben, count, size, first):
    traffic(core, ann, ben, ["x" * size] * count)
    core.call(0, Configure(Rules(retention_bytes=1)))
    core.wait(1)
    assert core.state.value("SELECT dropped FROM retention") == first
    settle(core)
    assert sum(map(len, kept(ann))) <= 1


def test_mail_read_behind_a_round_under_way_is_not_missed(core, ann, ben, party, monkeypatch):
    monkeypatch.setattr(retention, "SLICE_MESSAGES", 1)
    away = party("away")
    ann.send(ben, "first")
    for _ in range(30):
        ann.send(away, "waits")
    retain(core, size=1)
    ann.send(away, "waits")
    settle(core, 2)
    assert core.state.value("SELECT rechecked FROM retention")
    ben.read()
    settle(core, 20)
    assert kept(ann, limit=100) == ["waits"] * 31


def test_the_work_does_not_grow_with_what_was_dropped(core, ann, ben):
    def steps_after(count):
        core.batch(*[(ann.session, frames.Send("post", "#general"))] * count)
        settle(core)
        steps = []
        core.state.db.set_progress_handler(lambda: steps.append(1), 10)
        ann.send("#general", "post")
        core.wait(1)
        assert kept(ann, peer="#general") == []
        core.state.db.set_progress_handler(None, 0)
        return len(steps)

    ann.call(frames.Join("#general"))
    retain(core, size=1)
    assert steps_after(10) * 1.5 > steps_after(1000)


def test_the_space_of_small_messages_is_reused(core, ann, ben):
    words = random.Random(1)
    retain(core, size=1)
    pages = [core.state.value("PRAGMA page_count")]
    for _ in range(5):
        texts = [" ".join(f"w{words.randrange(5000)}" for _ in range(150)) for _ in range(400)]
        traffic(core, ann, ben, texts)
        core.call(0, IndexMail())
        pages.append(core.state.value("PRAGMA page_count"))
        settle(core)
    assert pages[5] - pages[1] < pages[1] - pages[0]


def test_replicas_agree_however_far_their_search_index_has_got(tmp_path):
    def replica(name, indexes):
        with closing(Core(tmp_path / name)) as core:
            ann, ben = Party(core, "ann", "script"), Party(core, "ben", "script")
            traffic(core, ann, ben, [f"text {each}" for each in range(20)])
            if indexes:
                core.call(0, IndexMail())
            retain(core, size=70)
            assert len(ann.call(frames.Search("text"))["messages"]) == 10
            return core.dump()

    assert replica("one", True) == replica("other", False)
