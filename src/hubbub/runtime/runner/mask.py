"""Keeping credentials out of what an agent prints, which is stored and shown to its next run."""

from __future__ import annotations

from collections.abc import Mapping

from hubbub.runtime.runner.settings import HEADLESS

VARIABLES = [name for kind in HEADLESS.values() for name in kind.credentials]
# A shorter value is a placeholder, and masking it would garble ordinary words.
FEWEST_CHARACTERS = 12


class Mask:
    """For one stream, in which a credential may arrive in pieces."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        values = {environ.get(name, "").strip() for name in VARIABLES}
        self._secrets = sorted((v for v in values if len(v) >= FEWEST_CHARACTERS), key=len)[::-1]
        self.held = ""

    def feed(self, text: str) -> str:
        """Return what is safe to show. An end that may begin a credential stays in `held`."""
        text = self.held + text
        for secret in self._secrets:
            text = text.replace(secret, "[token]")
        cut = min((_start_of_part(secret, text) for secret in self._secrets), default=len(text))
        self.held = text[cut:]
        return text[:cut]


def _start_of_part(secret: str, text: str) -> int:
    start = text.find(secret[0], max(0, len(text) - len(secret)))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[0], start + 1)
    return len(text) if start < 0 else start
