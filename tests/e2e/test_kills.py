"""Sent means stored."""

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from tests.e2e import sender
from tests.support.hubs import has_ended
from tests.support.waiting import eventually

KILLS = 50


class Sender:
    def __init__(self, name, folder):
        self.name = name
        self._journal = folder / name
        self._journal.touch()
        self._process = subprocess.Popen(
            [sys.executable, sender.__file__, name, "collector", self._journal]
        )

    def acknowledged(self):
        """Return the id of each acknowledged message, and when its send began and ended."""
        *lines, _ = self._journal.read_text().split(";")
        return [(sent, float(began), float(ended)) for sent, began, ended in map(str.split, lines)]

    def has_sent(self, count, since):
        assert self._process.poll() is None, f"{self.name} gave up"
        return sum(began > since for _, began, _ in self.acknowledged()[-count:]) == count

    def end(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def senders(hub, tmp_path):
    hub.configure({"limits.mailbox": 1_000_000})
    hub.script("collector").close()
    senders = [Sender(f"sender-{number}", tmp_path) for number in range(4)]
    yield senders
    for each in senders:
        each.end()


def wait_for_traffic(senders, count):
    now = time.monotonic()
    eventually(lambda: all(each.has_sent(count, now) for each in senders), "traffic", timeout=120)


def kill(hub):
    """Kill whichever hub serves the home now, and return the moment."""
    pid = hub.status()["pid"]
    # Answering that would line the kill up with the end of a commit.
    time.sleep(random.Random(pid).uniform(0, 0.005))
    os.kill(pid, signal.SIGKILL)
    moment = time.monotonic()
    eventually(lambda: has_ended(pid), "the hub to die")
    return moment


@pytest.mark.timeout(600)
def test_fifty_kills_lose_repeat_and_reorder_nothing(hub, senders):
    kills = []
    for _ in range(KILLS):
        # The senders start the next hub themselves.
        wait_for_traffic(senders, count=2)
        kills.append(kill(hub))
    wait_for_traffic(senders, count=2)
    for each in senders:
        each.end()

    mail, sends = hub.script("collector").whole_inbox(), []
    for each in senders:
        acknowledged = each.acknowledged()
        received = [message for message in mail if message["from_name"] == each.name]
        assert [m["content"] for m in received] == [
            sender.body(each.name, number) for number in range(len(received))
        ]
        # The send that was under way when its sender ended may have been stored too.
        assert len(received) - len(acknowledged) in (0, 1)
        assert [m["msg_id"] for m in received[: len(acknowledged)]] == [a[0] for a in acknowledged]
        sends += acknowledged

    mid_send = [any(began < moment < ended for _, began, ended in sends) for moment in kills]
    assert sum(mid_send) > KILLS * 0.8, "the kills did not interrupt anything"
    with contextlib.closing(sqlite3.connect(f"file:{hub.home}/hub.db?mode=ro", uri=True)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
