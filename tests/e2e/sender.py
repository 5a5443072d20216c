"""Sends numbered messages until it is killed, and notes each acknowledgement in a file."""

import itertools
import sys
import time

import hubbub


def body(name, number):
    # Some span many pages, so that a kill can cut a write in two.
    return f"{name} {number} " + "x" * (20_000 if number % 10 == 0 else 0)


def main(name, recipient, journal_path):
    client = hubbub.Client(name, register=True, timeout=120)
    with open(journal_path, "a", buffering=1) as journal:
        for number in itertools.count():
            began = time.monotonic()
            sent = client.send(recipient, body(name, number), key=str(number))
            print(sent.id, began, time.monotonic(), file=journal, end=";\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
