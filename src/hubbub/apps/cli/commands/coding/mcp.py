from __future__ import annotations

import gc
import os
from argparse import Namespace

from hubbub.apps.cli.command import Argument, Command, UsageError, suggestion
from hubbub.apps.cli.output import Output
from hubbub.apps.mcp.tool_sets import DEFAULT_SETS, TOOL_SETS, tools_in
from hubbub.hosts.claude.hooks import announce_server


def run(args: Namespace, output: Output) -> None:
    # Noted first: the host may die while the SDK loads.
    parent = os.getppid()
    sets = [name.strip() for name in args.tools.split(",")]
    for name in sets:
        if name not in TOOL_SETS:
            advice = suggestion(name, list(TOOL_SETS)) or f" There are: {', '.join(TOOL_SETS)}."
            raise UsageError(f"--tools: {name!r} is not a tool set.{advice}")

    announce_server(args.actor)
    gc.disable()  # As in `table.load`: searching fresh imports for garbage only takes time.
    import asyncio

    from hubbub.apps.mcp.server import serve

    gc.freeze()
    gc.enable()
    asyncio.run(serve(tools_in(sets), args.actor, parent))


COMMAND = Command(
    run,
    Argument(
        "--tools",
        f"the tool sets to offer (default: {','.join(DEFAULT_SETS)})",
        metavar="SET,...",
        default=",".join(DEFAULT_SETS),
    ),
    about="""Serve hubbub's tools to a coding agent, over MCP on standard input and output. The
    agent's host runs this, and `hubbub setup` tells it to. It acts as the coding agent, or as the
    script named by --as, and never as you.""",
    examples=["hubbub mcp", "hubbub mcp --tools mail"],
)
