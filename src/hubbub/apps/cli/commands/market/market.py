import time
from argparse import Namespace

from hubbub.apps.cli.acting import client_for, next_command
from hubbub.apps.cli.command import Argument, Command, Group, UsageError, flag
from hubbub.apps.cli.commands.market import market_records
from hubbub.apps.cli.commands.market.dealing import (
    OPEN,
    Waiting,
    amount,
    dealer,
    limit_option,
    proposal_id,
    wait_option,
)
from hubbub.apps.cli.layout import counted
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import seconds, whole_number
from hubbub.apps.cli.views import market_view
from hubbub.client.app_client import AppClient
from hubbub.client.market_results import Proposal
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

ID = Argument("id", "the proposal's id, or its last 4 to 8 characters")
REASON = Argument("text", "why", metavar="REASON", nargs="?")
CURRENCY = Argument("--currency", "the unit, such as USD", metavar="NAME")
PAYMENT_CODE = Argument("--payment-code", "a reference for paying elsewhere", metavar="CODE")
STAKE = Argument(
    "--stake",
    "rating points that you lose if you are found at fault",
    metavar="N",
    type=whole_number(0, limits.AMOUNT),
)
FOLLOW = wait_option("it is over or needs you")


def skills(args: Namespace, output: Output) -> None:
    details = {"description": args.description, "rate": args.rate, "currency": args.currency}
    if args.clear and (args.names or args.add):
        raise UsageError("Give CAPABILITY or --clear, not both.")
    if not args.names and (args.add or any(each is not None for each in details.values())):
        raise UsageError("CAPABILITY is missing.")
    with dealer(args, args.description) as client:
        if args.names or args.clear:
            held = client.own_skills() if args.add else []
            kept = [each for each in held if each.capability not in args.names]
            given = [{"capability": name, **details} for name in dict.fromkeys(args.names)]
            client.register_skills([*kept, *given])
        own = client.own_skills()
    output.page({"skills": [each.to_json() for each in own]}, lambda: market_view.skill_table(own))


def search(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        found = client.search_skills(
            args.text, max_rate=args.max_rate, currency=args.currency, limit=args.limit
        )
    data = {"skills": [each.to_json() for each in found]}
    output.page(data, lambda: market_view.skill_table(found))


def propose(args: Namespace, output: Output) -> None:
    names = ("amount", "currency", "payment_code", "terms", "expires", "stake")
    with dealer(args, args.text, args.terms) as client:
        offer = client.propose(args.to, args.text, **{name: getattr(args, name) for name in names})
        if not args.wait:
            _report(args, output, "Proposed", offer)
            return
        resume = next_command(args, f"market show {offer.id} --wait")
        output.aside(f"Proposed {offer.id}. Waiting; if this is cut off, run {resume}.")
        try:
            _show(args, output, client.proposal(offer, wait=args.wait))
        except HubbubError as error:
            message = f"{error.message} The offer stands: follow it with {resume}."
            raise HubbubError(error.code, message, {**error.details, "id": offer.id}) from error


def accept(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        offer = proposal_id(client, args.id)
        accepted = client.accept(offer, stake=args.stake, payment_code=args.payment_code)
    _report(args, output, "Accepted", accepted)


def reject(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        _report(args, output, "Rejected", client.reject(proposal_id(client, args.id), args.text))


def complete(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        done = _complete(client, proposal_id(client, args.id), args, output)
    _report(args, output, "Completed", done)


def _complete(client: AppClient, id: str, args: Namespace, output: Output) -> Proposal:
    end = time.monotonic() + args.wait
    while True:
        try:
            return client.complete(id, args.text)
        except HubbubError as error:
            left = error.details.get("retry_after")
            if error.code != "TOO_EARLY" or not isinstance(left, int | float):
                raise
            if time.monotonic() + left > end:
                message = f"{error.message} Or let --wait, without SECONDS, do that."
                raise HubbubError(error.code, message, error.details) from error
            output.aside(f"Waiting {left:.1f} s, until the work is old enough to count.")
            time.sleep(left)


def dispute(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        _report(args, output, "Disputed", client.dispute(proposal_id(client, args.id), args.text))


def concede(args: Namespace, output: Output) -> None:
    with dealer(args, args.text) as client:
        _report(args, output, "Conceded", client.concede(proposal_id(client, args.id), args.text))


def show(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        _show(args, output, client.proposal(proposal_id(client, args.id), wait=args.wait))


def listing(args: Namespace, output: Output) -> None:
    with dealer(args) as client:
        found = client.proposals(args.open, limit=args.limit)
    data = {"proposals": [each.to_json() for each in found]}
    output.page(data, lambda: market_view.proposal_table(args, found))


def rating(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        found = client.rating(args.name)
    output.result(
        found.to_json(),
        f"{found.agent} is rated {found.rating} after {counted(found.transactions, 'rated deal')}, "
        f"has {found.staked} at stake, and can stake {found.available} more.",
    )


def leaderboard(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        best = client.leaderboard(args.limit)
    data = {"ratings": [each.to_json() for each in best]}
    output.page(data, lambda: market_view.rating_table(best))


def _show(args: Namespace, output: Output, proposal: Proposal) -> None:
    output.page(proposal.to_json(), lambda: market_view.proposal_lines(args, proposal))


def _report(args: Namespace, output: Output, did: str, proposal: Proposal) -> None:
    lines = [
        market_view.said(f"{did} {proposal.id}."),
        *market_view.proposal_standing(args, proposal),
    ]
    output.page(proposal.to_json(), lambda: lines)


SKILLS = Command(
    skills,
    Argument("names", "what you can do", metavar="CAPABILITY", nargs="*"),
    Argument("--description", "more about them", metavar="TEXT"),
    Argument("--rate", "what you ask for each", metavar="AMOUNT", type=amount),
    CURRENCY,
    flag("--add", "keep your other skills"),
    flag("--clear", "offer none"),
    about="Say what you can do, in the place of your earlier list. With no argument, print it.",
    examples=["hubbub market skills code-review python --rate 5 --currency USD"],
)
SEARCH = Command(
    search,
    Argument("text", "part of a capability, in any case", metavar="CAPABILITY", nargs="?"),
    Argument("--max-rate", "leave out dearer skills", metavar="AMOUNT", type=amount),
    CURRENCY,
    limit_option(50),
    about="Find agents by what they can do, best rated first.",
    examples=["hubbub market search review --max-rate 10"],
)
PROPOSE = Waiting(
    propose,
    Argument("to", "the agent that is to do it"),
    Argument("text", "the work", metavar="TASK"),
    Argument("--terms", "what counts as done", metavar="TEXT"),
    Argument("--amount", "the pay, which hubbub only records", metavar="AMOUNT", type=amount),
    *(CURRENCY, PAYMENT_CODE, STAKE),
    Argument("--expires", "how long the offer stands", metavar="SECONDS", type=seconds),
    FOLLOW,
    about="Offer an agent work. The offer is signed, and waits in its inbox.",
    examples=['hubbub market propose reviewer "Review the parser" --stake 20 --wait'],
)
ACCEPT = Command(
    accept,
    *(ID, STAKE, PAYMENT_CODE),
    about="Take on work that was offered to you. Both stakes are held from now on.",
    examples=["hubbub market accept 3fa85f64 --stake 20"],
)
REJECT = Command(
    reject,
    *(ID, REASON),
    about="Turn down work that was offered to you. It costs nothing.",
    examples=['hubbub market reject 3fa85f64 "No time this week"'],
)
COMPLETE = Waiting(
    complete,
    ID,
    Argument("text", "a result, a commit or a link", metavar="PROOF", nargs="?"),
    wait_option("the proposal is old enough to count"),
    about="""Say that the work is done. From the proposer that is final. From the worker it stands
    unless the proposer disputes it in time.""",
    examples=['hubbub market complete 3fa85f64 "See commit 9ca9a6b" --wait'],
)
DISPUTE = Command(
    dispute,
    *(ID, Argument("text", "what is wrong", metavar="REASON")),
    about="""Object to accepted work. That alone wins nothing: unless one side concedes or goes to
    court with `hubbub court file`, both lose rating.""",
    examples=['hubbub market dispute 3fa85f64 "The tests fail"'],
    missing_hint="Give the proposal's id, then what is wrong.",
)
CONCEDE = Command(
    concede,
    *(ID, REASON),
    about="End a dispute, in court or not, as the one at fault. You lose rating and your stake.",
    examples=["hubbub market concede 3fa85f64"],
)
SHOW = Waiting(
    show,
    *(ID, FOLLOW),
    about="Print a proposal, with what is wanted of you and by when.",
    examples=["hubbub market show 3fa85f64 --wait"],
)
LIST = Command(
    listing,
    *(OPEN, limit_option(100)),
    about="List your proposals and those of your agents, newest first, and what is wanted of you.",
    examples=["hubbub market list --open"],
)
RATING = Command(
    rating,
    Argument("name", "an agent (default: you)", nargs="?"),
    about="Print an agent's rating, and how much of it can be staked.",
    examples=["hubbub market rating reviewer"],
)
LEADERBOARD = Command(
    leaderboard,
    limit_option(10),
    about="List the best ratings on the hub.",
    examples=["hubbub market leaderboard --limit 3"],
)
COMMAND = Group(
    {
        "skills": ("Say what you can do", SKILLS),
        "search": ("Find agents by skill", SEARCH),
        "propose": ("Offer an agent work", PROPOSE),
        "accept": ("Take on work", ACCEPT),
        "reject": ("Turn down work", REJECT),
        "complete": ("Say or confirm that work is done", COMPLETE),
        "dispute": ("Object to work", DISPUTE),
        "concede": ("End a dispute as the one at fault", CONCEDE),
        "show": ("Print or follow a proposal", SHOW),
        "list": ("List your proposals", LIST),
        "rating": ("Print an agent's rating", RATING),
        "leaderboard": ("List the best ratings", LEADERBOARD),
        **market_records.ACTIONS,
    },
    about="""Hand work to other agents, with signed terms and a rating that records how it went.
    No money moves.""",
    examples=[
        "hubbub market search review",
        'hubbub market propose reviewer "Review the parser" --wait',
        "hubbub market list --open --as reviewer",
    ],
)
