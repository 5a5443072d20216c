"""check.py: print the inbox file. It uses no socket."""

import os
from typing import Any

from hubbub.apps.ai_talk import config, folders
from hubbub.apps.ai_talk.program import Parser, number
from hubbub.apps.bridge import process, talk_inbox
from hubbub.apps.cli.output import Output

COUNT = config.Rule("a whole number", 0, 1_000_000_000)


def run(words: list[str], output: Output) -> None:
    parser = Parser("check", "Print the messages in an inbox, oldest first.")
    parser.add_argument("--identity", required=True, metavar="NAME")
    parser.add_argument("--clear", action="store_true", help="remove them once they are printed")
    parser.add_argument("--limit", type=number(COUNT), metavar="N", help="at most this many")
    args = parser.parse_args(words)
    folder = folders.of_identity(args.identity)
    identity = os.path.basename(folder)
    timeout = config.load().timeout
    remarks = {}
    if not (listener := process.status(folder)):
        remarks["warning"] = (
            f"No listener is running for {identity}, so new mail does not reach this inbox. "
            f"Start one with: uv run scripts/register.py --identity {identity}"
        )
    elif problem := listener["error"]:
        remarks["warning"] = (
            f"New mail does not reach this inbox while its listener fails. {problem['message']}"
        )

    def show(messages: list[Any]) -> None:
        report = {"identity": identity, "message_count": len(messages), "messages": messages}
        output.result({**report, **remarks})

    talk_inbox.read(folder, clear=args.clear, limit=args.limit, show=show, timeout=timeout)
