"""The hub that a client starts on demand: `python -m hubbub.hub HOME`.

It writes one line of JSON to say whether it is serving, and nothing more to standard output.
"""

import sys

from hubbub.hub import server
from hubbub.local.detached import report
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError, envelope

if __name__ == "__main__":
    try:
        home = Home(sys.argv[1])
        server.run(home, {}, None, None, lambda _: report({"status": "ready"}), on_demand=True)
    except HubbubError as error:
        report(envelope(error))
        sys.exit(1)
