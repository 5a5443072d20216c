"""`hubbub skill`, and the scripts that it installs."""

import json
import os
import re
import subprocess
import sys

from uv import find_uv_bin

SCRIPTS = {"hub.py", "register.py", "send.py", "check.py", "discover.py"}


def test_the_installed_scripts_run_with_uv_and_no_registry(ok, scripts, scratch):
    skill = scratch / "my \"skills' é" / "ai-talk"
    assert ok("skill", "install", "--dir", skill.parent, "--json").json == {
        "installed": [str(skill)]
    }
    assert set(re.findall(r"scripts/(\w+\.py)", (skill / "SKILL.md").read_text())) == SCRIPTS
    assert set(os.listdir(skill / "scripts")) == SCRIPTS
    (scratch / "work" / "hubbub.py").write_text("raise SystemExit('not the real one')")

    def run(script, *words):
        options = ["--no-config", "--no-index", "--offline", "--python", sys.executable]
        command = [find_uv_bin(), "run", *options, skill / "scripts" / script, *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        return done.returncode, json.loads(done.stdout)

    assert run("hub.py", "start")[1]["pid"] == scripts("hub status")["pid"]
    assert run("check.py")[0] == 2

    moved = skill / "scripts" / "hub.py"
    moved.write_text(moved.read_text().replace(sys.executable, str(scratch / "gone")))
    status, error = run("hub.py", "status")
    assert (status, "hubbub skill install" in error["error_message"]) == (1, True)


def test_each_host_has_its_folder_and_other_files_stay(ok, scratch):
    home = scratch / "home"
    hosts = ["--host=claude", "--host=codex", "--host=gemini", "--json"]
    folders = [home / each / "skills" / "ai-talk" for each in (".claude", ".agents", ".gemini")]
    for _ in range(2):
        assert ok("skill", "install", *hosts).json["installed"] == list(map(str, folders))
    (folders[0] / "notes.md").write_text("mine")
    assert ok("skill", "remove", *hosts).json["removed"] == list(map(str, folders))
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["notes.md"]
    assert not folders[1].exists()


def test_another_skill_of_that_name_is_left_alone(fails, tmp_path):
    theirs = tmp_path / "ai-talk" / "SKILL.md"
    theirs.parent.mkdir()
    theirs.write_text("theirs")
    for action in ("install", "remove"):
        assert "left alone" in fails("SETUP_FAILED", "skill", action, "--dir", tmp_path)
    assert theirs.read_text() == "theirs"
    assert "SKILL.md" in fails("FILE_ERROR", "skill", "install", "--dir", theirs)
