"""NATS clients that do the same job: publishers that await PubAcks, and durable consumers."""

import asyncio
from urllib.parse import urlsplit

import msgspec

from bench.native.traffic import Pair
from bench.wsload import PATIENCE_S, LoadError, encode

# The id is JetStream's retry key. Its width is fixed, so the header's size is too.
HEADER = b"NATS/1.0\r\nNats-Msg-Id: %s-%010d\r\n\r\n"
CONNECT = b'CONNECT {"verbose":false,"headers":true,"no_responders":true}\r\n'


class Client(asyncio.Protocol):
    """A connection that is subscribed to the subject `name`."""

    transport: asyncio.Transport

    def __init__(self, pair: Pair, name: str) -> None:
        self.pair, self.name, self.partial = pair, name.encode(), b""
        self.reply: asyncio.Future[bytes] | None = None

    async def open(self, url: str) -> None:
        address = urlsplit(url)
        loop = asyncio.get_running_loop()
        await loop.create_connection(lambda: self, address.hostname, address.port)
        self.transport.write(CONNECT + b"SUB %s 1\r\n" % self.name)

    async def ask(self, subject: str, request: dict) -> None:
        self.reply, body = asyncio.get_running_loop().create_future(), encode(request)
        self.transport.write(
            b"PUB %s %s %d\r\n%s\r\n" % (subject.encode(), self.name, len(body), body)
        )
        try:
            reply = await asyncio.wait_for(self.reply, PATIENCE_S)
        except TimeoutError:
            raise LoadError(f"no answer to {subject}") from None
        finally:
            self.reply = None
        if not reply or "error" in msgspec.json.decode(reply):
            raise LoadError(f"{subject} failed: {reply.decode() or 'JetStream is off'}")

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self.pair.run.fail("a client was disconnected")

    def data_received(self, data: bytes) -> None:
        # No payload of ours holds a line break, so an HMSG is a fixed number of lines.
        *lines, partial = (self.partial + data).split(b"\r\n")
        payloads, head, at = [], b"", 0
        while at < len(lines):
            line = lines[at]
            if span := 5 if line.startswith(b"HMSG") else 2 if line.startswith(b"MSG") else 0:
                if at + span > len(lines):
                    break
                head, at = line, at + span
                payloads.append(lines[at - 1])
                continue
            if line == b"PING":
                self.transport.write(b"PONG\r\n")
            elif not line.startswith(b"INFO"):
                self.pair.run.fail(f"the server said {line[:200]!r}")
            at += 1
        self.partial = b"\r\n".join([*lines[at:], partial])
        if payloads and self.reply:
            self.reply.set_result(payloads[0])
        elif payloads:
            self.take(payloads, head)

    def take(self, payloads: list[bytes], last_head: bytes) -> None:
        raise NotImplementedError


class Publisher(Client):
    def __init__(self, pair: Pair, subject: str) -> None:
        super().__init__(pair, pair.sender)
        pair.send = self.send
        header = len(HEADER % (self.name, 0))
        head = b"HPUB %s %s %d %d\r\n" % (
            subject.encode(),
            self.name,
            header,
            header + len(pair.body(0)),
        )
        self.form = head + HEADER + b"%s\r\n"

    def send(self, numbers: range) -> None:
        body = self.pair.body
        self.transport.write(
            b"".join([self.form % (self.name, n, body(n).encode()) for n in numbers])
        )

    def take(self, payloads: list[bytes], last_head: bytes) -> None:
        for payload in payloads:
            if b'"error"' in payload or b'"duplicate"' in payload:
                self.pair.run.fail(f"{self.pair.sender} expected a PubAck, got {payload!r}")
        self.pair.acknowledged += len(payloads)
        self.pair.fill_window()


class Consumer(Client):
    def take(self, payloads: list[bytes], last_head: bytes) -> None:
        for payload in payloads:
            self.pair.receive(payload.decode())
        # One acknowledgement covers the batch, as one READ does.
        self.transport.write(b"PUB %s 0\r\n\r\n" % last_head.split()[3])


async def connect(pair: Pair, sender_at: str, recipient_at: str) -> None:
    # A stream for each recipient is JetStream's faster layout; one for all would flatter hubbub.
    stream, subject = pair.recipient, f"mail.{pair.recipient}"
    publisher = Publisher(pair, subject)
    await publisher.open(sender_at)
    await Consumer(pair, pair.recipient).open(recipient_at)
    storage = {"name": stream, "subjects": [subject], "storage": "file", "num_replicas": 1}
    await publisher.ask(f"$JS.API.STREAM.CREATE.{stream}", storage)
    consumer = {
        "durable_name": pair.recipient,
        "deliver_subject": pair.recipient,
        "ack_policy": "all",
    }
    await publisher.ask(
        f"$JS.API.CONSUMER.DURABLE.CREATE.{stream}.{pair.recipient}",
        {"stream_name": stream, "config": consumer},
    )
