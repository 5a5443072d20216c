"""What agents do together, with each of them on another hub."""

import json
import secrets
from contextlib import ExitStack

import hubbub
from hubbub.keys.key import Key
from tests.hub.cluster.lone import PAYLOAD_BYTES
from tests.support.nats import SECRET
from tests.support.peers import bodies
from tests.support.waiting import PATIENCE, eventually

API = {"id": "api", "name": "api"}
ADMIN_KEY = "an-admin-key-for-tests-alone"
SETTINGS = {
    "market.min_age": 0,
    "market.same_owner_rated": "true",
    "court.min_transactions": 0,
    "admin.key": ADMIN_KEY,
    "limits.rate": "off",
    "court.evidence_period": 0.1,
}


def test_three_hubs_that_start_together_are_one_hub(new_cluster, nats, cli):
    cluster = new_cluster(3, SETTINGS).start_together()
    hubs = cluster.hubs
    ann, bob, cy = (
        hub.script(n, project=API) for hub, n in zip(hubs, ("ann", "bob", "cy"), strict=True)
    )
    assert len({each.welcome["hub"] for each in (ann, bob, cy)}) == 1
    a_deal_and_a_case(hubs)
    teamwork(ann, bob, cy)
    a_coding_agent_is_woken(hubs[2], ann)
    a_dashboard_is_nudged(hubs[1], ann, cy)
    chunk, letter = large_things(ann, bob)
    hubs[1].websocket().identify("visitor").begin(
        "ADMIN_APPROVE", pubkey=Key.generate("k").pubkey, note="by-the-admin", admin_key=ADMIN_KEY
    )
    eventually(lambda: "by-the-admin" in str(ann.request("ADMIN_LIST")), "the approval")
    eventually(lambda: b"by-the-admin" in nats.stored_bytes(cluster.name), "NATS to write")
    stored = nats.stored_bytes(cluster.name)
    assert letter[:64].encode() in stored
    assert chunk[:64].encode() not in stored
    assert ADMIN_KEY.encode() not in stored
    mail_is_deleted_and_dropped(cluster, ann, bob)
    cluster.agreed_digest()
    status_shows_the_members_and_no_password(cli, hubs[1])


def a_deal_and_a_case(hubs):
    with ExitStack() as stack:
        buyer, seller, *judges = (
            stack.enter_context(
                hubbub.Client(f"trader{n}", register=True, home=hubs[n % 3].home, timeout=PATIENCE)
            )
            for n in range(5)
        )
        seller.register_skills([{"capability": "review"}])
        for judge in judges:
            judge.register_skills([{"capability": "judging"}])
        assert len(buyer.search_skills("review")) == 1
        good, bad = (buyer.propose("trader1", task, stake=5) for task in ("good", "bad"))
        for work in (good, bad):
            seller.accept(work.id)
        buyer.complete(good.id)
        earned = judges[0].rating("trader1").rating
        assert earned > 1200
        case = buyer.file_case(bad.id, "not done")
        for judge in judges:
            judge.arbitrate(case.id, True)
        eventually(lambda: seller.case(case.id).phase == "deliberation", "the evidence to close")
        for judge in judges:
            judge.vote(case.id, "disputant", "clear")
        assert {each.case(case.id).phase for each in (buyer, seller, judges[0])} == {"resolved"}
        (after,) = {each.rating("trader1").rating for each in (buyer, seller, judges[0])}
        assert after < earned


def teamwork(ann, bob, cy):
    asked = [(each, each.begin("CLAIM", paths=["src/*.py"])) for each in (ann, bob, cy)]
    assert sorted(each.reply(rid)["type"] for each, rid in asked) == ["CLAIMS", "ERROR", "ERROR"]

    ann.call("MSG", content="a wall", wall="project")
    hive = bob.call("HIVE", members=["ann", "cy"])["channel"]
    ann.send(hive, "in the hive")
    assert {"a wall", "in the hive"} <= set(bodies(cy.inbox()))
    cy.call("HIVE_END")
    ann.refused("CHANNEL_NOT_FOUND", "MSG", to=hive, content="too late")

    ann.call("TALK_START", **{"with": "bob"}, content="hello")
    waiting = ann.begin("TALK", wait=PATIENCE)
    assert ann.is_waiting(waiting)
    bob.call("MSG", content="hello to you", talk=True)
    assert bodies(ann.reply(waiting)["messages"]) == ["hello to you"]
    bob.call("TALK_END")


def a_coding_agent_is_woken(hub, sender):
    seat = {"host": "claude", "machine": "m", "worktree": "/api", "label": "coder", "session": "s"}
    coder = hub.local().identify("alice", kind="model", seat=seat, resident=True, project=API)
    coder.call("TURN", event="stop")
    waiting = coder.begin("WAKE", wait=PATIENCE)
    assert coder.is_waiting(waiting)
    sender.send(coder, "wake up")
    assert coder.reply(waiting)["number"]
    assert coder.call("TURN", event="prompt")["announce"]


def a_dashboard_is_nudged(hub, one, other):
    with hub.person(events=True) as watcher:
        watcher.call("OVERVIEW")
        one.send(other, "news")
        watcher.next_event("CHANGED")


def large_things(sender, receiver):
    data, letter = (secrets.token_hex(2 * PAYLOAD_BYTES) for _ in range(2))
    receiver.call("TRANSFER", action="open", side="receive", peer=sender.id, tid="t1")
    far = sender.call("TRANSFER", action="open", side="send", peer=receiver.id, tid="t1")
    assert far["peer_open"]
    chunks = [json.dumps({"tid": "t1", "idx": n, "data": data}) for n in range(3)]
    sent = [sender.begin("FILE_CHUNK", to=receiver.id, content=each) for each in chunks]
    assert [receiver.next_event("FILE_CHUNK")["content"] for _ in chunks] == chunks
    assert {sender.reply(rid)["type"] for rid in sent} == {"ACK"}
    receiver.call("TRANSFER", action="close", side="receive", peer=sender.id, tid="t1")
    sender.refused("PARTNER_ABSENT", "FILE_CHUNK", to=receiver.id, content=chunks[0])
    assert receiver.show(sender.send(receiver, letter))["content"] == letter
    return data, letter


def mail_is_deleted_and_dropped(cluster, ann, bob):
    regretted, old, unread = (ann.send(bob, f"quince {n}") for n in range(3))
    assert len(bob.search("quince")) == 3
    for party in (bob, ann):
        party.call("DELETE", msg_id=regretted)
    bob.read(old)
    cluster.configure({"retention.bytes": 1})
    for party in (ann, bob):
        eventually(lambda party=party: len(party.search("quince")) == 1, "the sweep")
    assert bodies(ann.search("quince")) == [bob.show(unread)["content"]]


def status_shows_the_members_and_no_password(cli, hub):
    home = {"HUBBUB_HOME": hub.home}
    shown = cli("hub", "status", env=home).stdout
    members = [line for line in shown.splitlines() if line.startswith("    hub-")]
    assert len(members) == 3
    assert all(" lag " in line for line in members)
    assert sum("leads" in line for line in members) == 1
    assert [line.split()[0] for line in members if "this hub" in line] == ["hub-1"]
    refusal = hub.local().refused(
        "INVALID_SETTING", "HUB_CONFIGURE", set={"cluster.url": f"nats://a:{SECRET}@127.0.0.1:1"}
    )
    assert refusal["details"] == {"key": "cluster.url"}
    assert SECRET not in f"{shown}{hub.status()}{refusal}{(hub.home / 'hub.log').read_text()}"
