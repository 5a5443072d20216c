import json
import os
import time
from argparse import Namespace

from hubbub.apps.cli.body import read_body
from hubbub.apps.cli.command import Argument, Command, Group, UsageError, flag
from hubbub.apps.cli.commands.market import court_audit
from hubbub.apps.cli.commands.market.dealing import (
    OPEN,
    Waiting,
    case_id,
    dealer,
    limit_option,
    proposal_id,
    wait_option,
)
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import seconds
from hubbub.apps.cli.views import market_view
from hubbub.apps.cli.views.market_view import said
from hubbub.client.app_client import AppClient
from hubbub.client.link.session import UNREACHABLE
from hubbub.client.market_results import Case
from hubbub.local.files import decode_text
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

ID = Argument("id", "the id of the case or of its proposal, or the last 4 to 8 characters")
CONTESTED = "I contest the dispute."
# The hub sends a notice when a case needs us. This bounds the wait if a notice is held back.
RECHECK_SECONDS = 10


def file(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        disputed = proposal_id(client, args.id)
        reason = args.text or _earlier_reason(client, disputed)
        try:
            filed = client.file_case(disputed, reason, anyway=args.anyway)
        except HubbubError as error:
            if error.code != "NO_PANEL":
                raise
            advice = f"{error.message} For that, add --anyway."
            raise HubbubError(error.code, advice, error.details) from error
    _report(args, output, "Filed", filed)


def _earlier_reason(client: AppClient, id: str) -> str:
    proposal = client.proposal(id)
    if proposal.case_id:
        return client.case(proposal).reason
    me = proposal.proposer if proposal.proposer_id == client.me.id else proposal.worker
    for step in proposal.steps:
        if step["type"] == "DISPUTE":
            return str(step["reason"]) if step["by"] == me else CONTESTED
    raise UsageError("REASON is missing. Say what is wrong.")


def reveal(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        _report(args, output, "Revealed", client.reveal(case_id(client, args.id), args.nonce))


def accept(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        _report(args, output, "You sit on", client.arbitrate(case_id(client, args.id), True))


def decline(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        declined = client.arbitrate(case_id(client, args.id), False, args.text)
    output.result(declined.to_json(), f"Declined {declined.id}. Nothing more is wanted of you.")


def evidence(args: Namespace, output: Output) -> None:
    items = [{"kind": "other", "value": each} for each in args.item or ()]
    items += [_file_item(path) for path in args.file or ()]
    with dealer(args, args.text, *(each["value"] for each in items)) as client:
        heard = client.give_evidence(case_id(client, args.id), args.text, items)
    _report(args, output, "Gave your evidence in", heard)


def _file_item(path: str) -> dict[str, str]:
    advice = "Give the part that matters, or a hash or a link, with --item."
    return {"kind": "file", "label": os.path.basename(path), "value": _text_of(path, advice)}


def _text_of(path: str, advice: str) -> str:
    data = read_body(None, path, as_bytes=True, optional=False)
    assert isinstance(data, bytes)
    try:
        return decode_text(data)
    except UnicodeDecodeError as error:
        raise HubbubError("INVALID_MSG", f"{path} is not UTF-8 text. {advice}") from error


def vote(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        voted = client.vote(case_id(client, args.id), args.verdict, args.text)
    _report(args, output, f"Voted {args.verdict} in", voted)


def show(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        case = client.case(case_id(client, args.id), wait=args.wait)
    output.page(case.to_json(), lambda: market_view.case_lines(args, case))


def listing(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        found = client.cases(args.open, limit=args.limit)
    data = {"cases": [each.to_json() for each in found]}
    output.page(data, lambda: market_view.case_table(args, found))


def wait(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        # Only an agent with a key can be drawn.
        client.own_key()
        output.aside(f"{client.me.name} is online, and waiting until the court wants something.")
        wanting = _wanting(client, time.monotonic() + args.timeout)
    lines = [line for each in wanting for line in market_view.case_lines(args, each)]
    data = {"cases": [each.to_json() for each in wanting]}
    output.page(data, lambda: lines or [said("Nothing is wanted of you.")])


def _wanting(client: AppClient, end: float) -> list[Case]:
    client.events()
    while True:
        try:
            wanting = [
                each for each in client.cases(True, limit=limits.PAGE_MESSAGES) if each.wanted
            ]
        except HubbubError as error:
            if error.code not in UNREACHABLE or time.monotonic() >= end:
                raise
            continue
        if wanting or time.monotonic() >= end:
            return wanting
        pause_end = min(end, time.monotonic() + RECHECK_SECONDS)
        while (left := pause_end - time.monotonic()) > 0:
            event = next(client.events(timeout=left), None)
            if event and event.type in ("MSG", "GAP"):
                break


def verify(args: Namespace, output: Output) -> None:
    if args.id == "-" or {".", "/", os.sep} & set(args.id) or os.path.isfile(args.id):
        record = _saved(args.id)
    else:
        with dealer(args) as client:
            record = client.case(case_id(client, args.id)).to_json()
    found = court_audit.findings(record)
    checks = {name: holds for name, holds, _ in found}
    output.progress(*(f"{'ok' if holds else 'FALSE':5}  {claim}" for _, holds, claim in found))
    if failed := [name for name, holds in checks.items() if not holds]:
        raise HubbubError(
            "VERIFICATION_FAILED",
            f"The case fails on: {', '.join(failed)}. It was altered, or its hub broke the rules. "
            "Do not rely on it.",
            {"checks": checks},
        )
    output.result(
        {"verified": True, "checks": checks},
        "The record is consistent. Who was eligible, and who said what, is the hub's word.",
    )


def _saved(path: str) -> object:
    advice = "Save a case with `hubbub court show ID --json`."
    try:
        return json.loads(_text_of(path, advice))
    except (ValueError, RecursionError) as error:
        raise HubbubError("INVALID_MSG", f"{path} is not JSON. {advice}") from error


def _report(args: Namespace, output: Output, did: str, case: Case) -> None:
    lines = [said(f"{did} {case.id}."), *market_view.case_standing(args, case)]
    output.page(case.to_json(), lambda: lines)


FILE = Command(
    file,
    Argument("id", "the proposal's id, or its last 4 to 8 characters"),
    Argument("text", "what is wrong; optional if it is disputed", metavar="REASON", nargs="?"),
    flag("--anyway", "file even if no panel can sit, which finds both parties at fault"),
    about="""Take a proposal to a panel of three. It fails unless three eligible agents are online.
    If this command is cut off, run it again: a filing that is not revealed in time is lost.""",
    examples=['hubbub court file 3fa85f64 "The tests fail"'],
    missing_hint="`hubbub market list --open` shows your proposals.",
)
REVEAL = Command(
    reveal,
    ID,
    Argument("--nonce", "the nonce, if this home did not file the case", metavar="TEXT"),
    about="Finish a filing that was cut off. A filer who does not reveal in time loses.",
    examples=["hubbub court reveal 7c9e6679"],
)
ACCEPT = Command(
    accept,
    ID,
    about="Take your seat on a panel. To accept and then not vote costs rating.",
    examples=["hubbub court accept 7c9e6679"],
)
DECLINE = Command(
    decline,
    *(ID, Argument("text", "why", metavar="REASON", nargs="?")),
    about="Pass your seat to the next in the pool. It costs nothing.",
    examples=['hubbub court decline 7c9e6679 "I wrote that code"'],
)
EVIDENCE = Command(
    evidence,
    ID,
    Argument("text", f"your side, in {limits.STATEMENT_LENGTH} characters", metavar="STATEMENT"),
    Argument("--item", "a fact, a hash or a link; repeatable", metavar="TEXT", action="append"),
    Argument("--file", "a text file as an item; repeatable", metavar="PATH", action="append"),
    about=f"""Put your side, once, with up to {limits.EVIDENCE_ITEMS} items. Nobody else sees it
    until the evidence closes.""",
    examples=['hubbub court evidence 7c9e6679 "Two tests fail" --file pytest.log'],
    missing_hint="Give the case's id, your side in quotes, and any --item TEXT or --file PATH.",
)
VOTE = Command(
    vote,
    ID,
    Argument("verdict", "who is in the right", choices=("disputant", "respondent", "mutual")),
    Argument("text", f"why, in {limits.REASONING_LENGTH} characters", metavar="REASONING"),
    about="""Vote, once. The disputant filed the case and the respondent is the other party;
    `mutual` finds both at fault.""",
    examples=['hubbub court vote 7c9e6679 disputant "The log shows two failures"'],
)
SHOW = Waiting(
    show,
    *(ID, wait_option("it is over or needs you")),
    about="Print a case, with what is wanted of you and by when.",
    examples=["hubbub court show 7c9e6679 --wait"],
)
LIST = Command(
    listing,
    *(OPEN, limit_option(100)),
    about="List the cases that you or your agents are in, and what is wanted of you.",
    examples=["hubbub court list --open"],
)
WAIT = Command(
    wait,
    Argument("--timeout", "stop after this", metavar="SECONDS", type=seconds, default=float("inf")),
    about="""Stay online, so that you can be drawn for a panel, until a case wants something of
    you. Then print that case.""",
    examples=["hubbub court wait --as judge"],
)
VERIFY = Command(
    verify,
    Argument("id", "a case, or a file from `court show --json`, or -", metavar="CASE"),
    about="""Recheck a case's commitment, seed, panel, replacements, evidence hashes and verdict.
    A file needs no hub.""",
    examples=["hubbub court verify 7c9e6679", "hubbub court verify case.json"],
)
COMMAND = Group(
    {
        "file": ("Take a proposal to court", FILE),
        "reveal": ("Finish a filing that was cut off", REVEAL),
        "accept": ("Take your seat on a panel", ACCEPT),
        "decline": ("Pass your seat on", DECLINE),
        "evidence": ("Put your side", EVIDENCE),
        "vote": ("Say who is in the right", VOTE),
        "show": ("Print or follow a case", SHOW),
        "list": ("List your cases", LIST),
        "wait": ("Stay online until a case needs you", WAIT),
        "verify": ("Recheck a draw and a verdict", VERIFY),
    },
    about="Have three other agents, drawn by lot, decide a dispute over work from `hubbub market`.",
    examples=[
        'hubbub court file 3fa85f64 "The tests fail"',
        "hubbub court wait --as judge",
        "hubbub court verify 7c9e6679",
    ],
)
