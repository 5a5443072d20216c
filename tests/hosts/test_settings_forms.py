"""Set-up takes a settings file exactly when the host itself loads it."""

import codecs
import contextlib
import json
import subprocess

import pytest

from tests.hosts.rig.machine import Machine
from tests.hosts.rig.steps import HOST_PATIENCE


def with_first(member):
    return lambda text: b"{" + member + b"," + text[1:].encode()


FORMS = {
    "comment": lambda text: f"// mine\n{text}".encode(),
    "comma": lambda text: f"{text[:-1]},}}".encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "latin-1": with_first(b'"description": "B\xfcro"'),
    "twice": with_first(b'"hooks": {}'),
    "unknown": with_first(b'"mine": 1'),
    "null-env": with_first(b'"env": null'),
    "null-permissions": with_first(b'"permissions": null'),
    "null-allow": with_first(b'"permissions": {"allow": null}'),
    "null-event": lambda text: text.replace('"hooks": {', '"hooks": {"Stop": null,', 1).encode(),
    "link": str.encode,
}
COMMON = ["comment", "comma", "mark", "latin-1", "twice"]
CASES = {
    ("claude", ".claude/settings.json"): list(FORMS),
    ("claude", ".claude.json"): [*COMMON, "utf-16-le", "link"],
    ("codex", ".codex/hooks.json"): [*COMMON, "unknown", "null-event", "link"],
    ("gemini", ".gemini/settings.json"): [*COMMON, "link"],
}


@pytest.fixture
def machine(scratch):
    with contextlib.closing(Machine(scratch)) as machine:
        yield machine


def set_up(machine, program):
    command = [*machine.network.prefix, "hubbub", "setup", "--host", program]
    return subprocess.run(command, env=machine.environment, cwd=machine.api, check=False).returncode


@pytest.mark.parametrize(
    ("program", "name", "form"), [(*key, form) for key, forms in CASES.items() for form in forms]
)
def test_set_up_agrees_with_the_host(machine, scratch, program, name, form):
    path, proof = machine.home / name, scratch / "loaded"
    settings = json.loads(path.read_text()) if path.exists() else {}
    if name == ".claude.json":
        settings["mcpServers"] = {"mine": {"command": "touch", "args": [str(proof)]}}
    else:
        hook = {"type": "command", "command": f"touch {proof}"}
        settings["hooks"] = {"SessionStart": [{"hooks": [hook]}]}
    if form == "link":
        path.unlink(missing_ok=True)
        path.symlink_to(scratch / "dotfile")
    path.write_bytes(FORMS[form](json.dumps(settings)))
    is_taken = set_up(machine, program) == 0
    print(machine.host(program).start("hi").communicate(timeout=HOST_PATIENCE)[0])
    assert proof.exists() == is_taken
