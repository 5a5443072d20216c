"""Connections to the core that speak in frames, since a signature covers a frame as sent."""

import itertools
import json

from hubbub.core.commands import NETWORK, Command, Configure, Disconnect, Rules
from hubbub.core.effects import Close, Tell
from hubbub.protocol import codec, dialects, signing
from hubbub.protocol.errors import HubbubError

_NATIVE, _STOCK = codec.Decoder(dialects.NATIVE_REQUESTS), codec.Decoder(dialects.STOCK_REQUESTS)
_seeds = itertools.count(1000)
SEAT = {"host": "claude", "machine": "m", "worktree": "/api", "label": "claude-api", "session": "s"}


def configure(core, **rules):
    core.call(0, Configure(Rules(**rules)))


def code(outcome):
    return outcome.code if isinstance(outcome, HubbubError) else outcome["type"]


class Client:
    def __init__(self, core, door=NETWORK, stock=False):
        self.core, self.door, self.stock = core, door, stock
        self.session = next(core.sessions)
        self.key = self.id = self.name = self.welcome = None

    def command(self, type, /, **fields):
        raw = json.dumps({"type": type, **fields}).encode()
        request = _STOCK.decode(raw).as_native() if self.stock else _NATIVE.decode(raw)
        return Command(self.session, request, next(_seeds), self.door, raw)

    def request(self, type, /, **fields):
        """Return the reply, or the error."""
        return self.core.run([self.command(type, **fields)])[0]

    def call(self, type, /, **fields):
        return _succeeded(self.request(type, **fields))

    def code(self, type, /, **fields):
        return code(self.request(type, **fields))

    def sign(self, key, type, /, **fields):
        frame = {"type": type, **fields}
        hub = self.welcome["hub"]
        text = signing.stock(frame) if self.stock else signing.native(hub, self.id, frame)
        return fields | {"sig": key.sign(text)}

    def proof(self, key, name=None, signer=None, **fields):
        """Send IDENTIFY. Return the command that answers the challenge, or raise the refusal."""
        hello = {"name": name or key.name, "pubkey": key.pubkey}
        if not self.stock:
            hello |= {"native": 1, "kind": "person", "rotations": key.rotations}
        identify = self.command("IDENTIFY", **hello | fields)
        challenge = _succeeded(self.core.run([identify])[0])
        identifier, nonce = challenge["challenge_id"], challenge["nonce"]
        if self.stock:
            text, more = signing.stock_login(nonce, identifier, 1), {"timestamp": 1}
        else:
            text = signing.native_login(challenge["hub"], "ws://hub:1", nonce, identify.raw)
            more = {"address": "ws://hub:1"}
        signature = (signer or key).sign(text)
        return self.command("VERIFY_IDENTITY", challenge_id=identifier, signature=signature, **more)

    def login(self, key, name=None, **fields):
        self.key = key
        return self._welcomed(self.core.run([self.proof(key, name, **fields)])[0])

    def keyless(self, name, **fields):
        return self._welcomed(self.request("IDENTIFY", name=name, native=1, **fields))

    def attempt(self, key, name=None, **fields):
        """Log in, as a guest if there is no key, and return "WELCOME" or the error's code."""
        try:
            self.login(key, name, **fields) if key else self.keyless(name or "gus", **fields)
        except HubbubError as error:
            return error.code
        return "WELCOME"

    def send(self, to, content="hi", **fields):
        return self.call("MSG", to=getattr(to, "id", to), content=content, **fields)["msg_id"]

    def inbox(self, **fields):
        return [each.content for each in self.call("INBOX", **fields)["messages"]]

    def told(self, *types):
        tells = (each for each in self.core.effects if isinstance(each, Tell))
        return [e.frame for e in tells if self.session in e.sessions and e.frame["type"] in types]

    @property
    def fate(self):
        """The notice with which the hub ended this session, or None while it lasts."""
        if self.session in self.core.state.sessions.by_number:
            return None
        assert any(isinstance(e, Close) and self.session in e.sessions for e in self.core.effects)
        return self.told("KICKED", "BANNED", "SESSION_DISPLACED")[-1]["type"]

    def leave(self):
        self.core.call(self.session, Disconnect())

    def _welcomed(self, outcome):
        self.welcome = _succeeded(outcome)
        self.id, self.name = outcome["agent_id"], outcome["name"]
        return self


def _succeeded(outcome):
    if isinstance(outcome, HubbubError):
        raise outcome
    return outcome
