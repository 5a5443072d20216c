import os
from argparse import Namespace

from hubbub.apps.cli.acting import client_for, refuse_guest
from hubbub.apps.cli.command import Argument, Command, UsageError, flag
from hubbub.apps.cli.output import Output, warn
from hubbub.hosts.table import ambient_seat
from hubbub.protocol.errors import HubbubError


def run(args: Namespace, output: Output) -> None:
    if ambient_seat() or args.actor or os.environ.get("HUBBUB_AS"):
        raise HubbubError(
            "NOT_ALLOWED",
            "The dashboard acts as the person, so a coding agent or a script cannot open it. "
            "Run `hubbub dashboard` in your own terminal, without --as or HUBBUB_AS.",
        )
    refuse_guest(args, "it has no agents to look over")
    if not 0 <= args.port <= 65535:
        raise UsageError(f"--port takes a number from 0 to 65535, not {args.port}.")
    # This starts a local hub, and says here rather than in the browser why a login fails.
    with client_for(args) as client:
        name = client.me.name
    import asyncio

    try:
        asyncio.run(_serve(args, output, name))
    except KeyboardInterrupt:
        return  # Ctrl-C is how it is meant to end.


async def _serve(args: Namespace, output: Output, name: str) -> None:
    import asyncio
    import threading
    import webbrowser

    from hubbub.apps.dashboard.access import LINK_SECONDS
    from hubbub.apps.dashboard.server import Dashboard

    def announce(link: str) -> None:
        say = warn if output.as_json else output.progress
        say(f"A browser needs a new link: {link}")

    dashboard = Dashboard(args.port, announce)
    async with dashboard.serving():
        link = dashboard.access.new_link()
        output.result(
            {"url": link, "port": dashboard.port, "name": name, "expires_in": LINK_SECONDS},
            f"The dashboard for {name}: {link}",
            f"The link works once, within {LINK_SECONDS // 60} minutes. Ctrl-C ends the dashboard.",
        )
        if not args.no_open:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        await asyncio.Event().wait()


COMMAND = Command(
    run,
    Argument("--port", "listen on this port, not a free one", metavar="N", type=int, default=0),
    flag("--no-open", "only print the link"),
    about="""See in the browser what your agents are doing, read their conversations and step in.
    It serves this project's hub, local or shared, on loopback until you press Ctrl-C.""",
    examples=["hubbub dashboard", "hubbub dashboard --port 8470 --no-open"],
)
