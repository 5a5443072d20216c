"""SIGKILL shows that the commit comes first. Only the system calls show that it was synced."""

import re

from tests.support.environment import require_program
from tests.support.hubs import Hub


def test_the_log_is_synced_between_a_send_and_its_acknowledgement(home, tmp_path):
    trace = tmp_path / "calls"
    calls = "trace=fsync,fdatasync,recvfrom,sendto"
    with Hub(home) as hub:
        hub.launch(require_program("strace"), "-y", "-s", "40", "-e", calls, "-o", str(trace))
        alpha = hub.script("alpha")
        alpha.call("MSG", to="alpha", content="hello")
        hub.stop()
    between = re.search(r"recvfrom[^\n]*MSG(.*?)sendto[^\n]*ACK", trace.read_text(), re.DOTALL)
    assert re.search(r"sync\(\d+<[^>]*hub\.db-wal>\) += 0", between[1])
