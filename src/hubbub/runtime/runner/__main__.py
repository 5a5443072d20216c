import os
import sys

from hubbub.protocol.errors import HubbubError
from hubbub.runtime.runner import FATAL
from hubbub.runtime.runner.run import run_once


def main() -> int:
    try:
        if sys.argv[1:]:
            message = "The runner takes no arguments. Set AGENT_NAME and MISSION instead."
            raise HubbubError("INVALID_USAGE", message)
        return run_once(os.environ)
    except HubbubError as error:
        print(" ".join(error.message.splitlines()), file=sys.stderr)
        # A hub that is away, or a full disk, may be well again at the next try.
        return FATAL if error.code in ("INVALID_SETTING", "INVALID_NAME", "INVALID_USAGE") else 1


if __name__ == "__main__":
    sys.exit(main())
