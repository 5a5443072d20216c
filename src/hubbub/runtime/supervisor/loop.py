"""Run, then wait for mail or back off, then run again."""

from __future__ import annotations

from typing import NoReturn

from hubbub.protocol.errors import HubbubError
from hubbub.runtime.supervisor.hub_link import HubLink
from hubbub.runtime.supervisor.journal import Journal
from hubbub.runtime.supervisor.lifecycle import Backoff
from hubbub.runtime.supervisor.run import Runs
from hubbub.runtime.supervisor.settings import Settings
from hubbub.runtime.supervisor.watch import Watch

FAILURES_TO_TELL = 3


def keep_running(
    settings: Settings, runs: Runs, hub: HubLink, journal: Journal, watch: Watch
) -> NoReturn:
    backoff = Backoff(settings.first_wait, watch.now)
    owner_knows = False
    while True:
        hub.begin_run(settings.sends_per_hour)
        journal.move("running")
        hub.report()
        backoff.run_began()
        outcome = runs.once(settings.time_limit, meanwhile=hub.report)
        # A signal to the whole group, as at shutdown, is no crash.
        if outcome.error:
            watch.check()
        if outcome.status == "fatal":
            cause = journal.without_secret(outcome.error)
            hub.tell_owner(_gave_up(journal.state["agent_name"], cause))
            raise HubbubError("INVALID_SETTING", cause)
        wait = backoff.run_failed() if outcome.error else 0
        journal.move(outcome.status, outcome.error)
        hub.end_run(crashed=bool(outcome.error))
        hub.report()
        if outcome.error:
            if backoff.failures >= FAILURES_TO_TELL and not owner_knows:
                owner_knows = hub.tell_owner(_keeps_failing(journal, backoff.failures))
            journal.log(f"Running again in {wait:g} s.")
            watch.sleep(wait)
        else:
            backoff.reset()
            owner_knows = False
            if settings.loop:
                watch.sleep(settings.first_wait)
            else:
                hub.wait_for_mail()


def _keeps_failing(journal: Journal, failures: int) -> str:
    name, error = journal.state["agent_name"], journal.state["last_error"]
    return (
        f"{name} has failed {failures} times in a row ({error}), and its supervisor keeps trying. "
        f"See `hubbub agent logs {name}`, or end it with `hubbub agent stop {name}`."
    )


def _gave_up(name: str, cause: str) -> str:
    return (
        f"{name} has stopped, and its mail waits. Fix the cause, then run `hubbub agent start` "
        f"again: {cause}"
    )
