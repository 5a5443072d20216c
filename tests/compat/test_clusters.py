"""A cluster that a release left stopped opens whole, whichever hub is started first."""

import pytest

from tests.compat import clusters, homes
from tests.support.waiting import PATIENCE

ARCHIVES = sorted(clusters.FOLDER.glob("*.tar.xz"))
GONE = ("guest", "keyed")
# Stands for a later release in which a rule has changed.
STRICTER = """
from hubbub.core.table import RULES
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Send

def refuse(*_):
    raise HubbubError("NOT_ALLOWED", "No mail under these rules.")

RULES[Send] = RULES[Send]._replace(handler=refuse)
"""


@pytest.mark.parametrize(
    "order",
    [("last", "early", "killed", "new"), ("new", "killed", "last")],
    ids="-".join,
)
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_cluster_is_whole_and_work_goes_on(scratch, archive, order):
    with clusters.opened(scratch, archive, {"cluster.timeout": 3}) as (cluster, start, expected):
        hubs = [hub for name in order for hub in start(name)]
        for hub in hubs:
            assert list(homes.differences(expected, clusters.answers(hub))) == []
        ann, bob = hubs[0].script("ann"), hubs[-1].script("bob")
        first = min(expected["ann"], key=lambda message: message["ts"])
        assert ann.send(bob, "café ☕ first", key="once") == first["msg_id"]
        sent = bob.send(ann, "new")
        assert sent not in [message["msg_id"] for message in expected["bob"]]
        assert sent in [message["msg_id"] for message in ann.history()]
        # The sessions that the killed hub held are over.
        assert {agent["name"] for agent in ann.call("WHO")["list"]}.isdisjoint(GONE)
        cluster.agreed_digest()


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_old_entries_are_not_applied_under_rules_that_would_refuse_them(scratch, archive):
    opened = clusters.opened(scratch, archive, {"cluster.timeout": PATIENCE}, STRICTER)
    with opened as (cluster, start, expected):
        for hub in start("early", "new", "last", "killed"):
            assert list(homes.differences(expected, clusters.answers(hub))) == []
        cluster.agreed_digest()
