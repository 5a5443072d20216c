"""Getting in and staying in, as a real browser does it."""

import http.server
import threading

import pytest
from playwright.sync_api import expect

from tests.apps.dashboard import scene
from tests.apps.dashboard.browser import Dashboard, card, show

FIRST_FRAME = """url => new Promise(resolve => {
    const socket = new WebSocket(url);
    socket.onmessage = event => resolve(JSON.parse(event.data).type);
    socket.onclose = () => resolve("refused");
})"""


class BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title>")


@pytest.fixture
def other_site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_only_the_browser_that_opened_the_link_gets_in_and_only_from_the_page(
    browser, context, dashboard, page, other_site, complaints
):
    assert page.url == f"{dashboard.origin}/#/overview"
    assert page.evaluate("document.cookie") == ""
    key = page.evaluate("localStorage.getItem('key')")
    socket_url = f"ws://127.0.0.1:{dashboard.port}/ws?{key}"
    assert page.evaluate(FIRST_FRAME, socket_url) == "WELCOME"

    # Another port is the same site, so this page's request does carry the cookie.
    foreign = context.new_page()
    foreign.goto(other_site)
    assert foreign.evaluate("localStorage.length") == 0
    assert foreign.evaluate(FIRST_FRAME, socket_url) == "refused"

    with browser.new_context() as stranger:
        latecomer = stranger.new_page()
        assert latecomer.goto(dashboard.url).status == 403
        expect(latecomer.locator("body")).to_contain_text("each link works once")
    new_link = dashboard.process.stderr.readline().decode().split()[-1]

    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("link is no longer valid")
    complaints[:] = [each for each in complaints if "403" not in each]
    page.goto(new_link)
    show(page, "overview")


def test_the_page_outlives_the_hub_and_says_when_the_dashboard_has_gone(
    hub, cli, dashboard, page, complaints
):
    scene.agent(hub, "claude-api")
    expect(card(page, "Agents")).to_contain_text("claude-api")
    page.get_by_role("searchbox").fill("codex")

    hub.stop()
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    hub.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    scene.agent(hub, "codex-web")
    expect(page.locator(".agent")).to_contain_text(["codex-web"])
    expect(page.get_by_role("searchbox")).to_have_value("codex")

    dashboard.stop()
    expect(page.get_by_role("alert")).to_contain_text("The dashboard has stopped")
    Dashboard(cli, "--port", dashboard.port)
    expect(page.get_by_role("alert")).to_contain_text("link is no longer valid")
    complaints[:] = [each for each in complaints if "403" not in each]
