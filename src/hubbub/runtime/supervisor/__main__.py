"""The process that `hubbub agent start` leaves behind. It reports once, on standard output."""

import os
import sys

from hubbub.local.detached import report
from hubbub.protocol.errors import HubbubError, envelope
from hubbub.runtime.supervisor.folder import Folder
from hubbub.runtime.supervisor.process import supervise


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
