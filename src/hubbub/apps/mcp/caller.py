"""Keeping the files that a tool sends or saves inside the agent's worktree."""

from __future__ import annotations

import os
from pathlib import Path

from hubbub.local.home import Home
from hubbub.local.project import current_project
from hubbub.local.seat import working_folder
from hubbub.protocol.errors import HubbubError


def top() -> Path:
    folder = working_folder()
    return Path(os.path.realpath(current_project(folder).top or folder))


def inside(given: str) -> Path:
    """Return the real path of `given`, or raise NOT_ALLOWED."""
    if "\0" in given:
        raise HubbubError("FILE_ERROR", f"{given!r:.100} is not a path.")
    path, root = Path(os.path.realpath(os.path.expanduser(given))), top()
    if not path.is_relative_to(root):
        raise HubbubError(
            "NOT_ALLOWED", f"{given!r:.100} is outside your worktree. Use a path in {root}."
        )
    # An agent that was started in the user's home would otherwise reach their keys.
    home = Path(os.path.realpath(Home().path))
    is_in_git = ".git" in (part.lower() for part in path.relative_to(root).parts)
    if is_in_git or path.is_relative_to(home) or home.is_relative_to(path):
        raise HubbubError(
            "NOT_ALLOWED", f"{given!r:.100} holds git's or hubbub's own files. Use another path."
        )
    return path
