"""Making and comparing the files of a scratch home."""

import json

EVERY_HOST = ("--host", "claude", "--host", "codex", "--host", "gemini")


def write(path, content):
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content, indent=2) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path):
    return json.loads(path.read_bytes())


def edit(path, change):
    value = read(path)
    change(value)
    write(path, value)


def snapshot(folder):
    """Return every file's bytes, and None for every folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
