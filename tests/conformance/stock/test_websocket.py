"""The transport: RFC 6455, plain HTTP on the same port, and browsers."""

import datetime as dt
import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest
from websockets.frames import Opcode

from tests.conformance.stock.shapes import frame, message
from tests.support.links import WebSocketLink
from tests.support.peers import StockPeer, assert_fields
from tests.support.waiting import PATIENCE


def get(hub, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(hub.url).netloc, timeout=PATIENCE)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response, response.read()
    finally:
        connection.close()


def handshake_status(hub, origin):
    link = WebSocketLink(hub.url, origin)
    link.close()
    return link.response.status_code


@pytest.mark.parametrize("path", ["/", "/ws", "/any/path?x=1", "/health"])
def test_any_path_is_the_door(open_hub, path):
    assert open_hub.websocket(StockPeer, path).identify("ann").name == "ann"


def test_a_binary_frame_is_read_like_text(ann):
    ann.link.protocol.send_binary(b'{"type":"PING"}')
    ann.link.flush()
    assert ann.receive() == frame("PONG")


def test_a_binary_frame_that_is_not_utf8_is_refused(ann):
    ann.link.protocol.send_binary(b'{"type":"JOIN","channel":"#\xff"}')
    ann.link.flush()
    assert ann.refusal() == "INVALID_MSG"
    assert ann.frames() == []


def test_fragments_are_joined_even_inside_a_character_and_around_a_ping(ann, ben):
    data = f'{{"type":"MSG","to":"{ben.id}","content":"\U0001f680"}}'.encode()
    protocol = ann.link.protocol
    protocol.send_text(data[:10], fin=False)
    protocol.send_continuation(b"", fin=False)
    protocol.send_continuation(data[10:-4], fin=False)
    protocol.send_ping(b"between")
    protocol.send_continuation(data[-4:], fin=True)
    assert ann.frames() == ben.frames() == [message(ann, ben, "\U0001f680")]


def test_fragments_count_together_towards_the_size_limit(open_hub):
    stranger = open_hub.websocket(StockPeer)
    stranger.link.protocol.send_text(b" " * 10_000, fin=False)
    stranger.link.protocol.send_continuation(b" " * 10_000, fin=False)
    stranger.link.flush()
    assert stranger.refusal() == 1009


def test_a_frame_may_arrive_a_byte_at_a_time(ann, ben):
    ann.link.protocol.send_text(b'{"type":"PING"}')
    for byte in b"".join(ann.link.protocol.data_to_send()):
        ann.link.socket.sendall(bytes([byte]))
        ben.frames()
    assert ann.receive() == frame("PONG")


def test_a_websocket_ping_gets_its_pong(ann):
    ann.link.protocol.send_ping(b"anyone?")
    ann.link.flush()
    pong = ann.link.next_event()
    assert (pong.opcode, pong.data) == (Opcode.PONG, b"anyone?")


def test_a_close_is_answered_and_what_came_before_it_counts(ann, ben):
    ann.link.protocol.send_text(
        json.dumps({"type": "MSG", "to": ben.id, "content": "bye"}).encode()
    )
    ann.link.protocol.send_close(1000)
    ann.link.flush()
    assert ann.until_closed()[1] == 1000
    assert ben.receive() == message(ann, ben, "bye")


@pytest.mark.parametrize(
    "data",
    [b"\x81\x02{}", b"\x83\x80abcd", b"\xc1\x80abcd", b"\x80\x80abcd", b"\x09\x80abcd"],
    ids=["unmasked", "unknown-opcode", "reserved-bit", "stray-continuation", "fragmented-ping"],
)
def test_a_breach_of_the_framing_closes_that_connection_only(ann, ben, data):
    ann.link.socket.sendall(data)
    assert (ann.refusal(), ben.frames()) == (1002, [])


@pytest.mark.own_hub
def test_health(open_hub, ann, script):
    ann.exchange("CREATE_CHANNEL", channel="#private", invite_only=True)
    response, body = get(open_hub, "/health")
    assert (response.status, response.getheader("Content-Type")) == (200, "application/json")
    health = json.loads(body)
    assert_fields(health, status="healthy", server="hubbub", version=script.welcome["version"])
    assert health["agents"] == {"connected": 2, "with_identity": 0}
    assert health["channels"] == {"total": 9, "public": 8}
    assert set(health["proposals"]) == {"total", "byStatus", "agents"}
    assert health["uptime_seconds"] >= 0
    started, now = (
        dt.datetime.strptime(health[name], "%Y-%m-%dT%H:%M:%S.%f%z")
        for name in ("started_at", "timestamp")
    )
    assert started <= now


@pytest.mark.parametrize("path", ["/", "/healthy", "/hub.db"])
def test_other_paths_are_not_found(open_hub, path):
    assert get(open_hub, path)[0].status == 404


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"not http\r\n\r\n",
        b"POST /health HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}",
        b"\xff" * 20_000,
    ],
    ids=["prose", "post", "endless-line"],
)
def test_what_is_not_a_handshake_is_turned_away(open_hub, ann, request_bytes):
    url = urlsplit(open_hub.url)
    with socket.create_connection((url.hostname, url.port), PATIENCE) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(10) in (b"", b"HTTP/1.1 4")
    assert ann.frames() == []


@pytest.mark.parametrize(
    "origin",
    ["https://example.org", "null", "http://127.0.0.1:1", "http://127.0.0.1.example.org:{port}"],
)
def test_a_page_from_another_origin_is_refused(open_hub, origin):
    origin = origin.format(port=urlsplit(open_hub.url).port)
    assert handshake_status(open_hub, origin) == 403
    assert get(open_hub, "/health", Origin=origin)[0].status == 403


def test_a_page_whose_own_name_points_at_the_hub_is_refused(open_hub):
    host = f"example.org:{urlsplit(open_hub.url).port}"
    assert get(open_hub, "/health", Host=host, Origin=f"http://{host}")[0].status == 403


def test_the_hubs_own_origin_is_let_in(open_hub):
    assert handshake_status(open_hub, f"http://{urlsplit(open_hub.url).netloc}") == 101
