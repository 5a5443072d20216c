"""The message of the day, which WELCOME carries."""

import logging
import os

from hubbub.hub.setting_values import MOTD_CHARACTERS
from hubbub.hub.settings import Settings
from hubbub.local.bad_bytes import stray_byte
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError

log = logging.getLogger(__name__)

# Room for UTF-32 with CRLF.
_MOST_BYTES = MOTD_CHARACTERS * 8 + 8


def read(settings: Settings, must: bool) -> str:
    """Return `motd.text`, else the text of `motd.file`. Without `must`, a problem is logged."""
    path = settings.values["motd.file"]
    if settings.motd or not path:
        return settings.motd
    problem = "is not a file"
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read(_MOST_BYTES)
            if warning := stray_byte(path, data):
                log.warning(warning)
            if len(text := decode_settings(data).strip()) <= MOTD_CHARACTERS:
                return text
            problem = f"has more than {MOTD_CHARACTERS:,} characters"
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    message = f"motd.file, {path}, {problem}. Fix it, or set motd.file to nothing."
    if must:
        raise HubbubError("INVALID_SETTING", message, {"key": "motd.file"})
    log.error(message)
    return ""
