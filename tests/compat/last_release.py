"""The last release itself, taken from git's history and run by this Python."""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.support.environment import REPOSITORY, require_program

COMMIT = "fbab64a"
VERSION = "0.1.0"


def unpack(folder):
    """Return the folder that holds its package."""
    command = [require_program("git"), "-C", REPOSITORY, "archive", COMMIT, "src"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        pytest.skip(f"this checkout's history lacks the last release, {COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        for entry in filter(tarfile.TarInfo.isfile, archive):
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder / "src"
