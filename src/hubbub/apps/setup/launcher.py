"""The command by which a host starts this copy of hubbub."""

from __future__ import annotations

import os
import subprocess
import sys

import hubbub
from hubbub.local.python import ISOLATED
from hubbub.protocol.errors import HubbubError

# Isolated, so that neither a project's own `hubbub` folder nor its PYTHONPATH is imported.
MODULE_WORDS = [*ISOLATED, "hubbub"]


def find_command() -> list[str]:
    """Return words that work from any folder and PATH. Raises SETUP_FAILED if there are none."""
    if _is_importable_in_isolation():
        return [sys.executable, *MODULE_WORDS]
    # `pip install --user` is hidden from an isolated Python. Its script ignores the folder too.
    script = os.path.abspath(sys.argv[0])
    if is_script(script) and os.access(script, os.X_OK):
        return [script]
    raise HubbubError(
        "SETUP_FAILED",
        f"A host could not start this copy of hubbub, which is not installed in {sys.executable}. "
        "Install it, with `uv tool install` or pipx for example, and run `hubbub setup` again.",
    )


def is_script(path: str) -> bool:
    return os.path.isabs(path) and os.path.basename(path) in ("hubbub", "hubbub.exe")


def is_temporary() -> bool:
    """Whether this is one of the environments that `uvx` and `pipx run` keep in their caches."""
    above = os.path.basename(os.path.dirname(sys.prefix))
    return above.startswith("archive-v") or f"{os.sep}.cache{os.sep}" in sys.prefix


def _is_importable_in_isolation() -> bool:
    probe = "import hubbub, os, sys; sys.exit(not os.path.samefile(hubbub.__file__, sys.argv[1]))"
    words = [sys.executable, "-I", "-c", probe, hubbub.__file__]
    return subprocess.run(words, capture_output=True, check=False).returncode == 0
