"""A slow reader loses its connection, never its mail, and slows nobody else."""

import pytest

from tests.e2e.proc import peak_memory
from tests.support.peers import ids
from tests.support.presence import who

LARGE = "x" * (1 << 20)
# Far more than any bound on a connection's queue, with the kernel's buffers on top.
FLOOD = 200


def flood_until_dropped(sender, to, slow):
    sent = []
    while slow.id in who(sender):
        assert len(sent) < FLOOD, "the hub keeps queueing for a reader that does not read"
        sent.append(sender.send(to, LARGE))
    return sent


def test_a_slow_script_is_dropped_and_finds_all_its_mail(hub):
    sender, slow = hub.script("sender"), hub.script("slow", events=True)
    sent = flood_until_dropped(sender, slow, slow)
    events, _ = slow.until_closed()
    assert len(events) < len(sent)
    assert ids(hub.script("slow").whole_inbox()) == sent


@pytest.mark.parametrize("kind", ["stock", "native"])
def test_a_slow_guest_is_dropped_and_the_channel_goes_on(hub, kind):
    sender, member = hub.script("sender"), hub.script("member")
    slow = hub.stock("slow") if kind == "stock" else hub.websocket().identify("slow", events=True)
    slow.write({"type": "JOIN", "channel": "#general"})
    assert slow.receive()["type"] == "JOINED"
    for peer in (sender, member):
        peer.call("JOIN", channel="#general")
    sent = flood_until_dropped(sender, "#general", slow)
    assert ids(member.whole_inbox()) == sent


def test_a_client_that_asks_and_never_reads_does_not_swell_the_hub(hub):
    sender, greedy = hub.script("sender"), hub.script("greedy")
    msg_id = sender.send(greedy, LARGE)
    greedy.write(*[{"type": "SHOW", "msg_id": msg_id}] * 1000)
    # Each of these takes the hub at least once round its loop.
    for _ in range(50):
        sender.call("PING")
    assert peak_memory(hub.pid) < 300 << 20
    assert ids(hub.script("greedy").inbox()) == [msg_id]
