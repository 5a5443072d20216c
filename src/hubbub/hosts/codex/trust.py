"""Reading which hooks the user has approved in Codex. Only Codex itself records an approval."""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any

from hubbub.apps.setup.host_settings import HostSettings

MOST_INTERRUPT_SECONDS = 3


def untrusted_events(settings: HostSettings) -> list[str]:
    """Return the events whose hook of ours is unreviewed, changed since its review, or off."""
    approvals = settings.servers.get(("hooks", "state"), dict) or {}
    path = settings.place.hooks_file
    paths = (path, os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)))
    untrusted = []
    for event in settings.our_hooks():
        label = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for index, positions in settings.our_indexes(event).items():
            entry = settings.hooks.get(("hooks", event, index))
            for position in positions:
                digest = _digest(label, entry.get("matcher"), entry["hooks"][position])
                states = [approvals.get(f"{path}:{label}:{index}:{position}") for path in paths]
                if not any(_approves(state, digest) for state in states):
                    untrusted.append(event)
    return untrusted


def _digest(label: str, matcher: object, hook: dict[str, Any]) -> str:
    # Codex hashes the time-out that it will use.
    if label == "interrupt" and isinstance(timeout := hook.get("timeout"), int):
        hook = {**hook, "timeout": min(timeout, MOST_INTERRUPT_SECONDS)}
    if hook.get("type") == "command":
        hook = {"async": False, **hook}
    identity: dict[str, object] = {"event_name": label, "hooks": [hook]}
    if matcher is not None:
        identity["matcher"] = matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _approves(state: object, digest: str) -> bool:
    if not isinstance(state, dict):
        return False
    return state.get("trusted_hash") == digest and state.get("enabled") is not False
