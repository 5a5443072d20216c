"""SIGKILL shows that the commit comes first. Only the system calls show that it was synced."""

import re

from tests.support.environment import require_program
from tests.support.hubs import Hub

CALLS = "trace=fsync,fdatasync,pwrite64,read,recvfrom,write,writev,sendto,sendmsg"
ON_A_SOCKET = r"(?:write|writev|sendto|sendmsg)\(\d+<(?:socket|TCP|UNIX)"
ON_THE_LOG = r"^(\w+)\(\d+<[^>]*hub\.db-wal>(.*)"


def assert_synced_before(trace, body, sign):
    """The body went to the write-ahead log, and all of that log was synced, before `sign` left."""
    sent = re.search(rf"^{ON_A_SOCKET}.*{sign}", trace, re.MULTILINE)
    assert sent, f"{sign} was never sent"
    calls = re.findall(ON_THE_LOG, trace[: sent.start()], re.MULTILINE)
    assert any(name == "pwrite64" and body in rest for name, rest in calls)
    name, rest = calls[-1]
    assert name in ("fsync", "fdatasync")
    assert rest.endswith("= 0")


def test_a_message_is_synced_before_its_acknowledgement_and_before_any_copy(home, tmp_path):
    trace = tmp_path / "calls"
    with Hub(home) as hub:
        hub.launch(require_program("strace"), "-y", "-s", "9000", "-e", CALLS, "-o", str(trace))
        alpha, ann, ben = hub.script("alpha"), hub.stock("ann"), hub.stock("ben")
        alpha.write({"type": "MSG", "rid": "the-ack", "to": "alpha", "content": "to-myself"})
        assert alpha.reply("the-ack")["type"] == "ACK"
        alpha.send(ben, "from-native")
        ben.frames()
        ann.exchange("MSG", to=ben.id, content="from-stock")
        for peer in (ann, ben):
            peer.exchange("JOIN", channel="#general")
        ann.exchange("MSG", to="#general", content="for-everyone")
        hub.stop()
    calls = trace.read_text()
    assert_synced_before(calls, "to-myself", "the-ack")
    for body in ("from-native", "from-stock", "for-everyone"):
        assert_synced_before(calls, body, body)
