"""The process of a bridge. Its one line of output tells its starter how the start went."""

import json
import logging
import os
import signal
import sys
import time

from hubbub.apps.bridge.engine import Engine
from hubbub.apps.bridge.inbox_file import unusable
from hubbub.apps.bridge.process import Job
from hubbub.local.detached import report
from hubbub.protocol.errors import HubbubError, envelope


def leave(*_: object) -> None:
    # At any point, since the files are made to outlast a kill at any point.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def main() -> int:
    job = Job(**json.loads(sys.argv[1]))
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        format="[%(asctime)s.%(msecs)03dZ] [%(levelname)s] %(message)s", datefmt="%Y-%m-%dT%H:%M:%S"
    )
    log = logging.getLogger("hubbub")
    log.setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)
    try:
        if job.layout == "daemon":
            # The agent's project is that of its working folder.
            os.chdir(job.folder)
        Engine(job, lambda state: report({"status": "ready", "state": state})).run()
    except (HubbubError, OSError) as error:
        cause = unusable(job.folder, error) if isinstance(error, OSError) else error
        log.error("%s [%s]", cause.message, cause.code)
        report(envelope(cause))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
