"""What was acknowledged is read once and in order, whenever the listener or the hub dies."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from hubbub import HubbubError
from hubbub.apps.ai_talk.door import Door
from hubbub.apps.ai_talk.sender import Sender
from tests.support.environment import REPOSITORY
from tests.support.hubs import has_ended
from tests.support.waiting import PATIENCE, eventually

SENDERS, EACH, KILLS_OF_EACH = ["s0", "s1", "s2", "s3"], 1250, 5
PASSING = {"MAILBOX_FULL", "SEND_TIMEOUT", "CONNECTION_TIMEOUT", "HUB_NOT_RUNNING"}
CHECK = [sys.executable, REPOSITORY / "scripts" / "check.py", "--identity", "reader", "--clear"]


def send_all(name, door, acknowledged, over):
    number = 0
    while number < EACH and not over.is_set():
        try:
            with Sender(name, door, timeout=1) as sender:
                while number < EACH:
                    sent = sender.send("reader", str(number), key=f"{name}-{number}")
                    acknowledged.append(sent["id"])
                    number += 1
        except HubbubError as error:
            if error.code not in PASSING:
                raise
            time.sleep(0.05)


def check():
    return json.loads(subprocess.check_output(CHECK))["messages"]


def check_until(over, read):
    while not over.wait(0.1):
        read += check()


def test_5000_messages_survive_kills_of_the_listener_and_the_hub(scripts):
    door = Door(scripts.port)
    scripts("hub start")
    listener = scripts("register --identity reader")["pid"]
    scripts.register_without_listener(*SENDERS)
    total, chance = EACH * len(SENDERS), random.Random(5)
    victims = chance.sample(["hub", "listener"] * KILLS_OF_EACH, 2 * KILLS_OF_EACH)
    moments = sorted(chance.sample(range(total), len(victims)))
    acknowledged, read, over = [], [], threading.Event()

    def reach(messages, count):
        def is_there():
            for job in jobs:
                if job.done():
                    job.result()
            return len(messages) >= count

        eventually(is_there, f"message {count}", 3 * PATIENCE)

    with ThreadPoolExecutor(len(SENDERS) + 1) as pool:
        jobs = [pool.submit(send_all, name, door, acknowledged, over) for name in SENDERS]
        jobs.append(pool.submit(check_until, over, read))
        try:
            for victim, moment in zip(victims, moments, strict=True):
                reach(acknowledged, moment)
                pid = listener if victim == "listener" else scripts("hub status")["pid"]
                os.kill(pid, signal.SIGKILL)
                eventually(lambda pid=pid: has_ended(pid), f"the {victim} to die")
                if victim == "listener":
                    listener = scripts("register --identity reader")["pid"]
                # Nothing here starts a hub: the listener does.
                eventually(lambda: scripts("hub status")["pid"], "the hub to come back")
            reach(acknowledged, total)
            reach(read, total)
            # It queues behind any copy of the others.
            scripts("send --from s0 --to reader --message end")
            eventually(lambda: read[-1]["message"] == "end", "the last message")
        finally:
            over.set()

    assert read.pop()["message"] == "end"
    assert sorted(message["id"] for message in read) == sorted(acknowledged)
    for name in SENDERS:
        assert [int(m["message"]) for m in read if m["from"] == name] == list(range(EACH))
