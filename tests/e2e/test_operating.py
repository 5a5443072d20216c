"""Health, metrics, the log and retention of a real hub."""

import http.client
import json
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hubbub.hub import logs
from tests.e2e.test_full_disk import disk  # noqa: F401 (a fixture)
from tests.support.environment import require_program
from tests.support.hubs import Hub
from tests.support.waiting import PATIENCE, eventually

MARKER = "s3cr3tmarker"


def get(url, path, key=None):
    place = urlsplit(url)
    with closing(http.client.HTTPConnection(place.hostname, place.port, PATIENCE)) as link:
        link.request(
            "GET", path, headers={"Authorization": f"Bearer {key}".encode()} if key else {}
        )
        response = link.getresponse()
        return response.status, response.read().decode()


def scrape(url):
    status, text = get(url, "/metrics")
    assert status == 200
    families = list(text_string_to_metric_families(text))
    assert "unknown" not in {each.type for each in families}
    return {
        " ".join([each.name.removeprefix("hubbub_"), *each.labels.values()]): each.value
        for family in families
        for each in family.samples
    }


def test_health_fails_before_anyone_sends_and_recovers(disk):  # noqa: F811
    url = disk.hub.url
    assert get(url, "/health")[0] == 200
    disk.fill()
    eventually(lambda: get(url, "/health")[0] == 503)
    report = json.loads(get(url, "/health")[1])
    assert (report["status"], report["code"] in disk.codes) == ("unhealthy", True)
    assert "disk" in report["cause"]
    assert scrape(url)["store_writable"] == 0
    disk.free()
    eventually(lambda: get(url, "/health")[0] == 200)


def test_health_fails_on_a_read_only_store(home):
    with Hub(home) as hub:
        hub.start().manage("HUB_CONFIGURE", port=0)
        hub.stop(restart=True)
        mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        wrapper = [require_program("unshare"), "--map-root-user", "--mount"]
        wrapper += ["sh", "-c", mount, str(home / "hub.db")]
        if subprocess.run([*wrapper, "true"], check=False).returncode:
            pytest.skip("mounting is not allowed here")
        assert hub.launch(*wrapper)["status"] == "ready"
        status, text = get(hub.url, "/health")
        assert (status, json.loads(text)["code"]) == (503, "STORE_UNWRITABLE")
        assert "readonly" in text
        assert str(home) not in text


def test_polling_writes_at_most_one_page_a_second(hub):
    url, wal = hub.url, hub.home / "hub.db-wal"
    before, began = wal.stat().st_size, time.monotonic()
    for _ in range(50):
        assert get(url, "/health")[0] == get(url, "/metrics")[0] == 200
    assert 1 <= (wal.stat().st_size - before) // 4096 <= 1 + time.monotonic() - began


def test_metrics_count_what_happened_and_name_nobody(hub):
    sender, reader = hub.script(MARKER), hub.script("reader")
    sent = [sender.send(reader, MARKER) for _ in range(3)]
    reader.read(sent[0])
    sender.refused("RECIPIENT_NOT_FOUND", "MSG", to=f"no-{MARKER}", content=MARKER)
    hub.stock("guest")
    found = scrape(hub.url)
    expected = {
        "messages_total": 3,
        "unread_messages": 2,
        "refusals_total RECIPIENT_NOT_FOUND": 1,
        "connections local": 2,
        "connections network": 1,
        "escrow_outbox_events": 0,
        "store_writable": 1,
    }
    assert {key: found[key] for key in expected} == expected
    assert found["commit_seconds_bucket +Inf"] == found["commit_seconds_count"] > 3
    text = get(hub.url, "/metrics")[1]
    assert MARKER not in text
    manual = (Path(__file__).parents[2] / "docs/operate/operating.md").read_text()
    assert re.findall(r"TYPE (\w+)", text) == re.findall(r"`(hubbub_\w+)`", manual)


def test_a_reader_that_is_dropped_is_counted(hub):
    url, sender, deaf = hub.url, hub.script("sender"), hub.script("deaf", events=True)
    for _ in range(12):
        sender.send(deaf, "x" * 1_000_000)
    assert scrape(url)["slow_readers_dropped_total"] == 1


def test_a_shared_hub_gives_metrics_for_its_admin_key_only(hub):
    url = hub.url
    hub.configure({"proxy.trusted": "127.0.0.1"})
    assert get(url, "/metrics", "anything")[0] == 403
    hub.configure({"admin.key": "clé-de-voûte"})
    assert {get(url, "/metrics")[0] for _ in range(12)} == {401}
    assert get(url, "/metrics", "clé-de-voûte")[0] == get(url, "/health")[0] == 200
    assert get(url, "/metrics", "wrong")[0] == 401
    eventually(lambda: get(url, "/metrics", "wrong")[0] == 429)
    assert get(url, "/metrics", "clé-de-voûte")[0] == 429


FAULTY = """
import runpy, sys
from hubbub.core.mail import bodies
from hubbub.core.access import challenges
from hubbub.hub.doors import guards
from websockets.server import ServerProtocol

def failing(real):
    def call(*arguments):
        if "fail-" in repr(arguments):
            raise ValueError(arguments)
        return real(*arguments)
    return call

bodies.to_bytes = failing(bodies.to_bytes)
challenges.identify = failing(challenges.identify)
guards.check_admin_key = failing(guards.check_admin_key)
ServerProtocol.process_request = failing(ServerProtocol.process_request)
sys.argv = sys.argv[-1:] * 2
runpy.run_module("hubbub.hub", run_name="__main__")
"""


def test_no_body_key_or_invitation_reaches_the_log_even_in_a_traceback(home):
    home.mkdir()
    log, secret = home / "hub.log", f"fail-{MARKER}"
    with log.open("ab") as errors, Hub(home, stderr=errors) as hub:
        hub.launch(sys.executable, "-c", FAULTY)
        url = hub.url
        hub.script("ann").refused("INTERNAL_ERROR", "MSG", to="ann", content=secret)
        hub.websocket().refused("INTERNAL_ERROR", "IDENTIFY", name="x", native=1, invite=secret)
        hub.websocket(path=f"/{secret}")
        hub.configure({"admin.key": MARKER, "proxy.trusted": "127.0.0.1"})
        with pytest.raises(ConnectionError):
            get(url, "/metrics", secret)
    text = log.read_text()
    assert text.count("\nValueError\n") == 4, text
    assert "websockets.server: opening handshake failed" in text
    assert "asyncio: Fatal error" in text
    assert MARKER not in text


CHATTY = """
import logging, os, sys
from hubbub.hub import logs
logs.start(sys.argv[1])
for number in range(3500):
    logging.getLogger("hubbub").info("%d %s", number, "x" * 1000)
os.write(2, b"raw\\n")
raise OSError(28, sys.argv[2])
"""


def test_the_log_is_bounded_and_standard_error_follows_it(tmp_path):
    log = tmp_path / "hub.log"
    with log.open("ab") as errors:
        subprocess.run([sys.executable, "-c", CHATTY, log, MARKER], stderr=errors, check=False)
    older, newer = (tmp_path / "hub.log.1").read_text(), log.read_text()
    assert {each.name for each in tmp_path.glob("hub.log*")} == {"hub.log", "hub.log.1"}
    assert len(newer) < len(older) <= logs.FILE_BYTES
    numbers = [int(each) for each in re.findall(r"INFO (\d+) ", older + newer)]
    assert numbers == list(range(numbers[0], 3500))
    assert "\nraw\n" in newer
    assert newer.endswith("OSError: No space left on device\n")


def test_a_running_hub_drops_mail_by_itself(hub):
    url, ann = hub.url, hub.script("ann")
    assert "days" in hub.local().request("HUB_CONFIGURE", set={"retention.days": "x"})["message"]
    hub.configure({"retention.days": 0.000001, "retention.bytes": "off"})
    read, unread = ann.send(ann, "read"), ann.send(ann, "unread")
    ann.read(read)
    eventually(lambda: scrape(url)["messages_dropped_total"] == 1)
    assert "retention" in ann.request("SHOW", msg_id=read)["message"]
    assert ann.show(unread)["content"] == "unread"
