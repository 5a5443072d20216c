"""The hub that a client starts on demand, or in place of an outdated one: `-m hubbub.hub HOME`.

It writes one line of JSON to say whether it is serving, and nothing more to standard output.
"""

import sys

from hubbub.hub import server
from hubbub.hub.takeover import Takeover
from hubbub.local.detached import report
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError, envelope


def main(home: Home) -> int:
    takeover = Takeover(home)

    def on_ready(_: object) -> None:
        takeover.succeed()
        report({"status": "ready"})

    try:
        takeover.stop_the_old_hub()
        server.run(home, {}, None, None, on_ready, on_demand=True)
    except HubbubError as error:
        takeover.fail(error)
        report(envelope(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Home(sys.argv[1])))
