"""Speaking MCP to a server as its host would, with a limit on every wait."""

from __future__ import annotations

import json
import queue
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import Any

from hubbub.protocol.version import VERSION

PATIENCE_SECONDS = 30
PROTOCOL = "2025-11-25"


class Broken(Exception):
    """A step of a trial failed. Its text is a clause, with no full stop."""


class StdioServer:
    """Raises Broken. Not the SDK's client, which would hide how the process failed."""

    def __init__(self, words: list[str], env: dict[str, str], folder: str) -> None:
        self._errors = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._id = 0
        try:
            self._process = subprocess.Popen(
                words,
                env=env,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise Broken(f"{words[0]} cannot be started ({error.strerror})") from error
        threading.Thread(target=self._collect, daemon=True).start()

    def greet(self, client_name: str) -> list[str]:
        """Open the connection and return the names of the tools."""
        client = {"name": client_name, "version": VERSION}
        self._request("initialize", protocolVersion=PROTOCOL, capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})
        return [tool["name"] for tool in self._request("tools/list")["tools"]]

    def call(self, params: dict[str, Any]) -> str:
        result = self._request("tools/call", **params)
        text = "".join(block.get("text", "") for block in result["content"])
        if result.get("isError"):
            raise Broken(f"its tool {params['name']} said: {text.rstrip('.')}")
        return text

    def close(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()
        self._errors.close()

    def _request(self, method: str, /, **params: object) -> Any:
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        while (message := self._receive()).get("id") != self._id or "method" in message:
            pass
        if "result" not in message:
            raise Broken(f"the server refused {method}: {message.get('error')}")
        return message["result"]

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin is not None
        # If the server has ended, the next read says why.
        with suppress(OSError):
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        try:
            line = self._lines.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            raise Broken(f"the server did not answer in {PATIENCE_SECONDS} s") from None
        if not line:
            self._errors.seek(0)
            said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise Broken(f"the server ended: {said.rstrip('.')}" if said else "the server ended")
        with suppress(ValueError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise Broken(f"the server printed something that is not MCP: {line!r:.80}")

    def _collect(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")
