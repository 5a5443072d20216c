"""A short simulation, and proof that its checker can fail."""

import json
import os
import subprocess
import sys

import pytest

from hubbub.client.link.session import Session
from hubbub.core import directory
from hubbub.core.hosts import brakes, hosted, loops
from hubbub.core.mail import mailbox
from hubbub.core.state import State
from hubbub.hub.commit_loop import CommitLoop
from tests.sim import coders
from tests.sim.ledger import BrokenPromiseError
from tests.sim.machine import CRASHES, DISK_FULL
from tests.sim.world import RunFailedError, simulate
from tests.support.environment import REPOSITORY

# Every fourth seed has only the coding agents and their owner.
CROWDS, CODERS = (1, 2, 3, 5, 6), (4, 8, 12, 16, 20)


def test_every_promise_holds_under_every_kind_of_fault():
    wanted = {
        *CRASHES,
        *("dropped connection", "lost acknowledgement", "slow reader", DISK_FULL),
        *("clock jump forward", "clock jump back", "retries", "refusals inside a batch"),
        *("MSG", "READ", "WITHDRAW", "DELETE", "CLAIM", "TALK_START", "PROPOSAL", "ACCEPT"),
        *("killed host", "dropped wake-up", "conversations cleared", "wake-ups", "paused loops"),
        *("brakes lifted", "names resolved in the sender's project"),
    }
    # What a seed brings shifts with any change to the hub, so seeds run until all has happened.
    for seed in range(1, 11):
        world = simulate(seed=seed, commands=6000)
        wanted -= {*+world.faults, *+world.counts, *world.checker.succeeded}
        if not wanted:
            break
    assert not wanted


def test_a_seed_gives_the_same_run_in_another_process():
    def digest(seed, hash_seed):
        command = [sys.executable, "-m", "tests.sim", "--seed", seed, "--commands", "600"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output(command, cwd=REPOSITORY, env=environment, text=True)
        return next(line for line in printed.splitlines() if line.startswith("Digest"))

    assert digest("7", "1") == digest("7", "2")


def test_another_seed_gives_another_run():
    one, other = (simulate(seed, 100).checker.digest.digest() for seed in (7, 8))
    assert one != other


def acknowledge_before_the_commit(patch):
    """The batch stays open until its replies have been written."""
    commit, flush = State.commit, CommitLoop.flush
    writing = []

    def late_commit(state):
        if state.sessions.by_number:
            writing.append(state)
        else:
            commit(state)

    def flush_first(hub):
        flush(hub)
        if writing:
            commit(writing.pop())

    patch.setattr(State, "commit", late_commit)
    patch.setattr(CommitLoop, "flush", flush_first)


def retry_under_a_new_key(patch):
    outgoing = Session.outgoing

    def forgetful(session, request, rid):
        frame = json.loads(outgoing(session, request, rid))
        if request.writes and "key" in frame and "sig" not in frame:
            frame["key"] += f"-{request.writes}"
        return json.dumps(frame).encode()

    patch.setattr(Session, "outgoing", forgetful)


def hide_some_mail(patch):
    waiting = mailbox.waiting
    patch.setattr(
        mailbox, "waiting", lambda *given, **named: (n for n in waiting(*given, **named) if n % 7)
    )


def let_a_cache_go_stale(patch):
    patch.setattr(State, "resize_mailbox", lambda *_: None)


def seat_two_hosts_as_one_agent(patch):
    patch.setattr(hosted, "is_held", lambda *_: False)


def wake_nobody(patch):
    patch.setattr(mailbox, "newest_to_wake_for", lambda *_: 0)


def wake_without_limit(patch):
    patch.setattr(brakes, "count_wake", lambda *_: 0)
    patch.setattr(coders, "LIFT_CHANCE", 0)


def forget_projects(patch):
    patch.setattr(directory, "_in_project_of", lambda *_: [])


def miss_every_loop(patch):
    patch.setattr(loops, "is_loop", lambda *_: False)
    patch.setattr(coders, "LIFT_CHANCE", 0)
    patch.setattr(coders, "POLITE_CHANCE", 1)


@pytest.mark.parametrize(
    ("plant", "seeds", "promise"),
    [
        (
            acknowledge_before_the_commit,
            CROWDS,
            "nothing is acknowledged or shown before its commit",
        ),
        (retry_under_a_new_key, CROWDS, "a retry takes effect once"),
        (hide_some_mail, CROWDS, "mail reaches the agent"),
        (let_a_cache_go_stale, CROWDS, "a cache agrees with the store"),
        (seat_two_hosts_as_one_agent, CODERS, "an agent has one live host"),
        (wake_nobody, CODERS, "mail wakes an idle agent"),
        (wake_without_limit, CODERS, "wake-ups are bounded"),
        (miss_every_loop, CODERS, "a loop is paused"),
        (forget_projects, CODERS, "mail stays in the sender's project"),
    ],
)
def test_the_checker_catches_a_planted_fault(monkeypatch, plant, seeds, promise):
    plant(monkeypatch)
    with pytest.raises(RunFailedError, match=f"^{promise}") as caught:  # noqa: PT012
        for seed in seeds:
            simulate(seed, commands=6000)
    assert isinstance(caught.value.__cause__, BrokenPromiseError)
    assert str(caught.value).endswith(f"Replay it with: ./dev sim --seed {seed} --commands 6000")


def test_the_checker_imports_nothing_from_hubbub():
    probe = "import sys, tests.sim.checker; sys.exit('hubbub' in sys.modules)"
    subprocess.run([sys.executable, "-c", probe], cwd=REPOSITORY, check=True)
