"""Escrow events, from a real hub to real handlers."""

import hmac
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

import hubbub
from hubbub.hub.escrow.dispatcher import pause_after
from tests.support.hubs import Hub, has_ended
from tests.support.waiting import eventually

HANDLERS = """
import os, time
from pathlib import Path

HERE = Path(__file__).parent

def note(name, event):
    with open(HERE / "calls", "a") as file:
        print(name, event["event"], event["event_id"], file=file)

async def steady(event):
    print("noise")
    note("steady", event)

def moody(event):
    note("moody", event)
    mood = (HERE / "mood").read_text()
    if mood == "hang":
        time.sleep(600)
    if mood == "crash":
        os._exit(3)
    if mood == "fail":
        raise RuntimeError("the ledger is down")

def attach(hooks):
    for event in ("escrow:created", "settlement:completion"):
        hooks.on(event, moody)
        hooks.on(event, steady)

def unnamed(hooks):
    hooks.on("escrow:created", lambda event: note("unnamed", event))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "site"
    (record := folder / "ledger-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: ledger\nVersion: 1\n")
    points = "[hubbub.escrow]\nledger = ledger:attach\nunnamed = ledger:unnamed\n"
    (record / "entry_points.txt").write_text(points)
    (folder / "ledger.py").write_text(HANDLERS)
    (folder / "calls").touch()
    return folder


@pytest.fixture
def hub(home, package):
    with Hub(home, os.environ | {"PYTHONPATH": str(package)}) as hub:
        hub.start().configure({"market.min_age": 0})
        yield hub


def calls(package):
    return [line.split() for line in (package / "calls").read_text().splitlines()]


def deal():
    """Cause `escrow:created`, then `settlement:completion`."""
    with hubbub.Client("ann", register=True) as ann, hubbub.Client("bob", register=True) as bob:
        work = ann.propose("bob", "fix it", stake=5)
        bob.accept(work.id)
        ann.complete(work.id)


def error_of(hub):
    return eventually(lambda: hub.status()["escrow"]["error"], "a failure")


def drained(hub):
    eventually(lambda: hub.status()["escrow"] is None, "an empty outbox")


def test_without_a_handler_nothing_is_stored_or_started(hub):
    deal()
    assert hub.status()["escrow"] is None
    assert psutil.Process(hub.pid).children() == []


def test_a_failed_handler_alone_is_tried_again_even_after_a_kill(hub, package, cli):
    (package / "mood").write_text("fail")
    hub.configure({"escrow.handlers": "ledger"})
    deal()
    error_of(hub)
    shown = cli("hub", "status").stdout
    assert "events waiting: 2" in shown
    assert "the handler ledger: the ledger is down" in shown
    hub.kill()
    (package / "mood").write_text("fine")
    drained(hub.start())
    first, second = dict.fromkeys(tuple(each[1:]) for each in calls(package))
    assert (first[0], second[0]) == ("escrow:created", "settlement:completion")
    assert [tuple(each[1:]) for each in calls(package) if each[0] != "moody"] == [first, second]
    assert calls(package).count(["moody", *first]) >= 2
    eventually(lambda: not psutil.Process(hub.pid).children(), "the handlers' process to end")


@pytest.mark.parametrize("end", [Hub.stop, Hub.kill])
def test_a_hanging_handler_holds_up_neither_the_hub_nor_its_end(hub, package, end):
    (package / "mood").write_text("hang")
    hub.configure({"escrow.handlers": "ledger", "escrow.timeout": 600})
    deal()
    eventually(lambda: calls(package))
    (runner,) = psutil.Process(hub.pid).children()
    assert hub.status()["escrow"]["waiting"] == 2
    end(hub)
    eventually(lambda: has_ended(runner.pid), "the handlers' process to end")


def test_a_crash_can_stop_the_later_handlers_and_a_time_out_is_a_failure(hub, package):
    (package / "mood").write_text("crash")
    hub.configure({"escrow.handlers": "ledger unnamed", "escrow.continue_on_error": False})
    deal()
    assert "its process ended" in error_of(hub)
    assert {each[0] for each in calls(package)} == {"moody"}
    (package / "mood").write_text("hang")
    hub.configure({"escrow.timeout": 0.3})
    eventually(lambda: "took over 0.3 seconds" in error_of(hub))
    hub.configure({"escrow.handlers": "missing", "escrow.timeout": 60})
    eventually(lambda: "0 installed packages" in error_of(hub))


def test_the_webhook_is_signed_follows_no_redirect_and_keeps_its_secrets(hub):
    requests = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.path, self.headers, body))
            self.send_response(307 if len(requests) == 1 else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/private?a=1"
        with pytest.raises(AssertionError, match=r"needs an escrow\.secret"):
            hub.configure({"escrow.webhook": url})
        shown = json.dumps(hub.configure({"escrow.webhook": url, "escrow.secret": "hush-a-bye"}))
        deal()
        drained(hub)
        server.shutdown()
    assert "hush-a-bye" not in shown
    assert "private?" not in shown
    events = [json.loads(body)["event"] for _, _, body in requests]
    assert events == ["escrow:created", "escrow:created", "settlement:completion"]
    for path, headers, body in requests:
        mac = hmac.new(b"hush-a-bye", headers["Hubbub-Timestamp"].encode() + b"." + body, "sha256")
        assert (path, headers["Hubbub-Signature"]) == ("/private?a=1", f"sha256={mac.hexdigest()}")


def test_pauses_double_up_to_five_minutes():
    assert [pause_after(each) for each in (1, 2, 3, 10, 10**6)] == [1, 2, 4, 300, 300]
