"""Replays a session recorded from agentchat against a real hub, comparing every frame."""

import collections
import dataclasses
import json
import re

from tests.support.links import Closed
from tests.support.peers import StockPeer

# Every way in which the hub's frames may differ from the recording is in this block.
#
# Fields that the hub adds, as later agentchat versions do.
ADDED = {"MSG": {"msg_id", "verified", "in_reply_to"}}
# Values that the hub makes up. The first sight of one fixes what it must be from then on.
GENERATED = {"agent_id"}
# Clock readings.
TIMES = {"ts"}
# Prose, which the hub words in its own way: ERROR's message, and what the recording blanked out.
PROSE_FIELDS = {"message"}
BLANKED = "<text>"
# The text of an invitation is prose too, but must name the channel.
INVITATION = re.compile(r".* invited to (#\S+)")
# The hub's own name.
REPLACED = {("server", "agentchat"): "hubbub"}
# With guests in place of keys there is no challenge, and WELCOME has no `verified`.
KEYED_FRAMES = {"CHALLENGE", "VERIFY_IDENTITY"}
KEYED_FIELDS = {"IDENTIFY": "pubkey", "WELCOME": "verified"}


@dataclasses.dataclass
class Transcript:
    meta: dict
    steps: list

    @classmethod
    def load(cls, path):
        first, *steps = map(json.loads, path.read_bytes().splitlines())
        return cls(first["meta"], steps)

    def with_guests(self):
        steps = []
        for step in self.steps:
            if (frame := step.get("frame")) is None:
                steps.append(step)
            elif frame["type"] not in KEYED_FRAMES:
                keyed = KEYED_FIELDS.get(frame["type"])
                steps.append(step | {"frame": {k: v for k, v in frame.items() if k != keyed}})
        return Transcript(self.meta, steps)

    def differences(self, hub):
        """Replay, and return a line for each frame that is not as recorded."""
        if self.meta.get("rateLimitMs") == 0:
            hub.configure({"limits.rate": "off"})
        return Replay(hub).run(self.steps)


class Replay:
    def __init__(self, hub):
        self._hub = hub
        self._peers = {}
        self._logged_in = set()
        self._early = collections.defaultdict(list)
        self._generated = {}

    def run(self, steps):
        differences = []
        for step in steps:
            who = step["who"]
            if step["dir"] == "c2s":
                # The recording is in the order in which the server saw things.
                self._catch_up()
                self._send(who, step)
            elif not self._fits(step, got := self._receive(who)):
                differences.append(f"{who} expected {self._translate(step)} and got {got}")
        self._catch_up()
        extra = [(who, frame) for who, frames in self._early.items() for frame in frames]
        return differences + [f"{who} also got {frame}" for who, frame in extra]

    def _catch_up(self):
        # Not before login, where a PING would use up the allowance that a recording may test.
        for who in sorted(self._logged_in):
            self._early[who] += self._peers[who].frames()

    def _send(self, who, step):
        if who not in self._peers:
            self._peers[who] = self._hub.websocket(StockPeer)
        if "close" in step:
            self._logged_in.discard(who)
            self._peers.pop(who).close()
        elif "raw" in step:
            self._peers[who].write(step["raw"].encode())
        else:
            self._peers[who].write(self._translate(step["frame"]))

    def _receive(self, who):
        try:
            frame = self._early[who].pop(0) if self._early[who] else self._peers[who].receive()
        except Closed as closed:
            self._logged_in.discard(who)
            return closed
        if frame["type"] == "WELCOME":
            self._logged_in.add(who)
        return frame

    def _fits(self, step, got):
        if "close" in step or isinstance(got, Closed):
            return isinstance(got, Closed) and step.get("close", {}).get("code", "") == got.code
        recorded = step["frame"]
        added = ADDED.get(recorded["type"], set()) - set(recorded)
        return self._matches(recorded, {k: v for k, v in got.items() if k not in added})

    def _matches(self, recorded, got, field=None):
        if type(recorded) is not type(got):
            return False
        if isinstance(recorded, dict):
            return set(recorded) == set(got) and all(
                self._matches(value, got[name], name) for name, value in recorded.items()
            )
        if isinstance(recorded, list):
            return len(recorded) == len(got) and all(map(self._matches, recorded, got))
        if field in TIMES or field in PROSE_FIELDS or recorded == BLANKED:
            return bool(got)
        if field == "content" and (invitation := INVITATION.fullmatch(recorded)):
            return invitation[1] in got
        if field in GENERATED:
            self._generated.setdefault(recorded, got)
        return got == REPLACED.get((field, recorded), self._translate(recorded))

    def _translate(self, recorded):
        """Put this run's generated values in place of the recording's."""
        text = json.dumps(recorded)
        for old, new in self._generated.items():
            text = text.replace(old, new)
        return json.loads(text)
