"""The hub that a client starts on demand: `python -m hubbub.hub HOME`.

It writes one line of JSON to say whether it is serving, and nothing more to standard output.
"""

import json
import os
import sys

from hubbub.hub import server
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError, envelope


def _report(outcome: dict[str, object]) -> None:
    try:
        os.write(sys.stdout.fileno(), json.dumps(outcome).encode() + b"\n")
    except BrokenPipeError:
        print("The client that started this hub has gone.", file=sys.stderr)
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), sys.stdout.fileno())


if __name__ == "__main__":
    try:
        home = Home(sys.argv[1])
        server.run(home, {}, None, None, lambda _: _report({"status": "ready"}), on_demand=True)
    except HubbubError as error:
        _report(envelope(error))
        sys.exit(1)
