"""What the home's files say of its hub, which spares starting one or waiting for one."""

from __future__ import annotations

import os

from hubbub.local.home import Home


def has_ever_run(home: Home) -> bool:
    return os.path.exists(home.store)


def is_stopped(home: Home) -> bool:
    return os.path.exists(home.stopped)
