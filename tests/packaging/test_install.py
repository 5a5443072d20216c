"""The package builds, and works in a new environment that holds only what it declares."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
import tomli
from uv import find_uv_bin

from hubbub.protocol.version import VERSION
from tests.packaging import wheelhouse
from tests.support.environment import REPOSITORY, require_program


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree's package, so that uncommitted changes are tested too."""
    folder = tmp_path / "source"
    shutil.copytree(REPOSITORY / "src", folder / "src")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


@pytest.fixture
def uv(tmp_path, source):
    """Run uv with no index and an empty cache."""
    project = tomli.loads((source / "pyproject.toml").read_text())
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    wheelhouse.fill(
        wheels, project["build-system"]["requires"] + project["project"]["dependencies"]
    )
    options = ["--no-config", "--no-python-downloads", "--no-index", f"--find-links={wheels}"]
    return lambda *arguments: run(find_uv_bin(), *arguments, *options)


def install(uv, what, venv):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    uv("pip", "install", "--python", venv, what)
    return venv / "bin" / "hubbub"


def assert_carries_mail(hubbub):
    assert VERSION in run(hubbub, "--version")
    run(hubbub, "register", "reader")
    run(hubbub, "send", "reader", "freshly installed")
    inbox = json.loads(run(hubbub, "inbox", "--as", "reader", "--json"))
    assert [message["body"] for message in inbox["messages"]] == ["freshly installed"]
    # The WebSocket door is the only part that needs the websockets package.
    assert json.loads(run(hubbub, "hub", "start", "--port", "0", "--json"))["url"]


@pytest.fixture(autouse=True)
def only_the_new_environment(scratch, monkeypatch):
    """Keep the development install off PATH, where it could stand in for the one under test."""
    monkeypatch.setenv("PATH", os.defpath)


def test_the_wheel_holds_the_whole_package_and_works(uv, source, tmp_path):
    # uv builds the wheel from the source archive, which checks that too.
    uv("build", source, "--python", sys.executable, "--out-dir", tmp_path / "dist")
    wheel = tmp_path / "dist" / f"hubbub-{VERSION}-py3-none-any.whl"

    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    files = (path for path in (source / "src").rglob("*") if path.is_file())
    expected = {p.relative_to(source / "src").as_posix() for p in files if p.suffix != ".pyc"}
    assert {name for name in packed if ".dist-info/" not in name} == expected
    assert "hubbub/py.typed" in packed
    assert f"hubbub-{VERSION}.dist-info/licenses/LICENSE" in packed

    assert_carries_mail(install(uv, wheel, tmp_path / "venv"))


def test_it_installs_from_a_git_url(uv, source, tmp_path, monkeypatch):
    git = require_program("git")
    monkeypatch.setenv("PATH", os.path.dirname(git), prepend=os.pathsep)
    author = ["-c", "user.name=Alice", "-c", "user.email=alice@example.com"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message=Snapshot"]):
        run(git, "-C", source, *arguments)

    assert_carries_mail(install(uv, f"git+{source.as_uri()}", tmp_path / "venv"))
