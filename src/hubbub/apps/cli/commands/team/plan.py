from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for, next_command
from hubbub.apps.cli.command import Argument, Command, UsageError, flag
from hubbub.apps.cli.commands.mail.body import read_body
from hubbub.apps.cli.commands.mail.secret_check import check_for_secrets
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.layout import Line
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.views.agent_view import quoted_lines


def run(args: Namespace, output: Output) -> None:
    if args.clear and args.text is not None:
        raise UsageError("Give TEXT or --clear, not both.")
    refuse_guest(args, "a plan would end with this command")
    plan = "" if args.clear else None
    if args.text is not None:
        plan = str(read_body(args.text, None, as_bytes=False, optional=True))
    with client_for(args) as client:
        check_for_secrets(client.url, plan or "")
        agent = client.finger().agent if plan is None else client.set_plan(plan)
    data = {"name": agent.name, "plan": agent.plan}
    if agent.plan:
        heading = f"Plan of {agent.name}:" if plan is None else f"Set the plan of {agent.name}:"
        lines = [Line(heading), *quoted_lines(agent.plan)]
        output.page(data, lambda: lines)
    elif plan is None:
        step = next_command(args, "plan TEXT")
        output.result(data, f"{agent.name} has no plan. Set one with {step}.")
    else:
        output.result(data, f"Cleared the plan of {agent.name}.")


COMMAND = Command(
    run,
    Argument("text", "the plan; with -, it is read from a pipe", nargs="?"),
    flag("--clear", "remove the plan"),
    about="""Say what you are working on, or without TEXT print what you said. Others see it in
    `who` and `finger`, and it lasts until you change it.""",
    examples=['hubbub plan "Moving auth to sessions"', "hubbub plan", "hubbub plan --clear"],
)
