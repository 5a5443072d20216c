"""Black-box load generator for a server that speaks the agentchat protocol.

Switch the server's rate limits off first. Prints one JSON object, or exits 1 on any
lost, repeated, reordered or altered message, ERROR frame or dropped connection.

A delivery is a message arriving at someone other than its sender. Echoes are checked
but not counted. When `generator_cpu` nears 1.0 this program is the limit: the rate is
then a lower bound, and `server_cpu_us_per_delivery` is the figure to compare.
"""

import argparse
import asyncio
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import msgspec
import psutil
import uvloop
from picows import WSError, WSFrame, WSListener, WSMsgType, WSTransport, ws_connect

BODY_BYTES = 200
PAIRS, PAIR_WINDOW = 50, 8
CHANNEL, MEMBERS, SPEAKERS, SPEAKER_WINDOW = "#general", 100, 10, 4
IDLE_CONNECTIONS, CROWD = 2000, 10_000
WARM_UP_S, SETTLE_S, PATIENCE_S = 0.5, 0.2, 10.0
Report = dict[str, float]


class LoadError(Exception):
    """The server did something that makes the measurement worthless."""


class Frame(msgspec.Struct, gc=False):
    type: str
    sender: str = msgspec.field(default="", name="from")
    content: str = ""
    agent_id: str = ""


class Flight(msgspec.Struct):
    stream: "Stream"
    number: int
    body: str
    owed: int
    payload: bytes = b""


def masked(payload: bytes) -> bytes:
    """Return a client text frame; the payload must be 126 to 65,535 bytes long."""
    size, key = len(payload), random.randbytes(4)
    hidden = int.from_bytes(payload) ^ int.from_bytes((key * (size // 4 + 1))[:size])
    return b"\x81\xfe" + size.to_bytes(2) + key + hidden.to_bytes(size)


def make_prose() -> list[str]:
    """Return repeatable text with Zipf-like word counts, so a search index has real work."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(3, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    text = " ".join(rng.choices(words, weights, k=250_000))
    return [text[at : at + BODY_BYTES] for at in range(0, len(text) - BODY_BYTES, BODY_BYTES)]


PROSE = make_prose()
decode = msgspec.json.Decoder(Frame).decode
encode = msgspec.json.Encoder().encode


@dataclass
class Run:
    url: str
    server: psutil.Process
    seconds: float
    failure: asyncio.Future[Report]
    streams: dict[str, "Stream"] = field(default_factory=dict)
    parsed: dict[bytes, Flight] = field(default_factory=dict)
    deliveries: int = 0
    sending: bool = True

    def fail(self, reason: str) -> None:
        if not self.failure.done():
            self.failure.set_exception(LoadError(reason))

    def server_usage(self) -> tuple[float, int]:
        """Return CPU seconds and resident bytes of the server and its descendants."""
        family = [self.server, *self.server.children(recursive=True)]
        cpu = sum(sum(process.cpu_times()[:4]) for process in family)
        return cpu, sum(process.memory_info().rss for process in family)


class Peer(WSListener):
    transport: WSTransport

    def __init__(self, run: Run) -> None:
        self.run, self.id, self.fragments = run, "", b""
        self.next_from: dict[Stream, int] = {}
        self.replies: dict[str, asyncio.Future[Frame]] = {}
        self.on_delivery: Callable[[], None] | None = None

    async def ask(self, request: dict[str, str], reply_type: str) -> Frame:
        self.replies[reply_type] = asyncio.get_running_loop().create_future()
        self.transport.send(WSMsgType.TEXT, encode(request))
        try:
            return await asyncio.wait_for(self.replies[reply_type], PATIENCE_S)
        except TimeoutError:
            raise LoadError(f"no {reply_type} in answer to {request}") from None

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self.run.fail(f"{self.id} was disconnected")

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        payload = self.fragments + frame.get_payload_as_bytes()
        self.fragments = b"" if frame.fin else payload
        if self.fragments:
            return
        # Copies of a message are usually the same bytes, so only the first is parsed.
        flight = self.run.parsed.get(payload) or self.parse(payload)
        if flight is None:
            return
        stream = flight.stream
        if (expected := self.next_from.get(stream)) != flight.number:
            self.run.fail(f"{self.id} expected message {expected}, got {flight.number}")
            return
        self.next_from[stream] += 1
        if self is not stream.sender:
            self.run.deliveries += 1
            if self.on_delivery:
                self.on_delivery()
        flight.owed -= 1
        if not flight.owed:
            stream.land(flight)

    def parse(self, payload: bytes) -> Flight | None:
        try:
            message = decode(payload)
        except msgspec.DecodeError:
            self.run.fail(f"{self.id} was closed or sent nonsense: {payload[:200]!r}")
            return None
        if message.type == "MSG" and (stream := self.run.streams.get(message.sender)):
            if flight := stream.flights.get(message.content):
                self.run.parsed.pop(flight.payload, None)
                self.run.parsed[payload], flight.payload = flight, payload
                return flight
            self.run.fail(f"{self.id} got a repeated or altered message: {payload[:200]!r}")
        elif message.type == "ERROR":
            self.run.fail(f"{self.id} received {payload.decode()}")
        elif reply := self.replies.pop(message.type, None):
            reply.set_result(message)
        return None


class Stream:
    """One sender's numbered messages, each owed once and in order to the whole audience."""

    def __init__(self, sender: Peer, to: str, audience: list[Peer], window: int) -> None:
        self.run, self.sender, self.to, self.window = sender.run, sender, to, window
        self.copies, self.sent, self.offset = len(audience), 0, len(self.run.streams) * 97
        self.flights: dict[str, Flight] = {}
        self.run.streams[sender.id] = self
        for peer in audience:
            peer.next_from[self] = 0

    def send(self) -> None:
        """Fill the window, in one write. With no window, send a single message."""
        if not self.run.sending:
            return
        frames = []
        for _ in range(self.window - len(self.flights) if self.window else 1):
            body = f"{self.sent} {PROSE[(self.sent + self.offset) % len(PROSE)]}"[:BODY_BYTES]
            self.flights[body] = Flight(self, self.sent, body, self.copies)
            self.sent += 1
            frames.append(masked(encode({"type": "MSG", "to": self.to, "content": body})))
        self.sender.transport.underlying_transport.write(b"".join(frames))

    def land(self, flight: Flight) -> None:
        if len(self.flights) == self.window:
            self.run.failure.get_loop().call_soon(self.send)
        del self.flights[flight.body], self.run.parsed[flight.payload]


async def connect(run: Run, count: int) -> list[Peer]:
    peers = [Peer(run) for _ in range(count)]
    for index, peer in enumerate(peers):
        peer.transport, _ = await ws_connect(lambda peer=peer: peer, run.url)
        welcome = await peer.ask({"type": "IDENTIFY", "name": f"load{index}"}, "WELCOME")
        peer.id = welcome.agent_id
    return peers


async def measure(run: Run, on_warm: Callable[[], None] = lambda: None) -> Report:
    """Fill every window, time the steady state, then wait for everything still owed."""
    for stream in run.streams.values():
        if stream.window:
            stream.send()
    await asyncio.sleep(WARM_UP_S)
    on_warm()
    cpu_before, _ = run.server_usage()
    before, own_before, started = run.deliveries, time.process_time(), time.perf_counter()
    await asyncio.sleep(run.seconds)
    elapsed, own_cpu = time.perf_counter() - started, time.process_time() - own_before
    cpu_after, rss = run.server_usage()
    deliveries, cpu = run.deliveries - before, cpu_after - cpu_before
    run.sending = False
    deadline = time.monotonic() + PATIENCE_S
    while owed := sum(len(stream.flights) for stream in run.streams.values()):
        if time.monotonic() > deadline:
            raise LoadError(f"loss: {owed} messages never reached everyone")
        await asyncio.sleep(0.01)
    await asyncio.sleep(SETTLE_S)  # A late duplicate still fails the run.
    if deliveries < 10:
        raise LoadError(f"only {deliveries} deliveries in the measured interval")
    return {
        "deliveries_per_s": deliveries / elapsed,
        "server_cpu_us_per_delivery": cpu / deliveries * 1e6,
        "server_cpu": cpu / elapsed,
        "generator_cpu": own_cpu / elapsed,
        "server_rss_mib": rss / 2**20,
    }


async def rtt(run: Run) -> Report:
    """One round trip is two deliveries: there and back."""
    near, far = both = await connect(run, 2)
    ping, pong = Stream(near, far.id, both, window=0), Stream(far, near.id, both, window=0)
    departures: list[float] = []

    def serve() -> None:
        departures.append(time.perf_counter())
        ping.send()

    near.on_delivery, far.on_delivery = serve, pong.send
    serve()
    report = await measure(run, on_warm=departures.clear)
    trips = sorted(end - start for start, end in pairwise(departures))
    return report | {f"rtt_p{p}_us": trips[len(trips) * p // 100] * 1e6 for p in (50, 99)}


async def pairs(run: Run) -> Report:
    peers = await connect(run, 2 * PAIRS)
    for sender, receiver in zip(peers[::2], peers[1::2], strict=True):
        Stream(sender, receiver.id, [sender, receiver], PAIR_WINDOW)
    return await measure(run)


async def fanout(run: Run) -> Report:
    members = await connect(run, MEMBERS)
    for member in members:
        await member.ask({"type": "JOIN", "channel": CHANNEL}, "JOINED")
    for speaker in members[:SPEAKERS]:
        Stream(speaker, CHANNEL, members, SPEAKER_WINDOW)
    return await measure(run)


async def idle(run: Run) -> Report:
    _, rss_before = run.server_usage()
    peers = await connect(run, IDLE_CONNECTIONS)
    await asyncio.sleep(run.seconds)
    _, rss = run.server_usage()
    return {
        "server_rss_empty_mib": rss_before / 2**20,
        "server_rss_mib": rss / 2**20,
        "rss_kib_per_connection": (rss - rss_before) / len(peers) / 1024,
    }


async def crowd(run: Run) -> Report:
    """A connection is held if it still answers after all the others have been made."""
    _, rss_before = run.server_usage()
    # A hundred at a time, since one login after another would take most of a minute.
    groups = await asyncio.gather(*(connect(run, CROWD // 100) for _ in range(100)))
    peers = [peer for group in groups for peer in group]
    await asyncio.sleep(run.seconds)
    _, rss = run.server_usage()
    answers = await asyncio.gather(*(peer.ask({"type": "PING"}, "PONG") for peer in peers))
    return {"held": len(answers), "rss_kib_per_connection": (rss - rss_before) / CROWD / 1024}


SCENARIOS = {scenario.__name__: scenario for scenario in (rtt, pairs, fanout, idle, crowd)}


async def run_scenario(name: str, url: str, pid: int, seconds: float) -> Report:
    run = Run(url, psutil.Process(pid), seconds, asyncio.get_running_loop().create_future())
    work = asyncio.create_task(SCENARIOS[name](run))
    await asyncio.wait([work, run.failure], return_when=asyncio.FIRST_COMPLETED)
    run.failure.cancel()  # From here on, disconnections are our own.
    return work.result() if run.failure.cancelled() else run.failure.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True, help="ws://127.0.0.1:PORT")
    parser.add_argument("--pid", required=True, type=int, help="the server's process id")
    parser.add_argument("--scenario", required=True, choices=SCENARIOS)
    parser.add_argument("--seconds", type=float, default=5.0, help="time to measure for")
    args = parser.parse_args()
    try:
        report = uvloop.run(run_scenario(args.scenario, args.url, args.pid, args.seconds))
    except (LoadError, OSError, WSError, psutil.Error) as error:
        sys.exit(f"wsload: FAILED: {error}")
    print(encode({"scenario": args.scenario} | {k: round(report[k], 2) for k in report}).decode())


if __name__ == "__main__":
    main()
