"""The supervisor's own variables, and the mounted token. Other variables are the runner's."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hubbub.local import values
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError
from hubbub.runtime.runner.settings import HEADLESS

MISSION_BYTES = 32_768
TOKEN_BYTES = 16_384
TOKEN_FILE = "/run/secrets/oauth-token"
TOKEN_VARIABLE = next(kind.token_variable for kind in HEADLESS.values() if kind.token_variable)


class Settings(NamedTuple):
    mission: str
    time_limit: float
    sends_per_hour: int
    first_wait: float
    loop: bool


def read(environ: Mapping[str, str]) -> Settings:
    mission = environ.get("MISSION", "")
    if len(os.fsencode(mission)) > MISSION_BYTES:
        raise HubbubError(
            "INVALID_SETTING",
            f"The mission is over {MISSION_BYTES:,} bytes. Put it in a file, and name the file.",
        )
    loop = environ.get("AGENT_LOOP", "").strip()
    if (loops := values.switch(loop or False)) is None:
        raise HubbubError("INVALID_SETTING", f"AGENT_LOOP is {loop[:40]!r}. Set it to 1 or 0.")
    return Settings(
        mission,
        _number(environ, "AGENT_TIMEOUT", 3600, values.duration),
        int(_number(environ, "AGENT_SENDS_PER_HOUR", 60, values.whole)),
        _number(environ, "AGENT_BACKOFF", 5, values.duration),
        loops,
    )


def _number(
    environ: Mapping[str, str], name: str, default: int, reader: Callable[[str], float | None]
) -> float:
    text = environ.get(name, "").strip() or str(default)
    if not (number := reader(text)) or number >= 10**9:
        raise HubbubError(
            "INVALID_SETTING",
            f"{name} is {text[:40]!r}.{values.doubt(text)} "
            f"Set it to a number above 0, such as {default}.",
        )
    return float(number)


def token_path(environ: Mapping[str, str]) -> str:
    return environ.get("AGENT_TOKEN_FILE") or TOKEN_FILE


def read_token(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            data = file.read(TOKEN_BYTES + 1)
    except OSError as error:
        if not os.path.exists(path):
            return None
        problem = error.strerror
    else:
        token = decode_settings(data).strip()
        is_token = re.fullmatch(r"[!-~]+", token) and not values.means_nothing(token)
        if len(data) <= TOKEN_BYTES and is_token:
            return token
        problem = f"it must hold one token of at most {TOKEN_BYTES:,} bytes"
    raise HubbubError("FILE_ERROR", f"Cannot use {path}: {problem}. Fix or remove the file.")
