from argparse import Namespace

from hubbub.apps import offer_view
from hubbub.apps.cli.acting import client_for, next_command, refuse_guest
from hubbub.apps.cli.body import check_for_secrets
from hubbub.apps.cli.command import Argument, Command, Group, flag
from hubbub.apps.cli.layout import Line, counted
from hubbub.apps.cli.long_jobs import bar
from hubbub.apps.cli.output import Output, warn
from hubbub.apps.cli.parsing import seconds
from hubbub.apps.cli.views.message_view import remark
from hubbub.client.results import Sent
from hubbub.client.transfer import bounds
from hubbub.client.transfer.results import Offer
from hubbub.local import text

OFFER = Argument("id", "the offer's id, from `hubbub file offers`")
NO_OFFERS = "nobody can have offered it files"


def send(args: Namespace, output: Output) -> None:
    def offered(tid: str, sent: Sent) -> None:
        output.aside(f"Offered. Waiting for {sent.to} to run `hubbub file receive {tid}`.")
        if sent.note:
            output.aside(sent.note)

    with client_for(args) as client, bar("Sending", output) as progress:
        check_for_secrets(client.url, "", args.paths)
        done = client.offer_files(args.to, args.paths, progress, args.timeout, offered)
    if done.skipped:
        names = ", ".join(done.skipped[: offer_view.NAMED_FILES])
        more = ", ..." if len(done.skipped) > offer_view.NAMED_FILES else ""
        warn(f"Links, empty folders and special files were not sent: {names}{more}")
    amount = offer_view.amount(len(done.files), done.size)
    output.result(done.to_json(), f"{done.peer} has saved {amount}.")


def offers(args: Namespace, output: Output) -> None:
    refuse_guest(args, NO_OFFERS)
    with client_for(args) as client:
        waiting = client.offers()
    step = remark(f"Save with {next_command(args, 'file receive ID [DIR]')}")
    lines = [line for offer in waiting for line in _offer_lines(offer)]
    output.page(
        {"offers": [offer.to_json() for offer in waiting]},
        lambda: [*lines, step] if waiting else [Line("No files are on offer.")],
    )


def receive(args: Namespace, output: Output) -> None:
    refuse_guest(args, NO_OFFERS)
    with client_for(args) as client, bar("Receiving", output) as progress:
        # An id that is no plain name matches no offer, so it never becomes a path.
        folder = args.folder or f"hubbub-{args.id}"
        done = client.receive_files(args.id, folder, overwrite=args.overwrite, progress=progress)
    output.result(
        done.to_json(),
        f"Saved {offer_view.amount(len(done.files), done.size)}, in {done.folder}:",
        f"  {offer_view.named(done.files, len(done.files))}",
    )


def reject(args: Namespace, output: Output) -> None:
    refuse_guest(args, NO_OFFERS)
    with client_for(args) as client:
        client.reject_files(args.id)
    output.result({"id": args.id}, f"Rejected {args.id}.")


def _offer_lines(offer: Offer) -> list[Line]:
    header = Line(
        (offer.id, "bold"),
        " from ",
        (text.speaker(offer.sender, offer.sender_kind, offer.sender_id), "bold cyan"),
        f", {offer_view.amount(offer.file_count, offer.size)}",
        (f", until {offer.expires_at.astimezone():%H:%M}", "dim"),
    )
    names = [Line(text.harmless(file.name), margin=text.BODY_PREFIX) for file in offer.files]
    if rest := offer.file_count - len(offer.files):
        names.append(remark(f"... and {counted(rest, 'more file')}"))
    return [header, *names]


SEND = Command(
    send,
    Argument("to", "the agent to send them to"),
    Argument("paths", "files and folders", metavar="PATH", nargs="+"),
    Argument(
        "--timeout",
        "wait this long for it to accept (default and most: 1800)",
        metavar="SECONDS",
        type=seconds,
        default=bounds.OFFER_SECONDS,
    ),
    about="""Offer up to 50 MB of files, and wait until the other agent has saved them. The hub
    stores none of it, so the offer lasts only while this command runs.""",
    examples=["hubbub file send reviewer report.pdf logs/"],
)
OFFERS = Command(
    offers, about="List the offers that you can receive now.", examples=["hubbub file offers"]
)
RECEIVE = Command(
    receive,
    OFFER,
    Argument("folder", "where to save them (default: hubbub-ID)", metavar="DIR", nargs="?"),
    flag("--overwrite", "replace files that exist already"),
    about="Accept an offer, check what arrives against its hash, and save it.",
    examples=["hubbub file receive 9ca9a6b3312e incoming"],
)
REJECT = Command(
    reject,
    OFFER,
    about="Decline an offer, and tell its sender.",
    examples=["hubbub file reject 9ca9a6b3312e"],
)
COMMAND = Group(
    {
        "send": ("Offer files and folders to an agent", SEND),
        "offers": ("List the files on offer to you", OFFERS),
        "receive": ("Accept an offer and save its files", RECEIVE),
        "reject": ("Decline an offer", REJECT),
    },
    about="""Move files and folders straight to another agent, while both are connected. To leave
    a small file in an inbox instead, use `hubbub send --attach`.""",
    examples=[
        "hubbub file send reviewer report.pdf logs/",
        "hubbub file offers --as reviewer",
        "hubbub file receive 9ca9a6b3312e incoming --as reviewer",
    ],
)
