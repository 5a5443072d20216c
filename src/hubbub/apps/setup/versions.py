"""Which version of a host is installed, and what set-up and doctor say about it."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hubbub.apps.setup.places import Place
from hubbub.hosts.table import HOSTS

if TYPE_CHECKING:
    from hubbub.hosts.base import Version

PATIENCE_SECONDS = 30


def installed(place: Place) -> Version | None:
    """Return the version of the host that is on PATH, if there is one and it tells."""
    return _ask(program) if (program := place.program) else None


def for_hooks(place: Place) -> Version | None:
    """Return the version to write hooks for. A host that may be slow to ask is asked if need be."""
    return installed(place) if HOSTS[place.name].hooks_vary else None


def spelt(version: Version) -> str:
    return ".".join(map(str, version))


def is_too_old(place: Place, version: Version | None) -> bool:
    return version is not None and version < HOSTS[place.name].oldest


def shortcomings(place: Place, version: Version) -> list[str]:
    """Return what hubbub cannot do in this version, and from which version on it can."""
    host = HOSTS[place.name]
    if is_too_old(place, version):
        outcome = "it gets no hooks and no notices" if host.hooks_vary else "it is untested"
        return [f"hubbub supports {spelt(host.oldest)} and later, so {outcome}"]
    lacks = [(host.wakes_since, "an idle agent cannot be woken"), *host.lacks_before]
    return [f"before {spelt(since)}, {what}" for since, what in lacks if version < since]


def rejected(place: Place, version: Version | None, words: Iterable[object]) -> list[str]:
    """Return those of these events and types of hook that the version is not known to run."""
    host = HOSTS[place.name]
    return [word for word in dict.fromkeys(map(str, words)) if not host.knows(word, version)]


@functools.cache
def _ask(program: str) -> Version | None:
    try:
        with tempfile.TemporaryDirectory(prefix="hubbub-") as folder:
            done = subprocess.run(
                [program, "--version"],
                # Even for this, a host may write in its folder.
                env=os.environ | dict.fromkeys(["CODEX_HOME", "GEMINI_CLI_HOME"], folder),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PATIENCE_SECONDS,
                check=True,
            )
    except (OSError, subprocess.SubprocessError):
        return None
    # A version manager may have its say first.
    found = re.findall(rb"(?<![\d.])(\d{1,9})\.(\d{1,9})\.(\d{1,9})", done.stdout)
    version = tuple(map(int, found[-1])) if found else ()
    # A build from source calls itself 0.0.0.
    return version if any(version) else None
