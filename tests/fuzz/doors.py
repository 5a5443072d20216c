"""Bytes into each door of a real hub, down to its store. Only the socket is left out."""

import asyncio
import functools
import json
import logging
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

from websockets.client import ClientProtocol
from websockets.frames import Opcode
from websockets.protocol import State as SocketState
from websockets.uri import parse_uri

from hubbub.core.commands import Boot, Configure
from hubbub.core.state import State
from hubbub.hub.commit_loop import CommitLoop
from hubbub.hub.doors.local import LineConnection
from hubbub.hub.doors.web import WebDoor
from hubbub.hub.doors.websocket import WebSocketConnection
from hubbub.hub.doors.zeromq import zmtp
from hubbub.hub.doors.zeromq.peer import Peer
from hubbub.hub.settings import Settings
from hubbub.hub.transactions import Transactions
from hubbub.store.connection import _connect, open_store

UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
ZMTP_HELLO = zmtp.GREETING + zmtp.control(b"READY", b"")
BEN = b'{"type":"IDENTIFY","name":"ben","native":1,"kind":"script","register":true,"login":"al"}'
NATIVE = b'{"type":"IDENTIFY","name":"al","native":1,"kind":"person","events":true,"project":%b}'
NATIVE %= b'{"id":"p","name":"p"}'
STOCK = b'{"type":"IDENTIFY","name":"guest"}'
BEFORE = b'{"type":"CREATE_CHANNEL","channel":"#c"}\n{"type":"MSG","to":"#c","content":"one"}'


class Wire(asyncio.Transport):
    """Takes all that is written to it at once."""

    def __init__(self):
        options = SimpleNamespace(setsockopt=lambda *_: None)
        super().__init__({"peername": ("127.0.0.1", 1), "socket": options})
        self.written, self.closed = b"", False

    def write(self, data):
        self.written += data

    def close(self):
        self.closed = True

    abort = close

    def is_closing(self):
        return self.closed

    def get_write_buffer_size(self):
        return 0

    def set_write_buffer_limits(self, *_):
        """Nothing is ever held back, so there is no flow to control."""

    pause_reading = resume_reading = set_write_buffer_limits


@functools.cache
def _empty_store():
    memory = sqlite3.connect(":memory:")
    with closing(open_store(os.path.abspath("empty.db"))) as db:
        db.backup(memory)
    return memory


def _converse(door, *pieces):
    """Return what a new hub writes in answer. Neither it nor its event loop may log an error."""
    errors = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(handler.format(record))
    logging.root.addHandler(handler)
    try:
        with closing(_connect(":memory:")) as db:
            _empty_store().backup(db)
            written = asyncio.run(_serve(db, door, pieces))
    finally:
        logging.root.removeHandler(handler)
    assert not errors, errors[0]
    return written


async def _serve(db, door, pieces):
    settings = Settings({"limits.rate": "off", "market.min_age": 0}, exposed=False)
    # Managing the hub would open ports and files of the fuzzer's choice, so it is only decoded.
    hub = CommitLoop(Transactions(State(db), "hub.db"), settings, lambda _: {"type": "HUB"})
    hub.run_now(Boot())
    hub.run_now(Configure(settings.rules))
    await _feed(hub, _lines(hub), [BEN + b"\n", BEFORE + b"\n"])
    wire = await _feed(hub, door(hub), pieces)
    await hub.finish()
    return wire.written


async def _feed(hub, connection, pieces):
    connection.connection_made(wire := Wire())
    for piece in filter(None, pieces):
        if not wire.closed:
            connection.data_received(piece)
        while hub._scheduled:  # noqa: ASYNC110 (each pass runs one turn)
            await asyncio.sleep(0)
    return wire


def _lines(hub):
    return LineConnection(hub, None)


def _web(hub):
    return WebSocketConnection(WebDoor(hub, None, {"/health": lambda _: (200, "text/plain", "")}))


def _cut(data):
    """Bytes may arrive in any pieces."""
    place = sum(data) % (len(data) + 1)
    return data[:place], data[place:]


def _check_frame(raw):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    frame = json.loads(raw.decode(), parse_constant=refuse)
    assert isinstance(frame["type"], str)
    assert frame.get("code") != "INTERNAL_ERROR"


def _check_lines(written):
    *lines, rest = written.split(b"\n")
    assert not rest
    for line in lines:
        _check_frame(line)


def _check_websocket(written):
    client = ClientProtocol(parse_uri("ws://localhost"), state=SocketState.OPEN, max_size=None)
    client.receive_data(written.partition(b"\r\n\r\n")[2])
    assert not client.parser_exc, client.parser_exc
    for event in client.events_received():
        if event.opcode is Opcode.TEXT:
            _check_frame(bytes(event.data))


def masked(payload, first=0x81):
    """A key of zeros leaves the payload readable, and so mutable."""
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2, "big")
    return bytes([first]) + length + bytes(4) + payload


def lines(data):
    _check_lines(_converse(_lines, *_cut(data)))


def native(data):
    written = _converse(_lines, NATIVE + b"\n", data + b"\n")
    assert b"WELCOME" in written
    _check_lines(written)


def stock(data):
    written = _converse(_web, UPGRADE, masked(STOCK), *map(masked, data.split(b"\n")))
    assert b"WELCOME" in written
    _check_websocket(written)


def websocket(data):
    _check_websocket(_converse(_web, UPGRADE, *_cut(data)))


def http(data):
    written = _converse(_web, *_cut(data))
    assert not written or written.startswith(b"HTTP/1.1 ")
    assert not written.startswith(b"HTTP/1.1 500")


def zeromq(data):
    written = _converse(lambda hub: Peer(hub, "tcp://127.0.0.1:9000"), *_cut(data))
    for item in zmtp.Reader(lambda _: len(written)).feed(written):
        assert isinstance(item, zmtp.Control) or item.length == zmtp.FRAMES
    assert b"INTERNAL_ERROR" not in written or b"INTERNAL_ERROR" in data
