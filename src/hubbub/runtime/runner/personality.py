"""Who an agent is: `_base.md`, then the file with its name."""

from __future__ import annotations

import os

from hubbub.local.bad_bytes import not_text
from hubbub.local.files import decode_settings
from hubbub.runtime.runner.settings import Settings, invalid, read_users_file


def load_personality(settings: Settings) -> str:
    folder = settings.path("PERSONALITY_DIR") or os.path.join(
        settings.claude_folder, "personalities"
    )
    parts = [_read(os.path.join(folder, f"{name}.md")) for name in ("_base", settings.name)]
    return "\n---\n".join(filter(None, parts))


def _read(path: str) -> str:
    try:
        text = decode_settings(read_users_file(path) or b"", "strict")
    except UnicodeDecodeError as error:
        raise invalid(f"Cannot use {path}: {not_text(error)}.") from None
    if "\0" in text:
        raise invalid(f"{path} is not text. Save it as UTF-8.")
    # Old DOS editors end a file with Ctrl-Z.
    return text.rstrip("\x1a").strip()
