"""The bytes under the four frames, and the heartbeat on a clock that can be pushed on."""

import asyncio
import tracemalloc
from contextlib import closing

import pytest

from hubbub.hub.doors.zeromq import zmtp
from hubbub.local.home import Home
from hubbub.protocol.frames import HubConfigure
from tests.hub.in_process import running_hub
from tests.hub.test_timers import PushedLoop
from tests.support.hubs import free_endpoint
from tests.support.waiting import PATIENCE

REGISTER = zmtp.message(b"", b"alpha", b"register", b"")
PING = zmtp.control(b"PING", bytes(2))


def test_a_message_may_arrive_a_byte_at_a_time():
    reader, frames = zmtp.Reader(lambda _: 300), [b"", b"a", b"b", b"c" * 300]
    data = zmtp.GREETING + zmtp.message(b"x" * 301, b"y") + PING + zmtp.message(*frames)
    assert [item for byte in data for item in reader.feed(bytes([byte]))] == [
        ([b"", b"y"], 2, (0, 300)),
        (b"PING", bytes(2)),
        (frames, 4, None),
    ]


def test_a_frame_over_the_limit_is_never_held():
    reader, piece = zmtp.Reader(lambda _: 1 << 20), bytes(1 << 16)
    assert not list(reader.feed(zmtp.GREETING + b"\x03" + (1 << 40).to_bytes(8, "big")))
    tracemalloc.start()
    try:
        assert not [item for _ in range(200) for item in reader.feed(piece)]
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture
def play(home):
    async def serve(opening, scene):
        place, endpoint = Home(home), free_endpoint()
        async with running_hub(place) as hub:
            hub.manage(HubConfigure(open_zeromq=endpoint))
            reader, writer = await asyncio.open_connection("127.0.0.1", endpoint.split(":")[2])
            try:
                writer.write(opening)
                await asyncio.wait_for(scene(reader, writer), 200 + PATIENCE)
            finally:
                writer.close()

    with closing(PushedLoop()) as loop:
        yield lambda opening, scene: loop.run_until_complete(serve(opening, scene))


def test_a_peer_is_kept_while_it_answers_and_dropped_after_30_silent_seconds(play):
    async def scene(reader, writer):
        loop = asyncio.get_running_loop()
        await reader.readuntil(b"registered")
        for _ in range(8):
            loop.ahead += 10
            await reader.readuntil(PING)
            writer.write(zmtp.control(b"PONG", b"") + zmtp.control(b"PING", b"\0\0mine"))
            await reader.readuntil(zmtp.control(b"PONG", b"mine"))
        loop.ahead += 30
        assert await reader.read() == b""

    play(zmtp.GREETING + zmtp.READY + REGISTER, scene)


def test_a_peer_that_knows_no_heartbeat_is_kept_and_gets_its_mail(play):
    async def scene(reader, writer):
        await reader.readuntil(b"registered")
        for text in (b"one", b"two"):
            asyncio.get_running_loop().ahead += 70
            writer.write(zmtp.message(b"alpha", b"alpha", b"message", text))
            assert b"PING" not in await reader.readuntil(b"message\0\3" + text)

    play(zmtp.GREETING[:11] + b"\0" + zmtp.GREETING[12:] + zmtp.READY + REGISTER, scene)


@pytest.mark.parametrize(
    "opening",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        zmtp.GREETING.replace(b"NULL\0", b"CURVE"),
        zmtp.GREETING + REGISTER,
        zmtp.GREETING + PING,
        zmtp.GREETING + zmtp.READY + zmtp.control(b"PING", bytes(5000)),
    ],
    ids=["http", "curve", "no handshake", "wrong handshake", "long command"],
)
def test_another_protocol_is_hung_up_on(play, opening):
    async def scene(reader, _):
        assert await reader.read() in (b"", zmtp.GREETING)

    play(opening, scene)
