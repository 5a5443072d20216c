import time

from tests.e2e.proc import context_switches
from tests.support.waiting import eventually

# Anything that polls does so more often than this.
QUIET_SECONDS = 2.5


def test_an_idle_hub_never_wakes(hub):
    waiter, guest = hub.script("waiter", events=True), hub.stock("guest")
    waiter.read(guest.exchange("MSG", to="@waiter", content="hello")[0]["msg_id"])
    assert waiter.is_waiting(waiter.begin("INBOX", wait=3600))

    def sleeps_undisturbed():
        before = context_switches(hub.pid)
        time.sleep(QUIET_SECONDS)
        return context_switches(hub.pid) == before

    # The first try may catch work that the message left behind, such as indexing it.
    eventually(sleeps_undisturbed, "the hub to stay asleep")
    before = context_switches(hub.pid)
    waiter.call("PING")
    eventually(lambda: context_switches(hub.pid) > before, "a real wake-up to be counted")
