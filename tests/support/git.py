"""Real repositories, made by real git."""

import subprocess

from tests.support.environment import require_program


def git(folder, *words):
    settings = ["user.name=a", "user.email=a@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    command = [require_program("git"), *options, *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def repository(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def commit(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-m", name)
