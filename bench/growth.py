"""The same requests on a store of 1,000,000 messages and on one of 100,000, in turn."""

import base64
import json
import statistics
from collections import defaultdict
from contextlib import ExitStack

import psutil

from bench import filling
from bench.figures import Reading, timed
from bench.line_client import LineClient
from bench.rig import HUBBUB, BenchError, Rig, User, new_user

AGENTS, SIZES = 200, (1_000_000, 100_000)
STARTS_A_ROUND, REQUESTS_A_ROUND = 3, 100
# `tests` and `build` are in every message, `parser` in a ninth, and the number in one old post.
QUERIES = {"common": "parser tests", "rare": "4240", "mixed": "build 4240"}


class Subject:
    """One filled home and the samples taken from it."""

    def __init__(self, user: User, messages: int) -> None:
        self.user = user
        self.samples: dict[str, list[float]] = defaultdict(list)
        login = filling.fill_home(user, AGENTS, messages)
        # Counting a backlog stops at a limit that both stores reach, and would hide any growth.
        for name, kind in (login, "person"), ("agent-0", "script"):
            with LineClient(user.home, name, kind) as reader:
                catch_up(reader)
        # A store under 16 MiB is checked in full at start, which would flatter the larger one.
        ballast = {"name": "ballast", "data": base64.b64encode(bytes(4 * 2**20)).decode()}
        with LineClient(user.home, "agent-2") as sender:
            sender.call("MSG", to="agent-3", content="Attached.", attachments=[ballast])

    def restart(self) -> None:
        self.user.run(HUBBUB, "hub", "stop")
        elapsed, status = timed(self.user.run, HUBBUB, "hub", "start", "--json")
        self.samples["start"].append(elapsed)
        self.hub = psutil.Process(json.loads(status)["pid"])

    def log_in(self, stack: ExitStack) -> None:
        self.writer, self.reader = (
            stack.enter_context(LineClient(self.user.home, f"agent-{n}")) for n in (1, 0)
        )

    def exchange(self, serial: int) -> None:
        mail = {"to": "agent-0", "content": "It is merged.", "key": str(serial)}
        self.time("send", self.writer, "MSG", **mail)
        page = self.time("inbox", self.reader, "INBOX")
        if len(page["messages"]) != 1:
            raise BenchError("the inbox did not hold just the new message")
        self.reader.mark_read(page)

    def search(self) -> None:
        for key, query in QUERIES.items():
            if not self.time(key, self.reader, "SEARCH", query=query, limit=50)["messages"]:
                raise BenchError(f"a search for {query!r} found nothing")

    def time(self, sample: str, client: LineClient, type: str, **fields: object) -> dict:
        elapsed, reply = timed(lambda: client.call(type, **fields))
        self.samples[sample].append(elapsed)
        return reply


def catch_up(reader: LineClient) -> None:
    reader.mark_read(reader.call("HISTORY", **{"with": "#general"}, limit=1))
    while (page := reader.call("INBOX"))["messages"]:
        reader.mark_read(page)


def measure(rig: Rig) -> dict[str, Reading]:
    with ExitStack() as stack:
        both = [Subject(stack.enter_context(new_user()), size) for size in SIZES]
        for subject in both * STARTS_A_ROUND * rig.rounds:
            subject.restart()
        for subject in both:
            subject.log_in(stack)
        for serial, subject in enumerate(both * REQUESTS_A_ROUND * rig.rounds):
            subject.exchange(serial)
        for subject in both * (REQUESTS_A_ROUND // 5) * rig.rounds:
            subject.search()
        for subject in both:
            subject.samples["mib"].append(subject.hub.memory_info().rss / 2**20)
    return {
        key: Reading(*(statistics.median(subject.samples[key]) for subject in both))
        for key in both[0].samples
    }
