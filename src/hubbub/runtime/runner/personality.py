"""Who an agent is: `_base.md`, then the file with its name."""

from __future__ import annotations

import logging
import os

from hubbub.local.bad_bytes import stray_byte
from hubbub.local.files import decode_settings
from hubbub.runtime.runner.settings import Settings, invalid, read_users_file


def load_personality(settings: Settings) -> str:
    folder = settings.path("PERSONALITY_DIR") or os.path.join(
        settings.claude_folder, "personalities"
    )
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
