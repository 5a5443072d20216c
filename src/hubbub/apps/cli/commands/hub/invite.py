from argparse import ArgumentTypeError, Namespace
from typing import Any

from hubbub.apps.cli.command import Argument, Command, UsageError
from hubbub.apps.cli.output import Output, warn
from hubbub.apps.cli.parsing import seconds, whole_number
from hubbub.apps.cli.views import hub_view
from hubbub.client.link import control
from hubbub.client.manage import administering
from hubbub.local.home import Home
from hubbub.protocol import endpoints, limits
from hubbub.protocol.times import iso

DAY = 86_400


def run(args: Namespace, output: Output) -> None:
    admin = administering.Admin("invite")
    if admin.url and (args.port is not None or args.bind or args.url):
        raise UsageError(
            f"--port, --bind and --url are for this machine's hub, and you are using {admin.url}. "
            "Leave them out, or set HUBBUB_URL=local."
        )
    # First, so that a mistake in --for opens nothing.
    token, expires_at = admin.invite(args.ttl, args.person)
    url, pin, opened, lines = admin.url or "", admin.pin, False, []
    if not admin.url:
        hub = _share(admin.home, args)
        url, pin, opened = hub["address"], hub["pin"], not hub["was"]["shared"]
        lines = [*hub_view.changes(hub), ""] if hub["url"] != hub["was"]["url"] or opened else []
        for problem in hub_view.problems(hub):
            warn(problem)
    link, expiry = administering.link(url, token, pin), iso(expires_at)
    command = f"hubbub connect {link}" if "[" not in link else f"hubbub connect '{link}'"
    if admin.adds_own_machine:
        who = "On your other machine, run this in the project's folder. It will act as you"
    elif args.person:
        who = f"Have {args.person} run this in the project's folder, on their other machine"
    else:
        who = "Have your teammate run this in the project's folder"
    output.result(
        {"link": link, "command": command, "url": url, "expires_at": expiry, "opened": opened},
        *lines,
        f"{who}:",
        "",
        f"  {command}",
        "",
        f"The link works once, until {expiry[:16].replace('T', ' ')} UTC. Send it privately.",
    )


def _share(home: Home, args: Namespace) -> dict[str, Any]:
    """Return the hub's report, whose `address` has every --url in full."""
    first, *others = endpoints.split(",".join(args.url)) if args.url else [None]
    hub = control.share(home, args.port, args.bind, first)
    if others:
        # The first again, since the hub keeps the last for later links.
        spelt = [control.share(home, None, None, each)["address"] for each in [*others, first]]
        hub["address"] = ",".join(dict.fromkeys([hub["address"], *spelt]))
    return hub


def _lifetime(word: str) -> float:
    if not 0 < (length := seconds(word)) <= limits.TTL_SECONDS:
        raise ArgumentTypeError(f"it must be above 0 and at most {limits.TTL_SECONDS} seconds")
    return length


COMMAND = Command(
    run,
    Argument(
        "--ttl",
        f"how long the link lasts (default: {DAY})",
        metavar="SECONDS",
        type=_lifetime,
        default=DAY,
    ),
    Argument("--for", "add a machine of this person's", metavar="PERSON", dest="person"),
    Argument(
        "--url",
        "the address that teammates dial (default: found); repeatable for a cluster",
        metavar="ADDRESS",
        action="append",
    ),
    Argument(
        "--port",
        "the port to listen on (default: 6667); 0 picks one",
        metavar="N",
        type=whole_number(0, 65535),
    ),
    Argument("--bind", "the address to listen on (default: all interfaces)", metavar="ADDR"),
    about="""Print a link with which one teammate can join this hub, once. If the hub is not shared
    yet, this opens it to the network, with TLS, for invited keys only.

    In a project that is connected to someone else's hub, the link adds a machine of your own, or
    with HUBBUB_ADMIN_KEY a teammate. A coding agent cannot run this.""",
    examples=[
        "hubbub invite",
        "hubbub invite --url hub.example.org --ttl 3600",
        "hubbub invite --for ben",
    ],
)
