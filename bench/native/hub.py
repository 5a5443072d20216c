"""Named hubbub clients: senders with retry keys, and recipients that fetch mail and report READ."""

import asyncio

import msgspec
import psutil
from picows import WSFrame, WSListener, WSMsgType, WSTransport, ws_connect

from bench.native.traffic import Pair, Run
from bench.wsload import PATIENCE_S, LoadError, encode
from hubbub.keys.key import Key
from hubbub.local.home import Home
from hubbub.protocol import signing

FETCH = b'{"type":"INBOX","wait":60}'


class Mail(msgspec.Struct, gc=False):
    msg_id: str
    content: str


class Frame(msgspec.Struct, gc=False):
    type: str
    rid: int | str = ""
    duplicate: bool = False
    messages: list[Mail] = []


decode_lines = msgspec.json.Decoder(Frame).decode_lines


class WebSocketLines(WSListener):
    """Lets a client treat a WebSocket as it does the local socket: a frame is a line."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    def on_ws_connected(self, transport: WSTransport) -> None:
        self.transport = transport
        self.client.connection_made(self)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        if frame.msg_type in (WSMsgType.TEXT, WSMsgType.CONTINUATION):
            self.client.data_received(frame.get_payload_as_bytes() + b"\n" * frame.fin)

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self.client.connection_lost(None)

    def write(self, lines: bytes) -> None:
        for line in lines.splitlines():
            self.transport.send(WSMsgType.TEXT, line)

    def close(self) -> None:
        self.transport.disconnect()


class Client(asyncio.Protocol):
    """A connection that can log in. Subclasses take the frames that nobody awaits."""

    transport: asyncio.Transport
    leaving = False

    def __init__(self, run: Run) -> None:
        self.run, self.partial = run, b""
        self.reply: asyncio.Future[dict] | None = None

    async def open(self, home: str) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, Home(home).socket)

    async def log_in(self, place: str, name: str) -> str:
        """Log in at a home, or with a new key at a URL. Return the agent's address."""
        fields = {"native": 1, "kind": "script", "name": name, "register": True}
        if "://" not in place:
            await self.open(place)
            return (await self.ask("IDENTIFY", **fields))["agent_id"]
        await ws_connect(lambda: WebSocketLines(self), place)
        key, address = Key.generate(name), signing.address_of(place)
        fields["pubkey"] = key.pubkey
        challenge = await self.ask("IDENTIFY", **fields)
        as_sent = encode({"type": "IDENTIFY", **fields})
        text = signing.native_login(challenge["hub"], address, challenge["nonce"], as_sent)
        proof = {"challenge_id": challenge["challenge_id"], "signature": key.sign(text)}
        return (await self.ask("VERIFY_IDENTITY", address=address, **proof))["agent_id"]

    async def ask(self, type: str, **fields: object) -> dict:
        self.reply = asyncio.get_running_loop().create_future()
        self.write([encode({"type": type, **fields})])
        try:
            reply = await asyncio.wait_for(self.reply, PATIENCE_S)
        except TimeoutError:
            raise LoadError(f"no answer to {type}") from None
        finally:
            self.reply = None
        if reply["type"] == "ERROR":
            raise LoadError(f"{type} failed: {reply['message']}")
        return reply

    def write(self, frames: list[bytes]) -> None:
        self.transport.write(b"\n".join(frames) + b"\n")

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        if not self.leaving:
            self.run.fail("a client was disconnected")

    def leave(self) -> None:
        self.leaving = True
        self.transport.close()

    def data_received(self, data: bytes) -> None:
        lines, _, self.partial = (self.partial + data).rpartition(b"\n")
        if lines and self.reply:
            self.reply.set_result(msgspec.json.decode(lines))
        elif lines:
            frames = decode_lines(lines)
            if any(frame.type == "ERROR" for frame in frames):
                self.run.fail(f"the hub refused: {lines[lines.find(b'ERROR') :][:300]!r}")
            else:
                self.take(frames)

    def take(self, frames: list[Frame]) -> None:
        self.run.fail(f"nobody asked for {frames[0].type}")


class Sender(Client):
    def __init__(self, pair: Pair, to: str) -> None:
        super().__init__(pair.run)
        self.pair, pair.send = pair, self.send
        self.form = b'{"type":"MSG","rid":%d,"to":"' + to.encode() + b'","key":"%d","content":"%s"}'

    def send(self, numbers: range) -> None:
        self.write([self.form % (n, n, self.pair.body(n).encode()) for n in numbers])

    def take(self, frames: list[Frame]) -> None:
        pair = self.pair
        for frame in frames:
            if frame.type != "ACK" or frame.rid != pair.acknowledged or frame.duplicate:
                self.run.fail(f"{pair.sender} expected ACK {pair.acknowledged}, got {frame}")
            pair.acknowledged += 1
        pair.fill_window()


class Recipient(Client):
    """Fetches with no `after`, so a READ that the hub forgot shows up as a repeat."""

    def __init__(self, pair: Pair) -> None:
        super().__init__(pair.run)
        self.pair = pair

    def take(self, frames: list[Frame]) -> None:
        for frame in frames:
            if frame.type == "MESSAGES":
                for mail in frame.messages:
                    self.pair.receive(mail.content)
                ids = [mail.msg_id for mail in frame.messages]
                self.write([encode({"type": "READ", "msg_ids": ids}), FETCH] if ids else [FETCH])


async def connect(pair: Pair, sender_at: str, recipient_at: str) -> None:
    recipient = Recipient(pair)
    address = await recipient.log_in(recipient_at, pair.recipient)
    await Sender(pair, address).log_in(sender_at, pair.sender)
    recipient.write([FETCH])


async def process_of(run: Run, home: str) -> psutil.Process:
    client = Client(run)
    await client.open(home)
    return psutil.Process((await client.ask("HUB_STATUS"))["pid"])
