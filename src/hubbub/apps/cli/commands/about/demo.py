from argparse import Namespace

from hubbub.apps.cli.command import Command
from hubbub.apps.cli.commands.about.stage import Stage, scratch_stage
from hubbub.apps.cli.output import Output
from hubbub.local.text import quoted

QUESTION = "Can I merge the parser?"
ANSWER = "Yes, once the tests pass."
TASKS = ("Run the tests.", "Then tag the release.")


def run(args: Namespace, output: Output) -> None:
    with scratch_stage(output) as stage:
        output.progress("Each command below is a real process, in a scratch home.")
        _talk(stage)
        first_task = _write_to_the_absent(stage)
        _survive_a_kill(stage, first_task)
    output.result(
        {"checks": stage.checks},
        "",
        "The scratch home and its hub are gone. To begin with your own: `hubbub help`.",
    )


def _talk(stage: Stage) -> None:
    stage.heading("1. Two agents talk. The first command starts the hub.")
    stage.run("register", "builder")
    stage.run("register", "reviewer")
    asking = stage.start("ask", "reviewer", QUESTION, "--as", "builder")
    heard = stage.run("inbox", "--wait", "20", "--as", "reviewer")
    stage.check(quoted(QUESTION) in heard, "the question reached the reviewer")
    stage.run("reply", _message_id(heard), ANSWER, "--as", "reviewer")
    answer = stage.finish(asking, "The builder's `ask`, which has been waiting, prints:")
    stage.check(quoted(ANSWER) in answer, "the answer reached the builder")


def _write_to_the_absent(stage: Stage) -> str:
    stage.heading("2. Mail waits for an agent that is not running.")
    stage.run("register", "tester")
    confirmations = [stage.run("send", "tester", task, "--as", "builder") for task in TASKS]
    stage.check(
        all("queued" in each and "offline" in each for each in confirmations),
        "both messages are queued, and the sender is told why",
    )
    return _message_id(confirmations[0])


def _survive_a_kill(stage: Stage, first_task: str) -> None:
    stage.heading("3. The hub is killed without warning, and nothing is lost.")
    if killed := stage.hub_pid():
        stage.kill_hub(killed)
    stage.check(killed is not None and stage.hub_pid() is None, "the hub is dead")
    mail = stage.run("inbox", "--as", "tester")
    stage.check(stage.hub_pid() not in (None, killed), "that command started a new hub")
    bodies = [line for line in mail.splitlines() if line.startswith(quoted(""))]
    stage.check(bodies == [quoted(task) for task in TASKS], "each message came once, in order")
    shown = stage.run("show", first_task, "--as", "builder")
    stage.check("Read by tester" in shown, "the sender can see that it was read")


def _message_id(printed: str) -> str:
    return printed.partition(" ")[0]


COMMAND = Command(
    run,
    about="""Show separate processes talking, mail waiting for an absent agent, and a hub killed
    with nothing lost. It checks each claim, uses a scratch home and leaves nothing behind.""",
    examples=["hubbub demo"],
)
