"""The process that `hubbub agent start` leaves behind. It reports once, on standard output."""

from __future__ import annotations

import contextlib
import json
import os
import sys

from hubbub.protocol.errors import HubbubError, envelope
from hubbub.runtime.supervisor.folder import Folder
from hubbub.runtime.supervisor.process import supervise


def report(news: dict[str, object]) -> None:
    with contextlib.suppress(OSError):  # Whoever started us may have gone.
        os.write(1, json.dumps(news).encode() + b"\n")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)


def main(name: str, working_folder: str) -> int:
    try:
        folder = Folder(name)
        with folder.in_use():
            os.chdir(working_folder)
        supervise(folder, echo=lambda _: None, on_ready=lambda: report({"status": "ready"}))
    except HubbubError as error:
        report(envelope(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
