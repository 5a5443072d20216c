"""One repository is one project, however git is set up."""

import os
import shutil
import subprocess

import pytest

from hubbub.local.project import branch_at, current_project
from tests.support.environment import require_program
from tests.support.git import commit, git, repository

API = "remote:github.com/team/api"
AZURE = "remote:dev.azure.com/org/shop/_git/api"
SSH_CONFIG = """
Host work github.com-work
    HostName github.com
Host git.example.com
    HostName 192.0.2.7
"""


@pytest.fixture(autouse=True)
def user_home(scratch, home):
    home.mkdir()
    (scratch / "home/.ssh").mkdir()
    (scratch / "home/.ssh/config").write_text(SSH_CONFIG)
    return scratch / "home"


@pytest.fixture
def started(monkeypatch):
    """The programs that are started from here on."""
    seen, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda words, **k: seen.append(words) or run(words, **k))
    return seen


@pytest.mark.parametrize(
    ("url", "id"),
    [
        ("https://github.com/Team/api.git", API),
        ("work:team/api.git", API),
        ("git@github.com-work:team/api.git", API),
        ("ssh://git@work/team/api", API),
        ("gh:team/api", API),
        ("ssh://git@ssh.github.com:443/team/api.git", API),
        ("https://org@dev.azure.com/org/shop/_git/api", AZURE),
        ("git@ssh.dev.azure.com:v3/org/shop/api", AZURE),
        ("org@vs-ssh.visualstudio.com:v3/org/shop/api", AZURE),
        ("https://org.visualstudio.com/DefaultCollection/shop/_git/api", AZURE),
        # A private address and a mirror are this machine's own business.
        ("git@git.example.com:team/api", "remote:git.example.com/team/api"),
        ("https://gitlab.com/team/api", "remote:gitlab.com/team/api"),
    ],
)
def test_scenario_remote_spelling(scratch, url, id):
    require_program("ssh")
    git(scratch, "config", "--global", "url.https://github.com/.insteadOf", "gh:")
    git(scratch, "config", "--global", "url.https://m.example/.insteadOf", "https://gitlab.com/")
    project = current_project(repository(scratch / "clone", url))
    assert (project.id, project.name) == (id, "api")


def test_a_remote_after_many_branches_keeps_its_earlier_id_as_an_alias(scratch):
    top = repository(scratch / "clone")
    with (top / ".git/config").open("a") as config:
        config.writelines(f'[branch "{n:040}"]\n\tmerge = refs/heads/{n}\n' for n in range(120))
    git(top, "remote", "add", "origin", "https://github.com/team/api")
    project = current_project(top)
    assert (project.id, project.aliases) == (API, {f"path:{top}": ""})


def test_a_conditional_include_counts_even_if_it_is_written_later(scratch, user_home):
    top = repository(scratch / "clone", "gh:team/api")
    git(top, "config", "--global", f"includeIf.gitdir:{top}/.path", "work.inc")
    assert current_project(top).id == "remote:gh/team/api"
    (user_home / "work.inc").write_text('[url "https://github.com/"]\ninsteadOf = gh:\n')
    assert current_project(top).id == API


def test_ssh_runs_no_command_of_its_settings(scratch, user_home):
    require_program("ssh")
    probe = f'CanonicalizeHostname always\nMatch exec "touch {scratch}/probed"\n  Port 1\n'
    (user_home / ".ssh/config").write_text(probe + SSH_CONFIG)
    assert current_project(repository(scratch / "clone", "work:team/api")).id == API
    assert not (scratch / "probed").exists()


def test_git_is_started_only_when_its_answer_may_have_changed(scratch, started):
    top = repository(scratch / "clone", "work:team/api")
    current_project(top)
    commit(top, "a.py", "")
    started.clear()
    assert (current_project(top).branch, branch_at(top), started) == ("main", "main", [])
    git(top, "checkout", "-b", "next")
    assert branch_at(top) == "next"
    git(top, "checkout", "--detach")
    assert branch_at(top) == git(top, "rev-parse", "HEAD")[:7]


def test_a_removed_work_tree_is_forgotten(scratch, home):
    top = repository(scratch / "clone")
    for name in ("one", "two", "three"):
        git(top, "worktree", "add", scratch / name)
        current_project(scratch / name)
        git(top, "worktree", "remove", scratch / name)
    assert len(list(home.glob("projects/tree-*"))) == 1


def test_a_damaged_memory_is_passed_over(scratch, home):
    top = repository(scratch / "clone", "https://github.com/team/api")
    current_project(top)
    for file in (home / "projects").iterdir():
        file.write_text("[1")
    assert current_project(top).id == API


@pytest.mark.parametrize("bare", ["api.git", "api/.bare"])
def test_a_bare_repository_its_work_trees_and_its_clones(scratch, bare):
    git(scratch, "clone", "--bare", repository(scratch / "source"), bare)
    git(scratch / bare, "remote", "set-url", "origin", "https://github.com/team/api")
    git(scratch / bare, "worktree", "add", scratch / "tree")
    git(scratch, "clone", bare, "clone")
    folders = (bare, f"{bare}/refs", "tree", "clone")
    assert {current_project(scratch / each).id for each in folders} == {API}
    git(scratch / bare, "remote", "remove", "origin")
    assert current_project(scratch / "tree").name == "api"


def test_a_submodule_is_part_of_its_repository_and_a_stray_clone_is_not(scratch):
    top, library = repository(scratch / "api"), repository(scratch / "library")
    git(top, "submodule", "add", library, "vendor/lib")
    inside = current_project(top / "vendor/lib")
    assert (inside.id, inside.top) == (f"path:{top}", str(top))
    assert inside.aliases == {f"path:{library}": "vendor/lib"}
    (top / ".gitmodules").unlink()
    assert current_project(top / "vendor/lib").id == f"path:{top}"
    assert current_project(repository(top / "stray")).id == f"path:{top}/stray"


def test_a_nested_project_file_makes_no_second_project(scratch):
    top = repository(scratch / "clone", "https://github.com/team/api")
    (top / "pay").mkdir()
    (top / "pay/.hubbub.toml").write_text('[team]\nname = "pay"\nmembers = ["ada"]')
    project = current_project(top / "pay")
    assert (project.id, project.aliases, project.members) == (API, {"team:pay": ""}, ("ada",))


def test_a_team_name_outlasts_its_file_until_it_is_given_as_empty(scratch):
    top = repository(scratch / "clone", "https://github.com/team/api")
    for text in ('[team]\nname = "pay"', "<<<<<<< HEAD", ""):
        (top / ".hubbub.toml").write_text(text)
        assert current_project(top).id == "team:pay"
    (top / ".hubbub.toml").write_text('[team]\nname = ""')
    assert current_project(top).id == API


def test_variables_that_a_git_hook_leaks_are_ignored(scratch, monkeypatch):
    top = repository(scratch / "clone", "https://github.com/team/api")
    other = repository(scratch / "other", "https://github.com/team/other")
    for name in ("GIT_DIR", "GIT_COMMON_DIR"):
        monkeypatch.setenv(name, str(other / ".git"))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'url.x:.insteadof'='https://github.com/'")
    project = current_project(top)
    assert (project.id, project.aliases) == (API, {})


def test_a_checkout_that_git_takes_for_another_users(scratch, monkeypatch):
    top = repository(scratch / "clone", "gh:team/api")
    git(top, "config", "url.https://github.com/.insteadOf", "gh:")
    wary = scratch / "home/git"
    wary.write_text(
        f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {require_program("git")} "$@"\n'
    )
    wary.chmod(0o755)
    assert "safe.directory" in subprocess.getoutput(f"{wary} -C {top} status")
    monkeypatch.setenv("PATH", f"{wary.parent}:{os.environ['PATH']}")
    assert current_project(top).id == API


def test_without_git_work_trees_stay_together_and_known_answers_hold(scratch, monkeypatch):
    plain = repository(scratch / "plain", "https://github.com/team/api")
    short = repository(scratch / "short", "gh:team/api")
    git(short, "config", "url.https://github.com/.insteadOf", "gh:")
    git(plain, "worktree", "add", scratch / "tree")
    current_project(short)
    git(short, "checkout", "-b", "next")
    monkeypatch.setattr(shutil, "which", lambda *words, **options: None)
    found = [current_project(each) for each in (plain, scratch / "tree", short)]
    assert [(each.id, each.branch) for each in found] == [
        (API, b) for b in ("main", "tree", "next")
    ]


def test_the_newest_storage_of_branches_that_git_has(scratch, monkeypatch):
    # git 2.45 and later heed this, and keep the branch in a binary file.
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    monkeypatch.setenv("PATH", os.path.dirname(require_program("git")), prepend=os.pathsep)
    top = repository(scratch / "clone", "https://github.com/team/api")
    git(top, "worktree", "add", scratch / "tree")
    assert (branch_at(top), branch_at(scratch / "tree")) == ("main", "tree")
    git(scratch / "tree", "checkout", "-b", "next")
    assert (current_project(scratch / "tree").id, branch_at(scratch / "tree")) == (API, "next")


def test_a_moved_repository_keeps_its_past_and_its_successor_has_none(scratch):
    top = repository(scratch / "api")
    before = current_project(top)
    after = current_project(top.rename(scratch / "moved"))
    assert (after.token, after.aliases) == (before.token, {before.id: ""})
    successor = current_project(repository(top))
    assert not {successor.id, *successor.aliases} & {after.id, *after.aliases}
    assert successor.token != before.token
