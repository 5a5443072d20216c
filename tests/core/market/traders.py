"""Agents with keys, whose frames go into the core as they would from the wire."""

import itertools
import json

from hubbub.core.commands import Command
from hubbub.core.effects import Refusal, Reply
from hubbub.keys.key import Key
from hubbub.protocol import codec, dialects, signing

_decode = codec.Decoder(dialects.NATIVE_REQUESTS).decode
_seeds = itertools.count(10**6)


class Trader:
    def __init__(self, party):
        self.party, self.core, self.id, self.name = party, party.core, party.id, party.name
        self.key = Key.generate(self.name)
        self.sign("ADD_KEY", pubkey=self.key.pubkey)

    def call(self, type, **fields):
        raw = json.dumps({"type": type, **fields}).encode()
        command = Command(self.party.session, _decode(raw), next(_seeds), self.core.door, raw)
        effects = self.core.transactions.run([command], self.core.now)
        outcome = next(each for each in effects if isinstance(each, Reply | Refusal))
        if isinstance(outcome, Refusal):
            raise outcome.error
        return outcome.frame

    def sign(self, type, **fields):
        fields = {"key": str(next(_seeds)), **fields}
        text = signing.native(self.core.state.hub_id(), self.id, {"type": type, **fields})
        return self.call(type, **fields, sig=self.key.sign(text))
