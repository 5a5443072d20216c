"""A cluster that a release left stopped opens whole, whichever hub is started first."""

import pytest

from tests.compat import clusters, homes

ARCHIVES = sorted(clusters.FOLDER.glob("*.tar.xz"))


@pytest.mark.parametrize(
    "order",
    [("last", "early", "killed", "new"), ("early", "last", "killed"), ("new", "killed", "last")],
    ids="-".join,
)
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_cluster_is_whole_and_work_goes_on(scratch, archive, order):
    with clusters.opened(scratch, archive, {"cluster.timeout": 3}) as (cluster, start, expected):
        hubs = [start(name) for name in order]
        for hub in hubs:
            assert list(homes.differences(expected, clusters.answers(hub))) == []
        ann, bob = hubs[0].script("ann"), hubs[-1].script("bob")
        first = min(expected["ann"], key=lambda message: message["ts"])
        assert ann.send(bob, "café ☕ first", key="once") == first["msg_id"]
        sent = bob.send(ann, "new")
        assert sent not in [message["msg_id"] for message in expected["bob"]]
        assert sent in [message["msg_id"] for message in ann.history()]
        cluster.agreed_digest()
