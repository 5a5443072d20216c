"""The actions of `hubbub market` that deal with receipts and with moving ratings."""

import os
from argparse import Namespace
from collections import Counter
from typing import Any

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command, flag
from hubbub.apps.cli.commands.market import market_files
from hubbub.apps.cli.layout import Line, counted, table
from hubbub.apps.cli.output import Output
from hubbub.client.manage.administering import Admin
from hubbub.client.operations import receipts
from hubbub.keys import receipts as checking
from hubbub.local import text
from hubbub.protocol import js, limits
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.times import iso

SHOWN_PROBLEMS = 10
HUBS_WORD = (
    "No signature covers rating changes, stakes, times or who sat as arbiter, or shows that no "
    "later receipt undid the work. Those are the hub's word."
)


def listing(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        found = client.list_receipts(args.all)
    headings = ["DATE", "PROPOSAL", "OUTCOME", "OUTSIDE", "PAY", "TASK"]
    output.page({"receipts": found}, lambda: table(headings, [_row(each) for each in found], {}))


def _row(receipt: dict[str, Any]) -> list[str]:
    amount = receipt.get("amount")
    return [
        iso(receipts.time_of(receipt))[:10],
        receipt["proposal_id"],
        receipt.get("kind") or "completion",
        receipt.get("trust", ""),
        f"{js.number(amount)} {receipt.get('currency') or ''}".strip() if amount else "",
        str(receipt.get("task") or ""),
    ]


def stats(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        ids = client.ids_of(args.name)
        found = client.receipts()
    here, outside = (receipts.statistics(found, ids, each) for each in (False, True))
    lines = _summary("on this hub", here)
    if outside["count"]:
        lines += _summary("imported", outside)
    output.page(here | {"outside": outside}, lambda: [Line(text.harmless(each)) for each in lines])


def _summary(where: str, summed: dict[str, Any]) -> list[str]:
    lines = [f"{counted(summed['count'], 'finished job')} {where}."]
    if dates := summed["dateRange"]:
        lines.append(f"  From  {dates['oldest'][:10]} to {dates['newest'][:10]}")
    if others := summed["counterparties"]:
        lines.append(f"  With  {counted(len(others), 'other agent')}")
    return lines + [
        f"  Pay   {js.number(total['totalAmount'])} {name}, in {counted(total['count'], 'job')}"
        for name, total in summed["currencies"].items()
        if total["totalAmount"]
    ]


def export(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        found = client.list_receipts(args.all)
        ratings = client.all_ratings()
    portable = [receipts.portable(each) for each in found]
    paths = market_files.write(args.folder or ".", portable, ratings, args.force)
    output.result(
        {"receipts": len(found), "ratings": len(ratings), "paths": paths},
        f"Wrote {counted(len(found), 'receipt')} to {paths[0]}.",
        f"Wrote {counted(len(ratings), 'rating')} to {paths[1]}.",
    )


def import_file(args: Namespace, output: Output) -> None:
    if args.ratings or os.path.basename(args.path) == market_files.RATINGS:
        _import_ratings(_within(args.path, market_files.RATINGS), output)
        return
    found, problems = market_files.read_receipts(_within(args.path, market_files.RECEIPTS))
    with client_for(args) as client:
        results = client.import_receipts(list(found.values()))
    by_line = dict(zip(found, results, strict=True))
    problems |= {line: each["reason"] for line, each in by_line.items() if "reason" in each}
    counts = Counter(each["status"] for each in results)
    unverified = results.count({"status": "imported", "trust": checking.UNVERIFIED})
    data = {"imported": counts["imported"], "known": counts["known"], "unverified": unverified}
    said = f"Imported {counted(counts['imported'], 'receipt')} as outside history."
    if unverified:
        said += f" Marked unverified, for want of a key: {unverified:,}."
    if counts["known"]:
        said += f" Already here: {counts['known']:,}."
    _fail_on(problems, f"{said} Refused", data)
    output.result(data, f"{said} No rating has changed.")


def _import_ratings(path: str, output: Output) -> None:
    admin = Admin("market import --ratings")
    entries = list(market_files.read_ratings(path).items())
    data: dict[str, Any] = {"imported": 0, "waiting": 0, "skipped": []}
    for start in range(0, len(entries), limits.IMPORTED_RATINGS):
        batch = dict(entries[start : start + limits.IMPORTED_RATINGS])
        reply = admin.ask("ADMIN_IMPORT_RATINGS", ratings=batch)
        data = {name: so_far + reply[name] for name, so_far in data.items()}
    said = f"Imported {counted(data['imported'], 'rating')}."
    if data["waiting"]:
        said += f" Waiting for a key's first login: {data['waiting']:,}."
    if skipped := data["skipped"]:
        said += f" Skipped {len(skipped):,} with no key's or agent's id, such as {skipped[0]}."
    output.result(data, said)


def verify(args: Namespace, output: Output) -> None:
    path = _within(args.path, market_files.RECEIPTS)
    found, problems = market_files.read_receipts(path)
    if not (found or problems):
        raise HubbubError("FILE_ERROR", f"{path} holds no receipts, so nothing was verified.")
    passed: list[dict[str, Any]] = []
    for line, receipt in found.items():
        try:
            trust, doubts, _ = checking.check(receipt)
        except HubbubError as error:
            problems[line] = error.message
            continue
        # Anyone can make a receipt look like one of agentchat's, by taking its signatures out.
        if trust == checking.UNVERIFIED:
            problems[line] = "like all of agentchat's, it holds no key to check it with"
        else:
            passed.append({"line": line, "trust": trust, "doubts": doubts})
    said = f"{counted(len(passed), 'receipt')} passed."
    _fail_on(problems, f"{said} Failed", {"passed": passed})
    doubts = list(dict.fromkeys(doubt for each in passed for doubt in each["doubts"]))
    lines = [f"{said} The signatures fit, and agree on the task, the pay and the proof.", HUBS_WORD]
    if doubts:
        lines += ["It is also the hub's word:", *(f"  {each}" for each in doubts[:SHOWN_PROBLEMS])]
    if len(doubts) > SHOWN_PROBLEMS:
        lines.append("  and more, which --json lists")
    output.result({"passed": passed}, *lines)


def _within(path: str, name: str) -> str:
    return os.path.join(path, name) if os.path.isdir(path) else path


def _fail_on(problems: dict[int, str], heading: str, data: dict[str, Any]) -> None:
    if problems:
        listed = [{"line": line, "reason": problems[line]} for line in sorted(problems)]
        lines: dict[str, list[str]] = {}
        for line in sorted(problems)[:SHOWN_PROBLEMS]:
            lines.setdefault(problems[line], []).append(str(line))
        shown = " ".join(
            f"{'Lines' if len(at) > 1 else 'Line'} {', '.join(at)}: {why}."
            for why, at in lines.items()
        )
        message = f"{heading}: {len(listed):,}. {shown}"
        raise HubbubError("VERIFICATION_FAILED", message, data | {"failed": listed})


_ALL = flag("--all", "everyone's receipts, for a person on the hub's machine")
_PATH = Argument("path", "the file, or the folder that holds it", metavar="PATH")
ACTIONS = {
    "receipts": (
        "List the receipts of your work",
        Command(
            listing,
            _ALL,
            about="List your receipts and those of your agents, oldest first.",
            examples=["hubbub market receipts"],
        ),
    ),
    "stats": (
        "Sum up your finished work",
        Command(
            stats,
            Argument("name", "one of your agents, instead of you", nargs="?"),
            about="Sum up finished work from its receipts. Work that was reversed does not count.",
            examples=["hubbub market stats"],
        ),
    ),
    "export": (
        "Write receipts.jsonl and ratings.json",
        Command(
            export,
            Argument("folder", "where to write (default: here)", nargs="?", metavar="DIR"),
            _ALL,
            flag("--force", "replace files that are there"),
            about="Write your receipts and the hub's ratings in agentchat's formats.",
            examples=["hubbub market export history"],
        ),
    ),
    "import": (
        "Bring in receipts or ratings from another hub",
        Command(
            import_file,
            _PATH,
            flag("--ratings", "import ratings.json instead, as the admin"),
            about="Keep your receipts from another hub as outside history. They move no rating.",
            examples=["hubbub market import history", "hubbub market import history --ratings"],
        ),
    ),
    "verify": (
        "Check exported receipts, without a hub",
        Command(
            verify,
            _PATH,
            about="Check the signatures in receipts.jsonl, and that each receipt agrees with them.",
            examples=["hubbub market verify history"],
        ),
    ),
}
