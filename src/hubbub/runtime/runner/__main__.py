"""One run, from its settings to its exit status. Restarting is the supervisor's job."""

import os
import sys
from collections.abc import Mapping

from hubbub.local.files import remove_if_present, write_atomically
from hubbub.protocol.errors import HubbubError
from hubbub.runtime.runner import FATAL, MORE_MAIL
from hubbub.runtime.runner.child import Child
from hubbub.runtime.runner.prompt import QuotedMail, load_personality, mission_prompt
from hubbub.runtime.runner.runtimes import choose_runtime, server_entry
from hubbub.runtime.runner.settings import Settings, state_folder
from hubbub.runtime.runner.transcript import Record, archive_transcript, count_run


def run_once(environ: Mapping[str, str]) -> int:
    settings = Settings(environ)
    program, personality = choose_runtime(settings), load_personality(settings)
    with state_folder(settings):
        log = Record(settings.log)
        number = count_run(settings)
        log.note(f"Run {number} of {settings.name} starts: {program.words[0]}")
        if settings.text("AGENTCHAT_URL"):
            log.note(
                "AGENTCHAT_URL is not used. To work on another hub, run `hubbub connect` here."
            )
        remove_if_present(settings.file(MORE_MAIL))
        server = server_entry(settings)
        program.register(server)
        personality = program.adopt(personality)
        previous = archive_transcript(settings)
        transcript = Record(settings.file("transcript.log"))
        command = [*_niki(settings), *program.command(server)]
    own = {"AGENT_NAME": settings.name, "AGENT_MAX_TURNS": str(settings.most_turns)}
    environment = {**environ, **own, **server["env"], **program.variables()}
    mail = None if program.has_tools else QuotedMail(settings.name)
    prompt = mission_prompt(
        settings.name,
        settings.mission,
        personality=personality,
        previous=previous,
        mail=mail.paragraphs if mail else None,
    )
    child = Child(program.reader(), settings.most_turns, transcript, log)
    status = child.run(command, environment, prompt)
    log.note(f"Run {number} ended with status {status}")
    if mail and status == 0:
        mail.mark_read()
        if mail.has_more:
            with state_folder(settings):
                write_atomically(settings.file(MORE_MAIL), b"")
    return status


def _niki(settings: Settings) -> list[str]:
    """Return the words that put a command under niki, if it is installed."""
    state = settings.file("niki-state.json")
    # An old reason must not explain this run's end.
    remove_if_present(state)
    if not (niki := settings.find("niki")):
        return []
    limits = [word for flag, limit in settings.niki_limits.items() for word in (flag, str(limit))]
    # No --log: niki also writes those lines to standard error, which goes to our log.
    return [niki, *limits, "--state", state, "--"]


def main() -> int:
    try:
        if sys.argv[1:]:
            message = "The runner takes no arguments. Set AGENT_NAME and MISSION instead."
            raise HubbubError("INVALID_USAGE", message)
        return run_once(os.environ)
    except HubbubError as error:
        print(" ".join(error.message.splitlines()), file=sys.stderr)
        # A hub that is away, or a full disk, may be well again at the next try.
        return FATAL if error.code in ("INVALID_SETTING", "INVALID_NAME", "INVALID_USAGE") else 1


if __name__ == "__main__":
    sys.exit(main())
