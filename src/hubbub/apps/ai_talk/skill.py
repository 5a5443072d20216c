"""Installing the skill: SKILL.md, and five scripts that hand over to this copy of hubbub."""

import os
import sys
from contextlib import suppress
from importlib import resources

from hubbub.apps.ai_talk.program import SCRIPTS
from hubbub.local.files import remove_if_present, write_atomically
from hubbub.protocol.errors import HubbubError

NAME = "ai-talk"
MARK = "Written by `hubbub skill install`"
# The header asks uv for nothing, so a script needs no clone and no registry, and is never of
# another version than the hubbub that it was installed from.
SCRIPT = """\
#!/usr/bin/env -S uv run
# /// script
# requires-python = ">=3.10"
# dependencies = []
# ///
# {mark}, which replaces this file.
import json
import subprocess
import sys

PYTHON = {python!a}
# Without the working folder on the path, where another `hubbub` may lie.
CALL = '''
import sys
del sys.path[0]
try:
    from hubbub.apps.ai_talk.program import main
except ImportError:
    sys.exit({gone})
sys.exit(main("{script}"))
'''

try:
    status = subprocess.call([PYTHON, "-E", "-c", CALL, *sys.argv[1:]])
except OSError:
    status = {gone}
if status == {gone}:
    problem = f"hubbub is gone from {{PYTHON}}. Install it, then run `hubbub skill install`."
    error = {{"error_code": "SETUP_FAILED", "error_message": problem, "details": {{}}}}
    print(json.dumps({{"status": "error", **error}}))
    status = 1
sys.exit(status)
"""
GONE_STATUS = 127


def check_ours(folder: str) -> None:
    """Raise SETUP_FAILED if one of our names there belongs to a skill that we did not write."""
    manual, *scripts = _paths(folder)
    present = [path for path in scripts if os.path.lexists(path)]
    if all(map(_is_marked, present)) and (present or not os.path.lexists(manual)):
        return
    raise HubbubError(
        "SETUP_FAILED",
        f"{folder} holds a skill that hubbub did not install, and was left alone. "
        "Move it away, and try again.",
        {"path": folder},
    )


def install(folder: str) -> None:
    manual, *paths = _paths(folder)
    os.makedirs(os.path.join(folder, "scripts"), exist_ok=True)
    for script, path in zip(SCRIPTS, paths, strict=True):
        text = SCRIPT.format(mark=MARK, python=sys.executable, script=script, gone=GONE_STATUS)
        write_atomically(path, text.encode(), 0o755)
    # Last, so that a host never finds the skill without its scripts.
    write_atomically(
        manual, (resources.files("hubbub.apps.ai_talk") / "SKILL.md").read_bytes(), 0o644
    )


def remove(folder: str) -> bool:
    """Remove our files, and return whether there were any. Anything else there stays."""
    present = [path for path in _paths(folder) if os.path.lexists(path)]
    for path in present:
        remove_if_present(path)
    for each in (os.path.join(folder, "scripts"), folder):
        with suppress(OSError):
            os.rmdir(each)
    return bool(present)


def _paths(folder: str) -> list[str]:
    scripts = [os.path.join(folder, "scripts", f"{script}.py") for script in SCRIPTS]
    return [os.path.join(folder, "SKILL.md"), *scripts]


def _is_marked(path: str) -> bool:
    with open(path, "rb") as file:
        return MARK.encode() in file.read(1024)
