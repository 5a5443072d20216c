"""A hub leaves a NATS server that is of no use, although its connection stays open."""

import asyncio
import signal
import socket
from types import SimpleNamespace

import pytest

from hubbub.hub.cluster.joining import check_history
from hubbub.hub.cluster.members import Membership
from hubbub.hub.cluster.stream import Stream, TrimmedError
from hubbub.hub.settings import SETTINGS
from hubbub.protocol.errors import HubbubError
from tests.support.nats import Server, free_network
from tests.support.waiting import PATIENCE, eventually

PLAIN = "host: $ADDRESS\n"
STORING = PLAIN + "jetstream { store_dir: $STORE }\n"
VALUES = {key: setting.default for key, setting in SETTINGS.items()} | {"cluster.replicas": 1}


def listens(server):
    with socket.socket() as probe:
        return probe.connect_ex((server.address, 4222)) == 0


@pytest.fixture
def servers(scratch):
    """The first answers pings and has no stream to offer, like one that is cut off."""
    network = free_network()
    pair = [Server(scratch / str(n), network, n, text) for n, text in ((1, PLAIN), (2, STORING))]
    try:
        for server in pair:
            server.start()
        eventually(lambda: all(map(listens, pair)))
        yield pair
    finally:
        for server in pair:
            server.kill()


async def jam(server, stream):
    server.process.send_signal(signal.SIGSTOP)
    for _ in range(16):
        await stream.client.publish("nobody", bytes(stream.room))


@pytest.mark.parametrize("jammed", [False, True], ids=["no leader", "unsent data"])
def test_a_hub_moves_to_the_server_that_works(servers, jammed):
    async def run():
        stream = Stream(SimpleNamespace(values=VALUES, cluster_urls=[each.url for each in servers]))
        await stream.connect()
        if jammed:
            await jam(servers[0], stream)
        await asyncio.wait_for(stream.persist(stream.create), PATIENCE)
        assert stream.client.connected_url.hostname == servers[1].address
        await stream.client.close()

    asyncio.run(run())


def test_a_deposed_leaders_short_log_is_not_taken_for_a_lost_one():
    lengths = [5, 5, 9]

    async def bounds():
        return 1, lengths.pop(0)

    async def entry(position):
        raise TrimmedError

    stream, members = SimpleNamespace(bounds=bounds, entry=entry), Membership(applied=8)
    with pytest.raises(HubbubError, match="lost entries"):
        asyncio.run(check_history(stream, members))
    asyncio.run(check_history(stream, members, doubt=PATIENCE))
    assert not lengths
