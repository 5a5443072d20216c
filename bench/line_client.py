"""A blocking native client on the local socket, thin enough that a timing is the hub's."""

import json
import socket
from typing import Self

from bench.rig import BenchError
from hubbub.local.home import Home

PATIENCE_S = 60


def line(type: str, **fields: object) -> bytes:
    return json.dumps({"type": type, **fields}).encode() + b"\n"


class LineClient:
    def __init__(self, home: Home, name: str, kind: str = "script", **fields: object) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_S)
        self.socket.connect(home.socket)
        self.lines = self.socket.makefile("rb")
        self.call("IDENTIFY", native=1, kind=kind, name=name, register=kind == "script", **fields)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.lines.close()
        self.socket.close()

    def call(self, type: str, **fields: object) -> dict:
        self.send(type, **fields)
        return self.reply()

    def send(self, type: str, **fields: object) -> None:
        self.socket.sendall(line(type, **fields))

    def reply(self) -> dict:
        if not (text := self.lines.readline()):
            raise BenchError("the hub closed a connection")
        reply = json.loads(text)
        if reply["type"] == "ERROR":
            raise BenchError(f"the hub refused a request: {reply['message']}")
        return reply

    def mark_read(self, page: dict) -> None:
        self.call("READ", msg_ids=[message["msg_id"] for message in page["messages"]])
