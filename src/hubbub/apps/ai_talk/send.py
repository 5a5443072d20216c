"""send.py: the command line for sending a message, or for following one that was sent."""

import re
from argparse import Namespace

from hubbub.apps.ai_talk import config, folders
from hubbub.apps.ai_talk.door import Door
from hubbub.apps.ai_talk.program import Parser, number
from hubbub.apps.ai_talk.sender import STAGES, Sender
from hubbub.apps.cli.body import read_body
from hubbub.apps.cli.output import Output
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.limits import MOST_MESSAGE_BYTES
from hubbub.protocol.names import CHANNEL, MESSAGE_ID, NAME

ADDRESS = rf"{CHANNEL}|@?({NAME}/)?{NAME}"
TYPES = {"text": "text", "json": "json", "binary": "bytes", "bytes": "bytes"}


def run(words: list[str], output: Output) -> None:
    args = _parse(words)
    defaults = config.load()
    door = Door.chosen(args, defaults)
    identity = folders.check_identity(args.sender)
    kind = TYPES[args.type]
    body = "" if args.receipt else _body(args, as_bytes=kind == "bytes")
    try:
        with Sender(identity, door, args.timeout or defaults.timeout) as sender:
            if args.receipt:
                report = {"status": "receipt", **sender.state_of(args.receipt, args.wait_for)}
            else:
                options = (args.reply_to, args.key, args.broadcast, args.encrypt)
                report = sender.send(args.to, body, kind, *options)
                if args.wait_for:
                    report |= sender.wait_after_sending(report["id"], args.wait_for)
    except HubbubError as error:
        raise door.explained(error) from error
    output.result(report)


def _parser() -> Parser:
    parser = Parser("send", "Send a message. It is on disk when this prints `sent`.")
    add = parser.add_argument
    add("--from", dest="sender", required=True, metavar="NAME", help="a registered identity")
    target = parser.add_mutually_exclusive_group().add_argument
    target("--to", metavar="NAME", help="an identity, any other agent, or a '#channel'")
    target("--broadcast", action="store_true", help="send to everyone on the hub")
    body = parser.add_mutually_exclusive_group().add_argument
    body("--message", metavar="TEXT", help="the message itself")
    body("--message-file", metavar="PATH", help="read the message there; - is standard input")
    body("--receipt", metavar="ID", help="send nothing, and print the state of that message")
    parser.add_door("--hub-port")
    add("--timeout", type=number(config.SECONDS), metavar="SECONDS", help="(default: 10)")
    add("--type", choices=TYPES, default="text", help="(default: text)")
    add("--reply-to", metavar="ID", help="answer that message, in its thread")
    add("--wait-for", choices=STAGES[1:], help="wait for this state, within the time-out")
    add("--key", help="a repeat with the same key is stored once")
    add("--encrypt", action="store_true", help="seal it, so that the hub cannot read it")
    return parser


def _parse(words: list[str]) -> Namespace:
    parser = _parser()
    # Kept from argparse, which takes a text such as `--force` for an option.
    words, text = list(words), None
    if "--message" in words[:-1]:
        place = words.index("--message") + 1
        text, words[place] = words[place], ""
    args = parser.parse_args(words)
    if text is not None:
        if args.message:
            parser.error("give --message once")
        args.message = text
    for given in (args.receipt, args.reply_to):
        if given is not None and not re.fullmatch(MESSAGE_ID, given):
            parser.error(f"{given[:64]!r} is not a message's id, such as m12")
    if args.receipt:
        if args.to or args.broadcast or args.reply_to or args.key:
            parser.error("--receipt takes none of --to, --broadcast, --reply-to and --key")
    elif args.to is None and not (args.broadcast or args.reply_to):
        parser.error("give --to, --reply-to or --broadcast")
    elif args.message is None and args.message_file is None:
        parser.error("give --message or --message-file")
    if args.wait_for and (args.broadcast or (args.to or "").startswith("#")):
        parser.error("--wait-for needs a single recipient")
    if args.broadcast and args.reply_to:
        parser.error("a broadcast cannot be a reply")
    if args.to is not None and not re.fullmatch(ADDRESS, args.to):
        raise HubbubError(
            "INVALID_IDENTITY",
            f"{args.to[:64]!r} cannot be a recipient: use 1 to 32 ASCII letters, digits, '_' or "
            "'-'. For the identities, run: uv run scripts/discover.py",
            {"identity": args.to[:64]},
        )
    return args


def _body(args: Namespace, as_bytes: bool) -> str | bytes:
    if args.message == "-":  # Only the file of that name is standard input.
        return b"-" if as_bytes else "-"
    source = args.message_file or "--message"
    try:
        return read_body(args.message, args.message_file, as_bytes, optional=False)
    except HubbubError as error:
        # Its own advice names options of `hubbub send`.
        problem = {
            "INVALID_MSG": "is not UTF-8 text. Convert it, or send it with --type binary",
            "MESSAGE_TOO_LARGE": f"has over {MOST_MESSAGE_BYTES:,} bytes. Send its path instead",
        }.get(error.code)
        if problem is None:
            raise
        raise HubbubError(error.code, f"{source} {problem}.", error.details) from error
