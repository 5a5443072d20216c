import asyncio
import os
import subprocess
import sys

from hubbub.local.platform import lifetime
from tests.support.waiting import PATIENCE

WATCHER = """
import asyncio, os
from hubbub.local.platform import lifetime

async def main():
    vars(os).pop("pidfd_open", None)
    ended = asyncio.Event()
    lifetime.on_parent_exit(asyncio.get_running_loop(), os.getppid(), ended.set)
    print("parent gone" if ended.is_set() else "watching", flush=True)
    await asyncio.wait_for(ended.wait(), 30)
    print("noticed")

asyncio.run(main())
"""


def test_the_parents_end_is_noticed_where_the_system_does_not_announce_it():
    command = ["/bin/sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", WATCHER]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"watching\n"
        parent.kill()
        assert parent.stdout.read() == b"noticed\n"


def test_a_parent_that_ended_during_start_up_is_noticed():
    async def watch():
        ended = asyncio.Event()
        # Any pid but the present parent's is one that has ended, or has been reused since.
        lifetime.on_parent_exit(asyncio.get_running_loop(), os.getpid(), ended.set)
        return await asyncio.wait_for(ended.wait(), PATIENCE)

    assert asyncio.run(watch())
