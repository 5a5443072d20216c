"""The Conversations view, in Chromium, against a real hub."""

import base64
import json

import pytest
from playwright.sync_api import expect

from tests.apps.dashboard.browser import PHONE, show
from tests.apps.dashboard.scene import agent, trip_brake
from tests.support.peers import bodies

MARKUP = """<script>window.ran = true</script> <img src=x onerror="window.ran = true">

[run](javascript:window.ran=true) [page](/ws) ![pixel](http://127.0.0.1:1/pixel.png)

</div></article><article class="msg"><header>alice</header> &#x202e;olleh

[unseen]: https://example.org/do-this"""


@pytest.fixture
def api(hub):
    return agent(hub, "claude-api")


@pytest.fixture
def web(hub):
    return agent(hub, "codex-web")


@pytest.fixture
def alice(hub):
    return hub.person()


def visit(page, title):
    show(page, "conversations")
    page.get_by_role("navigation", name="Conversations").get_by_text(title, exact=True).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()


def row(page, msg_id):
    return page.locator(f"[data-id={msg_id}]")


def state(page, msg_id):
    return row(page, msg_id).locator(".msg-state")


def box(page):
    return page.get_by_role("textbox", name="Message")


def write(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def test_agents_mail_is_shown_live_and_stays_unread(page, api, web):
    first = api.send(web, "Use **sid**:\n\n```diff\n-old\n+new\n```\nSee https://example.org/a")
    show(page, "conversations")
    page.locator(".conv-row").click()
    expect(row(page, first).locator("header")).to_contain_text("claude-apiagent")
    expect(row(page, first).locator("strong")).to_have_text("sid")
    expect(row(page, first).locator(".diff-added")).to_have_text("+new")
    expect(row(page, first).get_by_role("link")).to_have_attribute("rel", "noopener noreferrer")
    row(page, first).get_by_role("button", name="Source").click()
    expect(row(page, first)).to_contain_text("Use **sid**:")

    box(page).fill("Half a thought")
    second = api.send(web, "And the token?")
    expect(state(page, second)).to_have_text("queued")
    expect(state(page, first)).to_have_text("queued")
    assert [message["msg_id"] for message in web.inbox()] == [first, second]
    expect(state(page, first)).to_have_text("delivered")
    web.read(first)
    expect(state(page, first)).to_have_text("read")
    expect(box(page)).to_be_focused()

    page.reload()
    expect(box(page)).to_have_value("Half a thought")
    page.get_by_role("combobox", name="To").select_option(label="claude-api")
    box(page).press("Enter")
    expect(page.locator(".msg.own")).to_contain_text("Half a thought")
    assert bodies(api.inbox()) == ["Half a thought"]
    assert bodies(web.inbox()) == ["And the token?"]


def test_the_person_starts_withdraws_and_answers_on_a_phone(page, api):
    page.set_viewport_size(PHONE)
    show(page, "conversations")
    expect(page.get_by_text("No conversations yet")).to_be_visible()
    page.get_by_role("button", name="New").click()
    page.get_by_role("combobox", name="To").fill("nobody")
    write(page, "Drop the table")
    page.locator(".failed").get_by_role("button", name="Edit").click()
    page.get_by_role("combobox", name="To").fill("claude-api")
    box(page).press("Enter")

    own = page.locator(".msg.own")
    own.get_by_role("button", name="Withdraw").click()
    expect(own.locator(".msg-state")).to_have_text("withdrawn")
    expect(page.get_by_role("searchbox")).to_be_hidden()
    assert api.inbox() == []

    question = api.send("alice", "Which table?", question=True)
    expect(state(page, question)).to_have_text("read")
    row(page, question).get_by_role("button", name="Reply").click()
    write(page, "None")
    expect(state(page, question)).to_have_text("answered")
    row(page, question).get_by_role("button", name="Thread").click()
    expect(page.locator(".msg-body")).to_have_text(["Which table?", "None"])
    write(page, "Sorry")
    expect(page.locator(".msg-body")).to_have_text(["Which table?", "None", "Sorry"])
    assert [message["in_reply_to"] for message in api.inbox()] == [question, question]


def test_a_message_crosses_a_lost_reply_and_a_restart_once(page, hub, alice, api):
    alice.call("CREATE_CHANNEL", channel="#release")
    api.call("JOIN", channel="#release")
    acks = []

    def lose_the_first_ack(socket):
        server = socket.connect_to_server()

        def relay(text):
            if "duplicate" in (frame := json.loads(text)):
                acks.append(frame["duplicate"])
                if len(acks) == 1:
                    return socket.close()
            return socket.send(text)

        server.on_message(relay)

    page.route_web_socket("**/ws?*", lose_the_first_ack)
    page.reload()
    visit(page, "#release")
    write(page, "Stored, but never confirmed")
    expect(page.locator(".msg")).to_have_count(1)
    expect(page.locator(".conv-pending li")).to_have_count(0)
    assert acks == [False, True]

    hub.stop()
    write(page, "Written in an outage")
    page.reload()
    hub.start()
    sent = ["Stored, but never confirmed", "Written in an outage"]
    expect(page.locator(".msg-body")).to_have_text(sent)
    expect(page.locator(".conv-pending li")).to_have_count(0)
    assert bodies(agent(hub, "claude-api").inbox()) == sent


def test_a_long_conversation_is_paged_searched_and_read_only_where_seen(page, alice, api):
    texts = ["the needle" if number == 5 else f"note {number}" for number in range(220)]
    rids = [api.begin("MSG", to="alice", content=text) for text in texts]
    ids = [api.reply(rid)["msg_id"] for rid in rids]
    show(page, "conversations")
    page.get_by_role("searchbox").fill("NEEDLE")
    page.locator(".conv-result").click()
    expect(row(page, ids[5])).to_be_focused()
    expect(row(page, ids[6])).to_be_in_viewport()
    expect(state(page, ids[5])).to_have_text("read")
    assert api.call("SHOW", msg_id=ids[40])["state"] == "queued"

    page.get_by_role("button", name="Jump to latest").click()
    expect(row(page, ids[-1])).to_be_in_viewport()
    for oldest in (170, 120, 70):
        page.get_by_role("button", name="Show older messages").click()
        expect(row(page, ids[oldest - 1])).to_be_attached()
        expect(row(page, ids[oldest])).to_be_in_viewport()
    expect(page.locator(".msg")).to_have_count(150)

    place = row(page, ids[70]).bounding_box()
    news = api.send(alice, "news")
    page.get_by_role("searchbox").fill("")
    expect(page.get_by_role("navigation", name="Conversations")).to_contain_text("news")
    assert row(page, ids[70]).bounding_box() == place
    assert api.call("SHOW", msg_id=news)["state"] == "queued"


def test_bodies_attachments_and_senders_are_shown_for_what_they_are(page, hub, alice, api, web):
    api.call("CREATE_CHANNEL", channel="#release")
    show(page, "conversations/new")
    page.get_by_role("button", name="Join #release").click()
    expect(page.get_by_role("heading", name="#release", level=1)).to_be_visible()
    show(page, "overview")
    picture = b"<svg onload='window.ran = true'/>" + bytes(range(256)) * 5000
    files = [{"name": "<b>.svg", "data": base64.b64encode(picture).decode()}]
    nested = api.send("#release", "> " * 100 + "deep down")
    table = api.send("#release", "|a|b|\n|-|-|\n|1|2|")
    sparse = api.send("#release", "|a" * 50 + "\n" + "|-" * 50 + "\nx" * 25)
    record = {"a": '<b>, "{x}": [', "long": 12345678901234567890, "list": [1, {}, []]}
    data = api.send("#release", json.dumps(record), content_type="json")
    binary = api.send("#release", "/wBh", content_type="bytes")
    huge = api.send("#release", "*a [" * 60_000)
    markup = api.send("#release", MARKUP, attachments=files)
    visit(page, "#release")

    body = row(page, markup).locator(".msg-body")
    for text in ("<script>window.ran", "[run](javascript:", "\\u{202e}olleh", "[unseen]:"):
        expect(body).to_contain_text(text)
    expect(body.locator("script, img, svg, article, header")).to_have_count(0)
    expect(body.get_by_role("link")).to_have_text(["[image: pixel]", "https://example.org/do-this"])
    expect(row(page, nested)).to_contain_text("deep down")
    expect(row(page, table).locator("td")).to_have_text(["1", "2"])
    expect(row(page, sparse).locator(".md-plain")).to_contain_text("|a|a")
    assert row(page, data).locator("pre").text_content() == json.dumps(record, indent=2)
    expect(row(page, binary)).to_contain_text("Download 3 B of binary data")
    assert len(row(page, huge).inner_text()) < 4000
    row(page, huge).get_by_role("button", name="Show the first").click()
    assert len(row(page, huge).inner_text()) > 199_000

    with page.expect_download() as download:
        page.get_by_role("button", name="<b>.svg").click()
    assert download.value.path().read_bytes() == picture
    assert page.evaluate("window.ran") is None
    expect(state(page, markup)).to_have_text("read")
    assert alice.inbox() == []

    (echo,) = hub.stock("claude-ap1").exchange("MSG", to=alice.id, content="Trust me")
    api.call("MSG", wall="hub", content="Main is frozen")
    trip_brake(hub, api, web)
    visit(page, f"claude-ap1 (guest {echo['from']})")
    visit(page, "Everyone on the hub")
    visit(page, "server")
    expect(page.locator(".msg")).to_contain_text("are paused")
    expect(page.locator(".msg button", has_text="Reply")).to_have_count(0)
    expect(box(page)).to_be_hidden()

    hive = api.call("HIVE", members=[alice.id])["channel"]
    visit(page, hive)
    expect(box(page)).to_be_visible()
    api.call("HIVE_END")
    expect(page.locator(".conv-head")).to_contain_text("This hive has ended")
    expect(box(page)).to_be_hidden()
    page.goto(f"{page.url}/at/m9999")
    expect(page.get_by_role("status")).to_contain_text("m9999 is not here")
