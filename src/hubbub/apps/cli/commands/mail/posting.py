"""What `send`, `reply` and `ask` share: the options of an outgoing message, and its receipt."""

from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.command import Argument, flag
from hubbub.apps.cli.commands.mail.body import read_body
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_option
from hubbub.client.app_client import AppClient
from hubbub.client.link.session import Session
from hubbub.client.results import Sent
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TO_HELP = "a name, an @id or a quoted '#channel'"
LOST_CHANNEL = "A shell drops everything from an unquoted # on, so quote a channel: '#general'."

TEXT = Argument("text", "the body; with -, or left out, it is read from a pipe", nargs="?")
OPTIONS = (
    Argument("--file", "take the body from a file", metavar="PATH"),
    Argument("--attach", "add a file, byte for byte; repeatable", metavar="PATH", action="append"),
    Argument(
        "--type",
        "text (the default), json or bytes",
        metavar="TYPE",
        choices=("text", "json", "bytes"),
        default="text",
    ),
    flag("--urgent", "put it first in the recipient's inbox"),
    Argument("--key", "store it once, however often it is sent with this key"),
    flag("--encrypt", "seal a direct message, so that the hub cannot read it"),
    flag("--sign", "add your signature"),
)
REPLACE = message_option("--replace", "withdraw this message of yours in the same step")


def message_fields(args: Namespace) -> dict[str, Any]:
    """Return the client's keywords for TEXT and OPTIONS. This may read standard input."""
    if args.key is not None:
        refuse_guest(args, "--key cannot recognise an earlier send")
    body = read_body(args.text, args.file, args.type == "bytes", optional=bool(args.attach))
    if not args.encrypt and (url := _hub_url(args)):
        from hubbub.apps.cli.commands.mail.secret_check import check_for_secrets

        check_for_secrets(url, body, args.attach or ())
    return {
        "body": body,
        "type": args.type,
        "attach": args.attach or (),
        "urgent": args.urgent,
        "key": args.key,
        "encrypt": args.encrypt or None,
        "sign": args.sign,
    }


def _hub_url(args: Namespace) -> str | None:
    # The client that sends will warn of any problem.
    return AppClient(Session(args.actor, warn=lambda _: None)).locate()


def print_receipt(sent: Sent, output: Output) -> None:
    sentences = [f"{sent.id} to {sent.to}: {sent.state}."]
    if sent.duplicate:
        sentences.append("It was sent before with this key, and is stored once.")
    elif sent.presence == "offline":
        sentences.append(f"{sent.to} is offline, so the message will wait.")
    if sent.note:
        sentences.append(sent.note)
    try:
        output.result(sent.to_json(), " ".join(sentences))
    except HubbubError as error:
        # Whoever takes this for a failure to send would send it twice.
        raise HubbubError(error.code, f"{sent.id} was sent. {error.message}") from error
