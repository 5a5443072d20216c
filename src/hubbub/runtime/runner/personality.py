"""Who an agent is: `_base.md`, then the file with its name."""

from __future__ import annotations

import logging
import os

from hubbub.hosts.headless import invalid, read_users_file
from hubbub.local.bad_bytes import stray_byte
from hubbub.local.files import decode_settings
from hubbub.runtime.runner.settings import HEADLESS, Settings


def load_personality(settings: Settings) -> str:
    usual = (kind.personalities(settings) for kind in HEADLESS.values())
    folder = settings.path("PERSONALITY_DIR") or next(filter(None, usual))
    parts = [_read(os.path.join(folder, f"{name}.md")) for name in ("_base", settings.name)]
    return "\n---\n".join(filter(None, parts))


def _read(path: str) -> str:
    data = read_users_file(path) or b""
    text = decode_settings(data)
    if "\0" in text:
        raise invalid(f"{path} is not text. Save it as UTF-8.")
    if warning := stray_byte(path, data):
        logging.getLogger(__name__).warning(warning)
    # Old DOS editors end a file with Ctrl-Z.
    return text.rstrip("\x1a").strip()
