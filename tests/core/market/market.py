"""A hub with two parties and as many arbiters as a test asks for, and the usual steps."""

import itertools

from hubbub.core.commands import NETWORK, Boot
from hubbub.core.market import ratings
from hubbub.core.market.elo import Standing
from hubbub.protocol import signing
from hubbub.protocol.errors import HubbubError
from tests.core.access.clients import Client, configure
from tests.support.peers import key_of

DAY = 86_400
_keys = itertools.count()


class Member(Client):
    def signed(self, type, /, **fields):
        return self.sign(self.key, type, **{"key": str(next(_keys))} | fields)

    def step(self, type, /, **fields):
        reply = self.call(type, **self.signed(type, **fields))
        return reply.get("proposal") or reply.get("case") or reply

    def refused(self, type, /, **fields):
        return self.refused_as_is(type, **self.signed(type, **fields))

    def refused_as_is(self, type, /, **fields):
        """Return the code of the refusal, which must have left the store as it was."""
        before = self.core.dump()
        try:
            self.call(type, **fields)
        except HubbubError as error:
            code = error.code
        else:
            raise AssertionError(f"{type} was taken")
        assert self.core.dump() == before
        return code

    def rated(self, rating, transactions=0):
        ratings.put(self.core.state, self.id[1:], Standing(rating, transactions))
        self.core.state.commit()
        return self

    @property
    def standing(self):
        found = self.call("GET_RATING")
        return found["rating"], found["staked"]


class Market:
    def __init__(self, core):
        self.core = core
        core.call(0, Boot())
        self.configure()
        self.ann, self.bob = self.join("ann"), self.join("bob")
        self.judges = {}

    def configure(self, **rules):
        configure(self.core, **{"min_age": 0, "min_transactions": 0, "escrow": True} | rules)

    def join(self, name, stock=False, **fields):
        return Member(self.core, NETWORK, stock).login(key_of(name), **fields)

    def add_judges(self, count=3):
        joined = [self.join(f"judge{len(self.judges) + n}") for n in range(count)]
        self.judges |= {each.id: each for each in joined}
        return joined

    def offer(self, proposer=None, worker=None, **fields):
        return (proposer or self.ann).step(
            "PROPOSAL", to=(worker or self.bob).id, task="t", **fields
        )

    def agree(self, proposer=None, worker=None, stakes=(20, 10), **fields):
        """Return the field by which later steps name the work."""
        offer = self.offer(proposer, worker, elo_stake=stakes[0], **fields)
        work = {"proposal_id": offer["id"]}
        (worker or self.bob).step("ACCEPT", **work, elo_stake=stakes[1], proposal_sig=offer["sig"])
        return work

    def file(self, work, nonce="n"):
        filed = self.ann.step(
            "DISPUTE_INTENT", **work, reason="r", commitment=signing.digest(nonce)
        )
        return {"dispute_id": filed["id"]}

    def case_in(self, phase, **how):
        """Take new work to court as far as this phase. Return its fields, and the panel."""
        work = self.agree(**how)
        case, panel = self.file(work), []
        if phase != "reveal_pending":
            drawn = self.ann.step("DISPUTE_REVEAL", **work, nonce="n")["arbiters"]
            panel = [self.judges[each["id"]] for each in drawn]
        if phase in ("evidence", "deliberation"):
            for judge in panel:
                judge.step("ARBITER_ACCEPT", **case)
        if phase == "deliberation":
            self.core.wait(3600)
        return work, case, panel

    def proposal(self, work):
        return self.ann.call("GET_PROPOSAL", **work)["proposal"]

    def case(self, case):
        return self.ann.call("GET_CASE", **case)["case"]

    def receipts(self):
        return [each["receipt"] for each in self.ann.call("LIST_RECEIPTS")["list"]]

    def restart(self, *members):
        """Start again from the store alone, and log these members back in."""
        core = self.core
        path = core.state.db.execute("PRAGMA database_list").fetchone()[2]
        now, sessions = core.now, core.sessions
        core.close()
        core.__init__(path)
        core.now, core.sessions = now, sessions
        core.call(0, Boot())
        for each in members:
            each.session = next(sessions)
            each.login(each.key, kind=each.welcome["kind"])
