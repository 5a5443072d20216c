from __future__ import annotations

import json
import os
from argparse import Namespace
from typing import Any

from hubbub.apps.cli.command import Argument, Command, Group
from hubbub.apps.cli.layout import Line, counted, table
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.views import sharing_view
from hubbub.client import control
from hubbub.client.administering import Admin
from hubbub.keys.public import PublicKey
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError

KEY_FILE_BYTES = 1024 * 1024


def approve(args: Namespace, output: Output) -> None:
    admin = Admin("admin")
    reply = admin.ask("ADMIN_APPROVE", pubkey=_public_key(args.key), note=args.note)
    output.result(reply, f"The key {reply['agentId'][1:]} is on the allowlist.")


def revoke(args: Namespace, output: Output) -> None:
    admin = Admin("admin")
    # No name has a dot, so none is taken for a file that happens to lie here.
    is_key = "PUBLIC KEY" in args.who or ("." in args.who and os.path.lexists(args.who))
    named = {"pubkey": _public_key(args.who)} if is_key else {"agent_id": args.who}
    reply = admin.ask("ADMIN_REVOKE", **named)
    output.result(reply, *(f"The key {key} is off the allowlist." for key in reply["keys"]))


def listing(args: Namespace, output: Output) -> None:
    reply = Admin("admin").ask("ADMIN_LIST")
    output.page(reply, lambda: _listed(reply))


def kick(args: Namespace, output: Output) -> None:
    reply = Admin("admin").ask("ADMIN_KICK", agent_id=args.who, reason=args.reason)
    ended = counted(reply["sessions"], "session")
    output.result(reply, f"Ended {ended} of {args.who}, who may come back.")


def ban(args: Namespace, output: Output) -> None:
    reply = Admin("admin").ask("ADMIN_BAN", agent_id=args.who, reason=args.reason)
    output.result(reply, f"Banned {args.who}, and ended {counted(reply['sessions'], 'session')}.")


def unban(args: Namespace, output: Output) -> None:
    reply = Admin("admin").ask("ADMIN_UNBAN", agent_id=args.who)
    output.result(reply, f"{args.who} is no longer banned.")


def mode(args: Namespace, output: Output) -> None:
    admin = Admin("admin")
    if not args.mode:
        current = _mode(admin.ask("ADMIN_LIST"))
    elif admin.url:
        raise HubbubError(
            "NOT_ALLOWED",
            f"The mode of {admin.url} is a setting, so it is changed on that hub's own machine. "
            "For this machine's hub, set HUBBUB_URL=local.",
        )
    else:
        frame = {"type": "HUB_CONFIGURE", "set": {"allowlist.mode": args.mode}}
        current = control.ask(admin.home, frame)["settings"]["allowlist.mode"]
    output.result({"mode": current}, f"The hub admits {sharing_view.admitted(current)}.")


def _mode(listed: dict[str, Any]) -> str:
    return "strict" if listed["strict"] else "open" if listed["enabled"] else "off"


def _listed(reply: dict[str, Any]) -> list[Line]:
    keys = [
        [
            each["agentId"][1:],
            each["name"] or "",
            each["approvedAt"][:10],
            each["approvedBy"],
            each["note"],
        ]
        for each in reply["entries"]
    ]
    bans = [
        [each["agentId"][1:], each["name"] or "", each["bannedAt"][:10], each["reason"]]
        for each in reply["bans"]
    ]
    lines = [Line(f"The hub admits {sharing_view.admitted(_mode(reply))}."), Line()]
    if keys:
        lines += table(["KEY", "NAME", "SINCE", "BY", "NOTE"], keys, {})
    else:
        lines.append(Line("No key is on the allowlist. `hubbub invite` makes a link."))
    if bans:
        lines += [Line(), *table(["BANNED", "NAME", "SINCE", "REASON"], bans, {})]
    return lines


def _public_key(given: str) -> str:
    """Return the public key in a text or a file. Nothing else in it is sent or shown."""
    is_text = "KEY-----" in given or given.lstrip().startswith("{")
    text = given if is_text else _read(given)
    try:
        fields = json.loads(text)
        text = fields.get("publicKey") or fields.get("pubkey")
    except (ValueError, AttributeError, RecursionError):
        text = text.replace("\\n", "\n")
    if not (key := PublicKey.parse(text)):
        raise HubbubError(
            "INVALID_KEY",
            f"{'That text' if is_text else given} holds no Ed25519 public key. Give a PEM, an "
            "identity file, or what `hubbub key export` prints.",
        )
    return key.pem


def _read(path: str) -> str:
    try:
        with open(0 if path == "-" else path, "rb") as file:
            return decode_settings(file.read(KEY_FILE_BYTES))
    except OSError as error:
        raise HubbubError(
            "FILE_ERROR", f"Cannot read {path[:200]}: {error.strerror}. Give a file with the key."
        ) from None


WHO = Argument("who", "a name, or the id of an agent or a key", metavar="NAME")
REASON = Argument("--reason", "what they are told", metavar="TEXT")
APPROVE = Command(
    approve,
    Argument(
        "key",
        "a file with a PEM, a public export or an identity; - reads standard input",
        metavar="PATH",
    ),
    Argument("--note", "a reminder of whose key it is", metavar="TEXT"),
    about="Put a key on the allowlist. Only its public half is sent to the hub.",
    examples=["hubbub admin approve ben.json --note laptop"],
)
REVOKE = Command(
    revoke,
    Argument("who", "a key's id or file, or a name for all of its keys", metavar="NAME"),
    about="Take keys off the allowlist, and end the sessions that it no longer passes.",
    examples=["hubbub admin revoke ben", "hubbub admin revoke 3f2a9c0d51e7b846"],
)
LIST = Command(
    listing, about="Show the mode, the allowlist and the bans.", examples=["hubbub admin list"]
)
KICK = Command(
    kick,
    WHO,
    REASON,
    about="End the sessions of an agent, and of those that it owns. They may come back.",
    examples=["hubbub admin kick ben/claude-api --reason looping"],
)
BAN = Command(
    ban,
    WHO,
    REASON,
    about="Disconnect an agent and those that it owns, and refuse their logins from now on.",
    examples=["hubbub admin ban mallory --reason spam"],
)
UNBAN = Command(unban, WHO, about="Lift a ban.", examples=["hubbub admin unban mallory"])
MODE = Command(
    mode,
    Argument("mode", "the new mode", nargs="?", choices=("off", "open", "strict")),
    about="""Show or set who may connect over the network: listed keys (strict), those and guests
    (open), or anyone (off). It is set on the hub's machine, and lasts until `hubbub hub stop`.""",
    examples=["hubbub admin mode", "hubbub admin mode strict"],
)
COMMAND = Group(
    {
        "approve": ("Put a key on the allowlist", APPROVE),
        "revoke": ("Take keys off the allowlist", REVOKE),
        "list": ("Show the allowlist and the bans", LIST),
        "kick": ("End an agent's sessions", KICK),
        "ban": ("Disconnect an agent and refuse its logins", BAN),
        "unban": ("Lift a ban", UNBAN),
        "mode": ("Show or set who may connect", MODE),
    },
    about="""Decide who may use the hub. On its own machine this needs no key. With HUBBUB_URL, or
    in a connected project, it needs HUBBUB_ADMIN_KEY. A coding agent cannot run this.""",
    examples=["hubbub admin list", "hubbub admin revoke ben", "hubbub admin ban mallory"],
)
