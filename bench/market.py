"""The market on a full store: the hub's time from a frame's bytes to its reply's, sync included."""

import itertools
import json
import statistics
import tempfile
import time
from contextlib import closing
from typing import Any

from bench.figures import Reading
from bench.rig import HOMES, BenchError, Rig
from hubbub.core.commands import LOCAL, Boot, Command, Configure, Rules
from hubbub.core.effects import Refusal, Reply
from hubbub.core.state import State
from hubbub.hub.transactions import Transactions
from hubbub.keys.key import Key
from hubbub.protocol import codec, dialects, signing
from hubbub.store.connection import open_store

AGENTS, PROPOSALS, SAMPLES = 10_000, 100_000, 50
SKILLS = ("code review", "translation", "data analysis")

_decode = codec.Decoder(dialects.NATIVE_REQUESTS).decode
_numbers = itertools.count(1)


class Trader:
    def __init__(self, hub: Transactions, name: str) -> None:
        self.hub, self.session, self.key, self.ms = hub, next(_numbers), Key.generate(name), 0.0
        welcome = self.call("IDENTIFY", name=name, native=1, kind="script", register=True)
        self.id = welcome["agent_id"]
        self.sign("ADD_KEY", pubkey=self.key.pubkey)

    def call(self, type: str, **fields: object) -> Any:
        raw = json.dumps({"type": type, **fields}).encode()
        started = time.perf_counter()
        command = Command(self.session, _decode(raw), next(_numbers), LOCAL, raw)
        effects = self.hub.run([command], int(time.time() * 1000))
        outcome = next(each for each in effects if isinstance(each, Reply | Refusal))
        if isinstance(outcome, Refusal):
            raise BenchError(f"{type} was refused: {outcome.error}")
        codec.encode(outcome.frame)
        self.ms = (time.perf_counter() - started) * 1000
        return outcome.frame

    def sign(self, type: str, **fields: object) -> Any:
        text = signing.native(self.hub.state.hub_id(), self.id, {"type": type, **fields})
        return self.call(type, **fields, sig=self.key.sign(text))


def settle(proposer: Trader, worker: Trader) -> float:
    offer = proposer.sign("PROPOSAL", to=worker.id, task=f"job {next(_numbers)}", elo_stake=5)
    work = {"proposal_id": offer["proposal"]["id"]}
    worker.sign("ACCEPT", **work, elo_stake=5, proposal_sig=offer["proposal"]["sig"])
    if not proposer.sign("COMPLETE", **work)["proposal"]["rating_changes"]:
        raise BenchError("a settlement changed no rating")
    return proposer.ms


def fill(state: State) -> None:
    """Copy the one real proposal, steps and receipt too. Signing them all would take minutes."""
    first = state.value("SELECT max(number) + 1 FROM agents")
    agent, other = f"{first} + n % {AGENTS}", f"{first} + (n * 7 + 1) % {AGENTS}"
    # Scattered, as real ids and signatures are, so that each index is written all over.
    scattered = "lower(hex(randomblob(8)))"
    skills = " UNION ".join(f"SELECT '{each}' AS word" for each in SKILLS)
    state.db.executescript(f"""
        BEGIN;
        CREATE TEMP TABLE series AS WITH RECURSIVE up (n) AS
            (SELECT 2 UNION ALL SELECT n + 1 FROM up WHERE n <= {PROPOSALS}) SELECT n FROM up;
        INSERT INTO agents (id, kind, name, created_at, seen_at)
            SELECT {scattered}, 'script', 'agent' || n, 0, 0 FROM series LIMIT {AGENTS};
        INSERT INTO ratings SELECT id, 900 + number % 600, 20, 0 FROM agents
            WHERE number >= {first};
        INSERT INTO skills SELECT number, word, number % 100, 'usd', rating, number,
            json_object('capability', word, 'rate', number % 100, 'currency', 'USD')
            FROM agents JOIN ratings ON id = subject, ({skills});
        INSERT INTO proposals SELECT n, 'prop_' || {scattered}, {agent}, {other}, status,
            created_at, updated_at, expires_at, proposer_stake, worker_stake, held, open, n, offer
            FROM series, proposals;
        INSERT INTO deeds SELECT n, type, {agent}, at, {scattered}, proof FROM series, deeds;
        INSERT INTO receipts SELECT n, {scattered}, 0, receipt FROM series, receipts;
        INSERT INTO receipt_subjects SELECT {agent}, n, 0, 1200 FROM series
            UNION SELECT {other}, n, 0, 1200 FROM series;
        COMMIT;
        PRAGMA wal_checkpoint(TRUNCATE);
    """)


def measure(_: Rig) -> dict[str, Reading]:
    HOMES.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=HOMES) as home,
        closing(open_store(path := f"{home}/hub.db")) as db,
    ):
        hub = Transactions(State(db), path)
        hub.run([Command(0, Boot()), Command(0, Configure(Rules(min_age=0, pair_cooldown=0)))], 0)
        ann, bob = Trader(hub, "ann"), Trader(hub, "bob")
        settle(ann, bob)
        fill(hub.state)

        def read(type: str, field: str, **fields: object) -> float:
            if len(ann.call(type, **fields)[field]) != 50:
                raise BenchError(f"{type} did not fill its page")
            return ann.ms

        query = {"capability": "review", "max_rate": 50, "currency": "USD"}
        work = {
            "search": lambda: read("SEARCH_SKILLS", "results", query=query),
            "leaderboard": lambda: read("LEADERBOARD", "list", limit=50),
            "settlement": lambda: settle(ann, bob),
        }
        return {
            name: Reading(statistics.median(action() for _ in range(SAMPLES)))
            for name, action in work.items()
        }
