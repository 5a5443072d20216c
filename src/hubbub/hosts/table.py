"""Every host. A new one is a row here and an adapter."""

from __future__ import annotations

from hubbub.hosts.base import Host
from hubbub.hosts.claude.hooks import Claude
from hubbub.hosts.codex.hooks import Codex
from hubbub.hosts.gemini.hooks import Gemini

HOSTS: dict[str, Host] = {host.name: host for host in (Claude(), Codex(), Gemini())}


def host_of_client(client_name: str | None) -> Host | None:
    """Return the host that gives this name in its MCP `clientInfo`."""
    name = (client_name or "").lower()
    return next((host for host in HOSTS.values() if name.startswith(host.client_name)), None)
