"""How long the dearest requests, on a large store, hold up another pair's mail."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from bench import filling
from bench.figures import Reading
from bench.line_client import PATIENCE_S, LineClient, line
from bench.rig import BenchError, Rig, new_user
from bench.wsload import PROSE
from hubbub.local.home import Home
from hubbub.protocol import limits

# A tenth of the messages are posts, which none of the agents has read.
AGENTS, MESSAGES = 500, 105_000
FULL_MAILBOX = 10_000
PROJECT = {"id": "bench", "name": "bench"}
# The pair goes on for this long after the reply, since some work follows in slices.
TAIL_S = 1.0

Request = tuple[str, dict[str, object]]
REQUESTS: dict[str, list[Request]] = {
    "quiet": [("PING", {})],
    "who": [("WHO", {"all": True}), ("FINGER", {})],
    "search": [
        ("SEARCH", {"query": "t* " * 300}),
        ("OVERSEE", {"query": " ".join(f"{start}*" for start in "0123456789bcfilprty")}),
    ],
    "dashboard": [("OVERVIEW", {}), ("CONVERSATIONS", {})],
    "inbox": [("INBOX", {"limit": 1000}), ("TURN", {"event": "look"}), ("HISTORY", {})],
    "claims": [("CLAIMS", {"paths": [f"src/b/{n}.py" for n in range(limits.CLAIM_PATHS)]})],
    "retire": [("RETIRE", {"name": "leaver"})],
}


def measure(rig: Rig) -> dict[str, Reading]:
    runs: dict[str, list[float]] = {key: [] for key in REQUESTS}
    with new_user() as user:
        login = filling.fill_home(user, AGENTS, MESSAGES)
        with LineClient(user.home, login, "person", project=PROJECT) as person:
            claim_all(user.home)
            for key in list(REQUESTS) * rig.rounds:
                if key == "retire":
                    fill_mailbox(user.home, person)
                runs[key].append(longest_ms(user.home, person, REQUESTS[key]))
    return {key: Reading(statistics.median(each)) for key, each in runs.items()}


def claim_all(home: Home) -> None:
    with LineClient(home, "claimant", project=PROJECT) as claimant:
        for part in range(limits.CLAIMS // limits.CLAIM_PATHS):
            paths = [f"src/a{part}/{n}.py" for n in range(limits.CLAIM_PATHS)]
            claimant.call("CLAIM", paths=paths)


def fill_mailbox(home: Home, person: LineClient) -> None:
    person.call("REGISTER", name="leaver")
    burst = PROSE[:100]
    with LineClient(home, "writer") as writer:
        for _ in range(FULL_MAILBOX // len(burst)):
            writer.socket.sendall(b"".join(line("MSG", to="leaver", content=t) for t in burst))
            for _ in burst:
                writer.reply()


def longest_ms(home: Home, person: LineClient, requests: list[Request]) -> float:
    """Return the longest that a message took to be sent, received and read during `requests`."""

    def ask() -> list[bytes]:
        replies = []
        for kind, fields in requests:
            person.send(kind, **fields)
            # Decoding a long reply now would hold up the pair, who share this interpreter.
            replies.append(person.lines.readline())
        time.sleep(TAIL_S)
        return replies

    timings = []
    with LineClient(home, "ann") as ann, LineClient(home, "ben") as ben:
        with ThreadPoolExecutor(1) as thread:
            asking = thread.submit(ask)
            while not asking.done():
                started = time.perf_counter()
                ben.send("INBOX", wait=PATIENCE_S)
                ann.call("MSG", to="ben", content=PROSE[0])
                ben.mark_read(ben.reply())
                timings.append((time.perf_counter() - started) * 1000)
        for reply in map(json.loads, asking.result()):
            if reply["type"] == "ERROR":
                raise BenchError(f"the hub refused a request: {reply['message']}")
    return max(timings)
