"""Any steps in any order, with time passing, restarts and retirements."""

import json
import shutil
import tempfile
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hubbub.core.market import records
from hubbub.protocol import draw, signing
from hubbub.protocol.errors import HubbubError
from tests.core.driver import Core
from tests.core.market.market import DAY, Market

# Written out again, so that a mistake in the hub's own tables shows.
NEXT = {
    None: {"pending"},
    "pending": {"accepted", "rejected", "expired"},
    "accepted": {"provisional", "completed", "disputed", "expired"},
    "provisional": {"completed", "disputed"},
    "disputed": {"settled"},
}
NEXT_PHASE = {
    None: {"reveal_pending"},
    "reveal_pending": {"arbiter_response", "fallback", "conceded"},
    "arbiter_response": {"evidence", "fallback", "conceded"},
    "evidence": {"deliberation", "conceded"},
    "deliberation": {"resolved", "conceded"},
}
STEPS = {
    "pending": ["ACCEPT"] * 4 + ["REJECT"],
    "accepted": ["COMPLETE", "DISPUTE", "DISPUTE_INTENT"],
    "provisional": ["COMPLETE", "DISPUTE", "DISPUTE_INTENT"],
    "disputed": ["CONCEDE", "DISPUTE_INTENT"],
    "reveal_pending": ["DISPUTE_REVEAL"],
    "arbiter_response": ["ARBITER_ACCEPT"] * 5 + ["ARBITER_DECLINE"],
    "evidence": ["EVIDENCE"],
    "deliberation": ["ARBITER_VOTE"],
}
ALL_STEPS = sorted({kind for kinds in STEPS.values() for kind in kinds})
START = (1200, 1200, 130, 1200, 1200, 1200, 1200)
picks = st.integers(0, 1000)
stakes = st.sampled_from([0, 10, 30, 700, 1100])
verdicts = st.sampled_from(["disputant", "respondent", "mutual"])


class Dealings(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.core = Core(f"{self.folder}/hub.db")
        self.market = Market(self.core)
        self.market.configure(min_rating=0)
        scripts = [self.market.join(f"s{n}", kind="script") for n in range(5)]
        self.members = [self.market.ann, self.market.bob, *scripts]
        self.start = {m.rated(n).id: n for m, n in zip(self.members, START, strict=True)}
        self.market.judges = {each.id: each for each in self.members}
        self.statuses, self.phases, self.receipts, self.staked = {}, {}, [], Counter()

    def rows(self, query, *arguments):
        return self.core.state.db.execute(query, arguments).fetchall()

    def attempt(self, member, kind, **fields):
        before = self.core.dump()
        try:
            member.step(kind, **fields)
        except HubbubError as error:
            code = error.code
        else:
            self.holds()
            return True
        assert code not in ("INTERNAL_ERROR", "INVALID_MSG", "VERIFICATION_FAILED")
        assert self.core.dump() == before
        return False

    def take(self, member, kind, work, stake, verdict):
        sig = json.loads(self.rows("SELECT offer FROM proposals WHERE id = ?", work)[0][0])["sig"]
        fields = {"proposal_id": work, "dispute_id": work, "proposal_sig": sig, "elo_stake": stake}
        fields |= {"reason": "r", "commitment": signing.digest("n"), "nonce": "n", "items": [{}]}
        return self.attempt(member, kind, **fields, statement="s", verdict=verdict, reasoning="r")

    @initialize(phase=st.sampled_from(list(NEXT_PHASE)[1:]))
    def begin_in_court(self, phase):
        work, case, _ = self.market.case_in(phase)
        self.statuses[work["proposal_id"]], self.phases[case["dispute_id"]] = "disputed", phase

    @rule(
        one=picks,
        other=picks,
        stake=stakes,
        expires=st.sampled_from([0, 1000]),
        amount=stakes,
        taken=st.booleans(),
    )
    def propose(self, one, other, stake, expires, amount, taken):
        worker, fields = self.members[other % 4], {"expires": expires, "amount": amount}
        offered = self.attempt(
            self.members[one % 4], "PROPOSAL", to=worker.id, task="t", elo_stake=stake, **fields
        )
        if offered and taken:
            self.take(worker, "ACCEPT", list(self.statuses)[-1], amount, "mutual")

    @rule(which=picks, who=picks, kind=st.sampled_from(ALL_STEPS), stake=stakes, verdict=verdicts)
    def any_step(self, which, who, kind, stake, verdict):
        work = list(self.statuses)[which % len(self.statuses)]
        self.take(self.members[who % len(self.members)], kind, work, stake, verdict)

    @precondition(lambda self: set(self.statuses.values()) & set(NEXT))
    @rule(
        which=picks,
        moves=st.lists(st.tuples(picks, picks, stakes, verdicts), min_size=2, max_size=5),
    )
    def fitting_steps(self, which, moves):
        """Chance alone would seldom get far, so each of these goes to the first who may take it."""
        unfinished = [work for work, status in self.statuses.items() if status in NEXT]
        work = unfinished[which % len(unfinished)]
        query = "SELECT phase FROM cases JOIN proposals ON number = proposal WHERE proposals.id = ?"
        for choice, who, stake, verdict in moves:
            stage = self.core.state.value(query, work) or self.statuses[work]
            kinds, first = STEPS.get(stage), who % len(self.members)
            for member in (self.members[first:] + self.members[:first]) * bool(kinds):
                if self.take(member, kinds[choice % len(kinds)], work, stake, verdict):
                    break

    @rule(seconds=st.sampled_from([1, 600, 1000, 3600, DAY]))
    def wait(self, seconds):
        self.core.wait(seconds)

    @rule()
    def restart(self):
        before = self.core.dump()
        self.market.restart(*self.members)
        for table in ("proposals", "cases", "seats", "ratings", "pairs", "deadlines"):
            assert self.core.dump()[table] == before[table]

    @precondition(lambda self: len(self.members) > 5)
    @rule(who=picks)
    def retire(self, who):
        member = self.members.pop(2 + who % 3)
        member.call("RETIRE", name=member.name)

    @invariant()
    def holds(self):
        self.check_order()
        self.check_stakes()
        self.check_receipts()
        self.check_panels()

    def check_order(self):
        for seen, table, query in (
            (self.statuses, NEXT, "SELECT id, status FROM proposals ORDER BY number"),
            (self.phases, NEXT_PHASE, "SELECT id, phase FROM cases"),
        ):
            for key, now in self.rows(query):
                assert now == seen.get(key) or now in table.get(seen.get(key), ())
                seen[key] = now
        assert records.tallies(self.core.state)["byStatus"] == Counter(self.statuses.values())
        assert not self.rows(
            "SELECT 1 FROM proposals WHERE open != EXISTS (SELECT 1 FROM deadlines"
            " WHERE subject = number AND kind IN ('proposal', 'case'))"
        )
        assert not self.rows(
            "SELECT 1 FROM deeds JOIN proposals ON number = proposal WHERE sig IS NULL"
            " OR (type IN ('ACCEPT', 'REJECT') AND agent != worker)"
            " OR (type LIKE 'ARBITER%') = (agent IN (proposer, worker))"
        )

    def check_stakes(self):
        held = {}
        for (text,) in self.rows("SELECT payload FROM escrow_outbox ORDER BY number"):
            event = json.loads(text)
            if event["event"] == "escrow:created":
                assert event["proposal_id"] not in held
                held[event["proposal_id"]] = event["total_stake"]
            else:
                held.pop(event["proposal_id"], None)
        assert held == dict(
            self.rows("SELECT id, proposer_stake + worker_stake FROM proposals WHERE held")
        )
        assert {self.statuses[each] for each in held} <= {"accepted", "disputed"}
        # A later loss may eat into a stake, so the bound is on the moment when one is added.
        ratings = dict(self.rows("SELECT number, rating FROM agents JOIN ratings ON id = subject"))
        staked = Counter()
        for one, first, other, second in self.rows(
            "SELECT proposer, proposer_stake, worker, worker_stake FROM proposals WHERE held"
        ):
            staked.update({one: first, other: second})
        for agent in staked - self.staked:
            assert staked[agent] <= ratings[agent] - 100
        self.staked = staked

    def check_receipts(self):
        texts = [text for (text,) in self.rows("SELECT receipt FROM receipts ORDER BY number")]
        assert texts[: len(self.receipts)] == self.receipts
        self.receipts, ratings, dealings = texts, dict(self.start), Counter()
        for receipt in map(json.loads, texts):
            for who, entry in (receipt["rating_changes"] or {}).items():
                if who != "_escrow":
                    assert entry["oldRating"] == ratings[who]
                    ratings[who] = max(100, ratings[who] + entry["change"])
                    dealings[who] += -1 if receipt["kind"] == "reversal" else 1
                    # Half of the largest K, times the largest multiplier.
                    assert receipt["kind"] != "completion" or 1 <= entry["change"] <= 48
        stored = self.rows("SELECT '@' || subject, rating, transactions FROM ratings")
        assert sorted(stored) == sorted((who, n, dealings[who]) for who, n in ratings.items())
        assert not any("\n" in text for text in texts)

    def check_panels(self):
        query = "SELECT proposal, phase, seed, pool, updated_at FROM cases WHERE seed IS NOT NULL"
        for number, phase, seed, pool, updated_at in self.rows(query):
            seats = "SELECT '@' || id FROM seats JOIN agents ON number = agent WHERE proposal = ?"
            asked = self.core.state.column(f"{seats} ORDER BY seats.rowid", number)
            assert asked[:3] == (draw.panel_of(seed, json.loads(pool)) or [])
            assert len(asked) <= 5
            steps = self.rows("SELECT type, at FROM deeds WHERE proposal = ?", number)
            if phase == "resolved" and [kind for kind, _ in steps].count("ARBITER_VOTE") < 3:
                seated = max(at for kind, at in steps if kind == "ARBITER_ACCEPT")
                assert updated_at - seated >= 7_200_000

    def teardown(self):
        try:
            for _ in range(3):
                self.core.wait(31 * DAY)
                self.holds()
            assert not set(self.statuses.values()) & set(NEXT)
            assert not set(self.phases.values()) & set(NEXT_PHASE)
            for left in ("proposals WHERE held OR open", "cases WHERE open", "seats WHERE open"):
                assert not self.rows(f"SELECT 1 FROM {left}")
        finally:
            self.core.close()
            shutil.rmtree(self.folder)


TestDealings = Dealings.TestCase
TestDealings.settings = settings(max_examples=15, stateful_step_count=25)
