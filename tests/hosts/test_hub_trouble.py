"""Whatever has become of the hub, the host does its work."""

import shutil

from tests.hosts.checks import hook_complaints
from tests.hosts.rig.steps import Call, Held, Shell
from tests.support.peers import bodies


def test_a_host_works_on_while_the_hub_is_stopped_and_has_mail_again_afterwards(host, hub, ci):
    working = Held(Shell("expr 314000 + 159"))
    reporting = Held(Call("send_message", to="nightly-ci", body="Finished."))
    process = host.start("Work.", working, reporting)
    working.reached()
    hub.stop()
    working.release()

    worked = reporting.reached()
    assert "314159" in worked.news
    assert not hook_complaints(worked.news)
    hub.start()
    reporting.release()
    assert not hook_complaints(host.finish(process))
    assert bodies(hub.script("nightly-ci").inbox()) == ["Finished."]


def test_a_host_works_where_no_hub_can_start(host, hub):
    hub.stop()
    shutil.rmtree(hub.home)
    hub.home.write_text("A file stands where the home should be.")

    output = host.finish(host.start("Work.", Shell("expr 314000 + 159")))
    assert not hook_complaints(output)
    _, worked = host.model.requests
    assert "314159" in worked.news
