import os
import subprocess

import pytest

from hubbub.local.project import branch_at, current_project
from tests.support.environment import require_program


def repository(folder, config=""):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / ".git" / "config").write_text(config)
    return folder


def origin(url):
    return f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {url}\n'


def test_a_plain_folder_is_its_own_project(tmp_path):
    project = current_project(tmp_path)
    assert (project.id, project.name) == (f"path:{tmp_path}", tmp_path.name)
    assert tmp_path.name in repr(project)


def test_a_repository_is_one_project_from_any_depth_and_through_a_link(tmp_path):
    top = repository(tmp_path / "api")
    (top / "a" / "b").mkdir(parents=True)
    (tmp_path / "link").symlink_to(top / "a")
    projects = [current_project(folder) for folder in (top, top / "a" / "b", tmp_path / "link")]
    assert {(project.id, project.name) for project in projects} == {(f"path:{top}", "api")}


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/team/api.git",
        "https://example.com/team/api/",
        "https://me:s3cret@example.com/team/api.git",
        "https://me:s3/c@ret@example.com:8443/team/api",
        "https://example.com/team/api.git?token=s3cret",
        "git@example.com:team/api.git",
        "Example.com:Team/api",
        "ssh://git@example.com:22/team/api.git",
        '"git@example.com:team/api.git" # quoted',
        "git@example.com:team/api.git ; a comment",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(tmp_path, url):
    project = current_project(repository(tmp_path, origin(url)))
    assert (project.id, project.name) == ("remote:example.com/team/api", "api")


def test_origin_is_preferred_and_any_remote_will_do(tmp_path):
    fork = '[submodule "s"]\nurl = https://example.com/s\n[remote "fork"]\nurl = x.org:me/fork\n'
    both = repository(tmp_path / "both", fork + origin("x.org:team/api"))
    assert current_project(both).name == "api"
    assert current_project(repository(tmp_path / "one", fork)).name == "fork"


@pytest.mark.parametrize("url", ["{}", "{}/.git", "file://{}", "../api"])
def test_a_clone_of_a_folder_is_the_same_project(tmp_path, url):
    source = repository(tmp_path / "api")
    clone = repository(tmp_path / "clone", origin(url.format(source)))
    assert current_project(clone).id == current_project(source).id


def test_work_trees_that_git_made_are_one_project(tmp_path):
    git = [require_program("git"), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    main, tree = tmp_path / "api", tmp_path / "feature"
    main.mkdir()
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "a"], ["worktree", "add", tree]):
        subprocess.run([*git, *arguments], cwd=main, check=True, capture_output=True)
    assert current_project(tree).id == current_project(main).id

    subprocess.run([*git, "remote", "add", "origin", "x.org:team/api"], cwd=main, check=True)
    assert current_project(tree).id == "remote:x.org/team/api"

    (main / ".hubbub.toml").write_text('[team]\nname = "uncommitted"')
    assert current_project(tree).name == "uncommitted"


def test_the_team_name_wins_and_our_file_comes_before_biffs(tmp_path):
    top = repository(tmp_path, origin("x.org:team/api"))
    (top / "deep").mkdir()
    (top / ".biff").write_text('[team]\nname = "old"')
    (top / ".hubbub.toml").write_text('[relay]\nurl = "ws://x.org"')
    assert current_project(top / "deep").name == "old"
    (top / ".hubbub.toml").write_text('[team]\nname = "new"')
    assert current_project(top / "deep").id == "team:new"


def test_a_file_above_the_repository_and_biffs_folder_do_not_count(tmp_path):
    (tmp_path / ".hubbub.toml").write_text('[team]\nname = "outer"')
    top = repository(tmp_path / "api")
    (top / ".biff").mkdir()
    assert current_project(top).name == "api"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_project_file_saved_on_windows_reads_clean(tmp_path, encoding):
    (tmp_path / ".biff").write_bytes('[team]\r\nname = "équipe"\r\n'.encode(encoding))
    assert current_project(tmp_path).name == "équipe"


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (b"[team]\nname = oops\n", "line 2"),
        (b'[team]\n\nname = "open', "line 3"),
        (b"[a]\nname = 'a'\n[team]\nname = 3\n", "quotes (at line 4)"),
        (b"\nteam = 3\n", "quotes (at line 2)"),
        (b"\xff\x00\xff", "line 1"),
    ],
)
def test_a_mistake_in_the_project_file_is_named_and_passed_over(tmp_path, content, hint):
    (tmp_path / ".hubbub.toml").write_bytes(content)
    (tmp_path / ".biff").write_text('[team]\nname = "next"')
    warnings = []
    assert current_project(tmp_path, warnings.append).name == "next"
    (warning,) = warnings
    assert hint in warning
    assert str(tmp_path / ".hubbub.toml") in warning


def test_long_projects_fit_and_stay_apart(tmp_path):
    deep = tmp_path.joinpath(*["d" * 200] * 3)
    folders = [deep / ("e" * 150 + end) for end in "12"]
    for folder in folders:
        folder.mkdir(parents=True)
    first, second = map(current_project, folders)
    assert (len(first.id), len(first.name)) == (512, 100)
    assert first.id != second.id


def test_a_folder_name_that_is_not_utf8_becomes_text(tmp_path):
    project = current_project(tmp_path / os.fsdecode(b"caf\xe9"))
    assert project.name.encode() == rb"caf\udce9"


@pytest.mark.parametrize(
    ("head", "branch"),
    [
        ("ref: refs/heads/fix/login\r\n", "fix/login"),
        ("0123456789" * 4, "0123456"),
        ("ref: refs/heads/" + "b" * 300, "b" * 200),
        ("ref: refs/heads/.invalid", None),
        ("", None),
    ],
)
def test_the_branch_and_the_top_are_found_from_any_depth(tmp_path, head, branch):
    (repository(tmp_path) / ".git" / "HEAD").write_text(head)
    (tmp_path / "deep").mkdir()
    project = current_project(tmp_path / "deep")
    assert (project.top, project.branch) == (str(tmp_path), branch)
    assert branch_at(tmp_path / "deep") == branch


def test_outside_git_there_is_no_branch(tmp_path):
    project = current_project(tmp_path)
    assert (project.top, project.branch, project.members) == (str(tmp_path), None, ())
    assert branch_at(tmp_path) is None
