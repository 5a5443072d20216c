import subprocess

import pytest

from hubbub.local import python


@pytest.mark.parametrize("installed_for_user", [False, True])
@pytest.mark.parametrize("isolated", [False, True])
def test_a_child_imports_nothing_from_a_project(
    tmp_path, monkeypatch, isolated, installed_for_user
):
    (tmp_path / "hubbub.py").write_text("raise SystemExit('an impostor ran')")
    if installed_for_user:
        monkeypatch.syspath_prepend(python.site.getusersitepackages())
    variables = {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path) if isolated else ""}
    words = [*python.python_module("hubbub", isolated=isolated), "--version"]
    printed = subprocess.check_output(words, cwd=tmp_path, env=variables, text=True)
    assert printed.startswith("hubbub ")
    assert not (installed_for_user and "-I" in words)
