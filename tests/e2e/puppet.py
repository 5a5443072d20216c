"""One Client in a process of its own, which makes the calls that it reads from its input."""

import json
import sys

import hubbub


def main(name):
    client = hubbub.Client(name, register=True, timeout=120)
    for line in sys.stdin:
        method, arguments, options = json.loads(line)
        result = getattr(client, method)(*arguments, **options)
        if method == "inbox":
            result = [message.body for message in result]
        print(json.dumps(result, default=lambda record: record.to_json()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
