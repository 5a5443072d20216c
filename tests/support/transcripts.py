"""Replays a session recorded from agentchat against a real hub, comparing every frame.

docs/compat/agentchat.md has the reason for each difference that is allowed here.
"""

import collections
import dataclasses
import hashlib
import json
import re

from hubbub.keys.key import Key
from hubbub.protocol import draw, signing
from tests.support.clock import run_out
from tests.support.links import Closed
from tests.support.peers import StockPeer

# Fields that the hub adds, and that it leaves out.
ADDED = {"MSG": {"msg_id", "verified", "in_reply_to", "signed"}}
DROPPED = {"SESSION_DISPLACED": {"new_ip"}}
# Values that the hub makes up. The first sight of one fixes what it must be from then on.
GENERATED = {
    "WELCOME": {"agent_id"},
    "CHALLENGE": {"challenge_id", "nonce"},
    "VERIFY_REQUEST": {"request_id"},
    "PROPOSAL": {"id"},
    "DISPUTE_INTENT_ACK": {"dispute_id", "server_nonce"},
}
KEY_ID = re.compile("@[0-9a-f]{16}")
# Clock readings.
TIMES = {"ts", "expires_at", "approvedAt", "expires", "response_deadline", "vote_deadline"}
TIMES |= {"registered_at", "created_at", "updated_at", "completed_at", "disputed_at", "resolved_at"}
# Prose, which the hub words in its own way, and what the recording blanked out.
PROSE = {"ERROR": "message", "SESSION_DISPLACED": "reason", "VERIFY_FAILED": "reason"}
PROSE |= {"DISPUTE_FALLBACK": "reason"}
# A message such as NOT_PROPOSAL_PARTY is no prose: clients compare it.
WORD = re.compile("[A-Z_]+")
BLANKED = "<text>"
# The text of an invitation is prose too, but must name the channel.
INVITATION = re.compile(r".* invited to (#\S+)")
# The hub's own name.
REPLACED = {("server", "agentchat"): "hubbub"}
ADMIN_KEY = "the key that seeds the ratings"
# A step of our own: the phase of a case runs out while the hub is down, and everyone returns.
TIME_PASSES = {"who": None, "dir": "clock"}
# The recording's settings, as the hub's.
SETTINGS = {
    "rateLimitMs": lambda _: {"limits.rate": "off"},
    "allowlistEnabled": lambda _: {"allowlist.mode": "open"},
    "allowlistStrict": lambda _: {"allowlist.mode": "strict"},
    "allowlistAdminKey": lambda key: {"admin.key": key},
    "minProposalAgeMs": lambda ms: {"market.min_age": ms / 1000},
    "ratings": lambda _: {"admin.key": ADMIN_KEY},
    # Longer than recorded, so that an answer on a loaded machine is not late.
    "verificationTimeoutMs": lambda _: {"auth.verify_timeout": 2},
}


@dataclasses.dataclass
class Transcript:
    meta: dict
    # By line number in the file.
    steps: dict
    keys: dict

    @classmethod
    def load(cls, vectors, name):
        lines = (vectors / f"transcripts/{name}.jsonl").read_bytes().splitlines()
        first, *steps = map(json.loads, lines)
        keys = {
            each["name"]: Key(bytes.fromhex(each["seed_hex"]), each["name"], "")
            for each in json.loads((vectors / "keys.json").read_bytes())["keys"]
        }
        return cls(first["meta"], dict(enumerate(steps, 2)), keys)

    def amended(self, changes):
        """Put other steps, or none, in the place of these lines. A function edits the line's."""
        assert changes.keys() <= self.steps.keys()
        steps = {
            line + place / 100 if place else line: each(step) if callable(each) else each
            for line, step in self.steps.items()
            for place, each in enumerate(changes.get(line, [step]))
        }
        return Transcript(self.meta, steps, self.keys)

    def differences(self, hub):
        """Replay, and return a line for each frame that is not as recorded."""
        settings = {}
        for name, convert in SETTINGS.items():
            settings |= convert(self.meta[name]) if name in self.meta else {}
        hub.configure(settings)
        if ratings := self.meta.get("ratings", {}):
            with hub.person("admin-of-the-hub") as admin:
                reply = admin.request("ADMIN_IMPORT_RATINGS", admin_key=ADMIN_KEY, ratings=ratings)
            assert reply["type"] == "ADMIN_RESULT", reply
        return Replay(hub, self.keys, ratings).run(self.steps)


class Replay:
    def __init__(self, hub, keys, ratings):
        self._hub = hub
        self._keys = keys
        self._ratings = ratings
        # Who plays each recorded arbiter, once this run has drawn its own panel.
        self._cast = {}
        self._names = {}
        self._revealed = None
        self._peers = {}
        self._logged_in = set()
        self._early = collections.defaultdict(list)
        self._generated = {}
        self._recorded_nonces = {}

    def run(self, steps):
        differences = []
        for line, step in steps.items():
            who = self._cast.get(step["who"], step["who"])
            if step is TIME_PASSES:
                self._let_time_pass()
            elif step["dir"] == "c2s":
                # The recording is in the order in which the server saw things.
                self._catch_up()
                self._send(who, step)
            elif not self._fits(step, got := self._receive(who)):
                differences.append(f"line {line}: expected {self._translate(step)}, got {got!r}")
        self._catch_up()
        extra = [(who, frame) for who, frames in self._early.items() for frame in frames]
        return differences + [f"{who} also got {frame}" for who, frame in extra]

    def _catch_up(self):
        # Not before login, where a PING would use up the allowance that a recording may test.
        for who in sorted(self._logged_in):
            self._early[who] += self._peers[who].frames()

    def _let_time_pass(self):
        self._catch_up()
        self._hub.stop()
        run_out(self._hub, "case")
        self._hub.start()
        self._peers = {who: self._hub.stock(who, self._keys[who]) for who in self._peers}

    def _draw(self, recorded):
        """Work out this run's seed and panel, and give each arbiter the part of that place."""
        drawn_from = self._translate(recorded["proposal_id"] + self._revealed)
        drawn_from += self._translate(recorded["server_nonce"])
        seed = self._generated[recorded["seed"]] = hashlib.sha256(drawn_from.encode()).hexdigest()
        pool = [each for each in self._names if each in self._ratings]
        for old, new in zip(recorded["arbiters"], draw.panel_of(seed, pool), strict=True):
            self._generated[old] = new
            self._cast[self._names[old]] = self._names[new]

    def _rerated(self, changes):
        """Apply each recorded arbiter's change to the rating of the one who plays it."""
        for old in changes.keys() & self._ratings.keys():
            rating, change = self._ratings[self._translate(old)]["rating"], changes[old]["change"]
            entry = {"oldRating": rating, "newRating": rating + change, "change": change}
            changes = changes | {old: entry}
        return changes

    def _send(self, who, step):
        if who not in self._peers:
            self._peers[who] = self._hub.websocket(StockPeer)
        if "close" in step:
            self._logged_in.discard(who)
            self._peers.pop(who).close()
        elif "raw" in step:
            self._peers[who].write(step["raw"].encode())
        else:
            self._peers[who].write(self._signed_again(who, step["frame"]))

    def _signed_again(self, who, recorded):
        """Return the frame with this run's values. A signature that was wrong stays wrong."""
        frame = self._translate(recorded)
        if frame["type"] == "DISPUTE_REVEAL":
            self._revealed = frame["nonce"]
        field = "signature" if "signature" in frame else "sig"
        if frame != recorded and field in frame:
            nonce = self._recorded_nonces.get(who, "")
            for name, key in self._keys.items():
                if Key.verify(_signed_text(recorded, nonce), recorded[field], key.pubkey):
                    signer = self._keys[self._cast.get(name, name)]
                    frame[field] = signer.sign(_signed_text(frame, self._translate(nonce)))
                    self._generated[recorded[field]] = frame[field]
        return frame

    def _receive(self, who):
        try:
            frame = self._early[who].pop(0) if self._early[who] else self._peers[who].receive()
        except Closed as closed:
            self._logged_in.discard(who)
            return closed
        if frame["type"] == "WELCOME":
            self._logged_in.add(who)
            self._names[frame["agent_id"]] = who
        return frame

    def _fits(self, step, got):
        if "close" in step or isinstance(got, Closed):
            return isinstance(got, Closed) and step.get("close", {}).get("code", "") == got.code
        kind = step["frame"]["type"]
        recorded = {k: v for k, v in step["frame"].items() if k not in DROPPED.get(kind, ())}
        if kind == "CHALLENGE":
            self._recorded_nonces[step["who"]] = recorded["nonce"]
        for name in GENERATED.get(kind, set()) & got.keys():
            if not KEY_ID.fullmatch(recorded[name]):
                self._generated.setdefault(recorded[name], got[name])
        if kind == "PANEL_FORMED" and not self._cast:
            self._draw(recorded)
        if kind == "SETTLEMENT_COMPLETE":
            recorded["rating_changes"] = self._rerated(recorded["rating_changes"])
        if PROSE.get(kind) in recorded and not WORD.fullmatch(recorded[PROSE[kind]]):
            recorded[PROSE[kind]] = BLANKED
        added = ADDED.get(kind, set()) - set(recorded)
        got = {k: v for k, v in got.items() if k not in added}
        return self._matches(self._translate(recorded), got)

    def _matches(self, recorded, got, field=None):
        if type(recorded) is not type(got):
            return False
        if isinstance(recorded, dict):
            return set(recorded) == set(got) and all(
                self._matches(value, got[name], name) for name, value in recorded.items()
            )
        if isinstance(recorded, list):
            return len(recorded) == len(got) and all(map(self._matches, recorded, got))
        if (field in TIMES and recorded) or recorded == BLANKED:
            return bool(got)
        if field == "content" and (invitation := INVITATION.fullmatch(recorded)):
            return invitation[1] in got
        return got == REPLACED.get((field, recorded), recorded)

    def _translate(self, recorded):
        """Put this run's generated values in place of the recording's."""
        text = json.dumps(recorded)
        if self._generated:
            # In one pass, since two arbiters may have changed places.
            olds = "|".join(map(re.escape, self._generated))
            text = re.sub(olds, lambda old: self._generated[old[0]], text)
        return json.loads(text)


def _signed_text(frame, challenge_nonce):
    if frame["type"] == "VERIFY_IDENTITY":
        return signing.stock_login(challenge_nonce, frame["challenge_id"], frame["timestamp"])
    return frame["nonce"] if frame["type"] == "VERIFY_RESPONSE" else signing.stock(frame)
