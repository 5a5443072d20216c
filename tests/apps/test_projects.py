"""Claims, walls and names follow the repository, whatever happens to its remote or folder."""

import subprocess

import pytest

from tests.apps.test_claims import coding_agent, paths  # noqa: F401 (a fixture)
from tests.support.git import git, repository

URL = "https://example.com/team/api"


@pytest.fixture
def work(scratch):
    return repository(scratch / "work")


@pytest.fixture
def start(coding_agent):  # noqa: F811
    return coding_agent


def models(result):
    return [each["name"] for each in result.json["agents"] if each["kind"] == "model"]


def test_scenario_remote_added(ok, fails, work, start, scratch):
    agent = start(work)
    agent.shell("hubbub claim a.py")
    agent.shell("hubbub wall frozen")
    for change in (["add", "origin", URL], ["set-url", "origin", f"{URL}2"], ["remove", "origin"]):
        git(work, "remote", *change)
        assert models(ok("who", "--json")) == ["claude-work"]
        assert "claude-work" in fails("CLAIM_CONFLICT", "claim", "a.py")
    git(work, "remote", "add", "upstream", URL)
    assert paths(ok("claim", "--json")) == ["a.py"]
    clone = repository(scratch / "clone", URL)
    assert "frozen" in ok("inbox", cwd=clone).stdout
    assert paths(agent.shell("hubbub claim a.py --json")) == ["a.py"]
    assert paths(ok("claim", "--json", cwd=clone)) == ["a.py"]
    assert paths(agent.shell("hubbub release --json")) == ["a.py"]
    assert paths(ok("claim", "--json")) == []


def test_a_claim_by_the_very_first_command_follows_a_moved_folder(cli, scratch):
    top = repository(scratch / "api")
    assert paths(cli("claim", "a.py", "--json", cwd=top)) == ["a.py"]
    assert paths(cli("claim", "--json", cwd=top.rename(scratch / "moved"))) == ["a.py"]
    assert paths(cli("claim", "--json", cwd=repository(top))) == []


def test_clones_of_one_template_part_ways(ok, scratch):
    for name in ("one", "two"):
        top = repository(scratch / name, URL)
        ok("who", cwd=top)
        git(top, "remote", "set-url", "origin", f"{URL}-{name}")
        assert paths(ok("claim", "--json", cwd=top)) == []
        ok("claim", "a.py", cwd=top)


def test_scenario_letter_case(ok, fails, bob, work):
    ok("claim", "src/Auth.py")
    ok("claim", "src/auth.py", "--as", "bob")
    ok("release", "--as", "bob")
    git(work, "config", "core.ignorecase", "true")
    for path in ("src/auth.py", "SRC", "src/*.PY"):
        assert "src/Auth.py" in fails("CLAIM_CONFLICT", "claim", path, "--as", "bob")
    assert paths(ok("claim", "SRC/AUTH.PY", "--json")) == ["src/Auth.py"]
    assert paths(ok("release", "src/auth.py", "--json")) == ["src/Auth.py"]
    (work / "README.md").touch()
    assert paths(ok("claim", "readme.md", "--json")) == ["README.md"]


def test_one_file_is_one_claim_from_wherever_it_is_named(ok, fails, bob, work, scratch):
    git(work, "submodule", "add", repository(scratch / "library"), "lib")
    (work / "pay").mkdir()
    (work / "pay/.hubbub.toml").write_text('[team]\nname = "pay"')
    (scratch / "link").symlink_to(work / "lib")
    (work / "short").symlink_to("lib")
    ok("claim", "lib/caf\xe9.py")
    for folder, path in [
        (work, "lib/cafe\u0301.py"),
        (work, "short/caf\xe9.py"),
        (work / "lib", "caf\xe9.py"),
        (work / "pay", "../lib/caf\xe9.py"),
        (scratch / "link", "caf\xe9.py"),
    ]:
        fails("CLAIM_CONFLICT", "claim", path, "--as", "bob", cwd=folder)


def test_what_the_last_release_claimed_stays_in_force(ok, fails, hub, scratch):
    top = repository(scratch / "api", "ssh://git@ssh.github.com:443/team/api")
    git(top, "submodule", "add", repository(scratch / "library"), "lib")
    for name, old in (("ada", "remote:ssh.github.com/team/api"), ("bo", f"path:{scratch}/library")):
        earlier = hub.script(name, project={"id": old, "name": "api"})
        earlier.call("CLAIM", paths=["a.py"])
        earlier.call("MSG", wall="project", content=f"from {name}")
    assert "ada" in fails("CLAIM_CONFLICT", "claim", "a.py", cwd=top)
    assert "from ada" in ok("inbox", cwd=top).stdout
    assert "bo holds 'lib/a.py'" in fails("CLAIM_CONFLICT", "claim", "a.py", cwd=top / "lib")


def test_scenario_same_folders(ok, start, scratch):
    agents = {}
    for name in ("shop", "blog"):
        top = repository(scratch / name / "api", f"{URL}-{name}")
        git(top, "worktree", "add", "../web")
        agents[name] = start(top), start(scratch / name / "web")
    for name, reached in (("shop", "claude-web"), ("blog", "claude-web-2")):
        asker, reader = agents[name]
        sent = asker.shell(f"hubbub send claude-web {name} --json").json
        assert (sent["to"], "another project" in (sent["note"] or "")) == (reached, False)
        assert [m["body"] for m in reader.shell("hubbub inbox --json").json["messages"]] == [name]

    asker, reader = agents["blog"][0], agents["shop"][1]
    receipt = asker.shell("hubbub send alice/claude-web hello").stdout
    assert "claude-web works in another project, 'api-shop'." in receipt
    assert "another project" in asker.shell("hubbub ask alice/claude-web hi --timeout 0.1").stderr
    reader.shell("hubbub send claude-api-2 hello")
    assert "alice/claude-web" in asker.shell("hubbub inbox").stdout


def test_a_number_that_is_part_of_a_folders_name_is_no_namesake(ok, start, scratch):
    start(repository(scratch / "web"))
    start(other := repository(scratch / "web-2"))
    assert ok("send", "claude-web", "hello", "--json", cwd=other).json["to"] == "claude-web"


@pytest.mark.parametrize("outer_is_repository", [False, True])
def test_a_file_is_claimed_in_its_repository_from_a_folder_above(
    ok, fails, bob, start, scratch, outer_is_repository
):
    outer = repository(scratch / "code") if outer_is_repository else scratch / "code"
    shop, blog = repository(outer / "shop", URL), repository(outer / "blog")
    agent = start(outer)
    ok("claim", "a.py", "--as", "bob", cwd=shop)
    refused = agent.shell("hubbub claim shop/a.py --json").json
    assert [each["path"] for each in refused["details"]["claims"]] == ["shop/a.py"]
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(shop / "a.py")}}
    assert '"shop/a.py", held by bob' in agent.told("PreToolUse", cwd=str(outer), **edit)

    assert "one at a time" in agent.shell("hubbub claim shop/b.py notes.md").stderr
    for path in ("notes.md", "blog", "shop/b.py", "shop/c.py"):
        assert agent.shell(f"hubbub claim {path}").code == 0
    assert "claude-code" in fails("CLAIM_CONFLICT", "claim", "b.py", cwd=shop)
    assert paths(ok("claim", "--json", cwd=blog)) == ["**"]
    assert paths(agent.shell("hubbub release shop/c.py --json")) == ["shop/c.py"]
    held = ["notes.md", "blog/**", "shop/b.py"]
    assert sorted(paths(agent.shell("hubbub claim --json"))) == sorted([*held, "shop/a.py"])
    assert paths(agent.shell("hubbub release --json")) == held
    assert paths(ok("claim", "--json", cwd=shop)) == ["a.py"]


@pytest.mark.parametrize("command", ["claim a.py", "claim", "release"])
def test_a_deleted_folder_is_named_as_the_cause(hub, scratch, command):
    (scratch / "gone").mkdir()
    script = f"rmdir ../gone && hubbub {command}"
    done = subprocess.run(
        ["sh", "-c", script], cwd=scratch / "gone", capture_output=True, text=True, check=False
    )
    assert "folder has been deleted" in done.stderr
