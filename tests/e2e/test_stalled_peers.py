"""On each door: a peer that never logs in, and one that stops in the middle of a frame."""

import socket
import sys

import pytest
from websockets.frames import Frame, Opcode

from hubbub.hub.doors.zeromq import zmtp
from tests.e2e.sockets import tcp
from tests.support.hubs import Hub
from tests.support.peers import bodies, encode

# Runs the hub that is named by its arguments, with one second in the place of a minute.
IMPATIENT = """
import runpy, sys
from hubbub.hub.doors import arrival
from hubbub.hub.doors.zeromq import peer
arrival.LOGIN_SECONDS = peer.SILENCE_SECONDS = peer.HEARTBEAT_SECONDS = 1
sys.argv = sys.argv[3:]
runpy.run_module("hubbub.hub", run_name="__main__")
"""


def zeromq(hub):
    link = tcp(hub.endpoint)
    link.sendall(zmtp.GREETING + zmtp.control(b"READY", b""))
    return link


# How to connect, and how to wrap one frame.
DOORS = {
    "local": (lambda hub: hub.local().link.socket, lambda data: data + b"\n"),
    "websocket": (
        lambda hub: hub.websocket().link.socket,
        lambda data: Frame(Opcode.TEXT, data).serialize(mask=True),
    ),
    "zeromq": (zeromq, lambda data: zmtp.message(b"", b"", b"native", data)),
}


def read_until(link, sign):
    data = b""
    while sign not in data:
        data += (more := link.recv(4096))
        assert more, data


def read_to_the_end(link):
    while link.recv(4096):
        pass


@pytest.mark.parametrize("door", DOORS)
def test_half_a_frame_holds_up_nobody_and_stores_nothing(hub, door):
    connect, wrap = DOORS[door]
    alpha = hub.script("alpha")
    login = {"type": "IDENTIFY", "name": "stalled", "native": 1}
    login |= {"kind": "script", "register": True} if door == "zeromq" else {}
    whole, cut = (
        wrap(encode({"type": "MSG", "rid": 1, "to": "alpha", "content": text}))
        for text in ("whole", "cut short")
    )
    with connect(hub) as link:
        link.sendall(wrap(encode(login)))
        read_until(link, b"WELCOME")
        link.sendall(whole + cut[:-5])
        read_until(link, b"ACK")
        alpha.send(alpha, "meanwhile")
        link.shutdown(socket.SHUT_WR)
        read_to_the_end(link)
    assert bodies(alpha.inbox()) == ["whole", "meanwhile"]


def test_a_connection_that_never_logs_in_is_closed(home):
    with Hub(home) as hub:
        hub.launch(sys.executable, "-c", IMPATIENT)
        alpha, url, endpoint = hub.script("alpha"), hub.url, hub.endpoint
        with tcp(url) as no_request, tcp(url) as half_request, tcp(endpoint) as no_greeting:
            half_request.sendall(b"GET / HTTP/1.1\r\nHost: 127")
            local, upgraded = hub.local(), hub.websocket()
            assert local.until_closed() == ([], None)
            assert upgraded.until_closed() == ([], 1008)
            for link in (no_request, half_request, no_greeting):
                read_to_the_end(link)
        alpha.send(alpha, "still logged in")
        assert bodies(alpha.inbox()) == ["still logged in"]
