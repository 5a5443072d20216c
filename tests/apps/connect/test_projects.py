"""A project's hub changes only when its person says so."""

import json

import pytest

from tests.apps.connect.conftest import TeamHub
from tests.support.git import commit, git, repository

URL = "https://example.com/team/api"
NAMED = '[team]\nname = "payments"\n'


@pytest.fixture
def hub_of(ok):
    return lambda folder: ok("connect", "--json", cwd=folder).json["url"]


def named(folder, origin=URL):
    commit(repository(folder, origin), ".hubbub.toml", NAMED)
    return folder


def test_scenario_old_branch(team, ok, fails, cli, hub_of, scratch):
    work = named(scratch / "work")
    ok("connect", team.link(), "--name", "ada")
    far = team.script("far", project={"id": "team:payments", "name": "payments"})
    far.call("CLAIM", paths=["a.py"])
    far.call("MSG", to="ada", content="team news")
    git(work, "checkout", "-b", "old", "HEAD~")
    assert "far" in fails("CLAIM_CONFLICT", "claim", "a.py")
    (work / ".hubbub.toml").write_text(f"<<<<<<< HEAD\n{NAMED}=======\n>>>>>>> main\n")
    assert "team news" in cli("inbox").stdout
    assert cli("claim", "a.py", "--json").json["error_code"] == "CLAIM_CONFLICT"
    assert hub_of(repository(scratch / "second-clone", URL)) == team.url

    unrelated = named(scratch / "unrelated", "https://example.com/else/where")
    assert hub_of(unrelated) is None
    assert f"hubbub connect {team.url}" in cli("who", cwd=unrelated).stderr
    with TeamHub(scratch / "other") as other:
        ok("connect", other.start().link(), cwd=unrelated)
        assert hub_of(unrelated) == other.url
        ok("disconnect", cwd=unrelated)
    assert cli("connect", "--json").json["url"] == team.url


def test_a_connection_outlasts_each_change_of_the_projects_id(team, ok, hub_of, scratch):
    top = repository(scratch / "api")
    ok("connect", team.link(), cwd=top)
    top = top.rename(scratch / "moved")
    assert hub_of(top) == team.url
    git(top, "remote", "add", "origin", URL)
    assert hub_of(top) == team.url
    commit(top, ".hubbub.toml", NAMED)
    assert hub_of(top) == team.url
    ok("disconnect", cwd=top)
    assert hub_of(top) is None


def test_a_new_remote_does_not_take_a_folder_to_another_hub(team, ok, cli, hub_of, scratch):
    ok("connect", team.link(), cwd=repository(scratch / "clone", URL))
    top = repository(scratch / "api")
    ok("claim", "a.py", cwd=top)
    git(top, "remote", "add", "origin", URL)
    listed = cli("claim", cwd=top)
    assert "a.py" in listed.stdout
    assert f"hubbub connect {team.url}" in listed.stderr
    ok("connect", team.url, cwd=top)
    assert hub_of(top) == team.url


def test_a_clone_with_a_new_remote_leaves_the_hub_by_itself(team, ok, hub_of, scratch):
    original, copy = repository(scratch / "original", URL), repository(scratch / "copy", URL)
    ok("connect", team.link(), cwd=original)
    assert hub_of(copy) == team.url
    git(copy, "remote", "set-url", "origin", f"{URL}2")
    with TeamHub(scratch / "other") as other:
        ok("connect", other.start().link(), cwd=copy)
        assert (hub_of(original), hub_of(copy)) == (team.url, other.url)
    ok("disconnect", cwd=copy)
    assert (hub_of(original), hub_of(copy)) == (team.url, None)
    assert not ok("who", cwd=copy).stderr


def test_the_connections_of_the_last_release_stay_in_force(connected, home, hub_of, scratch):
    first, second = named(scratch / "first"), named(scratch / "second", f"{URL}2")
    spelt = repository(scratch / "spelt", "ssh://git@ssh.github.com:443/team/web")
    nested = repository(scratch / "mono") / "pay"
    nested.mkdir()
    (nested / ".hubbub.toml").write_text('[team]\nname = "nested"')
    record = json.loads((home / "teams.json").read_text())
    ids = ("team:payments", "team:nested", "remote:ssh.github.com/team/web")
    earlier = {key: record[key] for key in ("installation", "hubs")}
    earlier["projects"] = dict.fromkeys(ids, connected.url)
    (home / "teams.json").write_text(json.dumps(earlier))

    assert {hub_of(each) for each in (first, second, spelt, nested)} == {connected.url}
    assert hub_of(nested.parent) is None
    assert hub_of(named(scratch / "later-clone")) == connected.url
    assert hub_of(named(scratch / "unrelated", f"{URL}3")) is None


@pytest.mark.parametrize("joined_first", [True, False])
@pytest.mark.parametrize("joined", ["plain", "alias"])
def test_an_upgrade_takes_no_other_spelling_to_the_hub(
    connected, home, ok, cli, hub_of, scratch, joined, joined_first
):
    clones = {"plain": repository(scratch / "plain", URL)}
    clones["alias"] = repository(scratch / "alias", "ex:team/api")
    git(clones["alias"], "config", "url.https://example.com/.insteadOf", "ex:")
    key = {"plain": "remote:example.com/team/api", "alias": "remote:ex/team/api"}[joined]
    record = json.loads((home / "teams.json").read_text())
    earlier = {each: record[each] for each in ("installation", "hubs")}
    (home / "teams.json").write_text(json.dumps(earlier | {"projects": {key: connected.url}}))
    member = clones.pop(joined)
    (other,) = clones.values()

    if not joined_first:
        assert hub_of(other) is None
    assert hub_of(member) == connected.url
    assert hub_of(other) is None
    assert f"hubbub connect {connected.url}" in cli("who", cwd=other).stderr
    git(member, "remote", "set-url", "origin", f"{URL}2")
    assert hub_of(member) == connected.url
    ok("connect", connected.url, cwd=other)
    assert hub_of(other) == connected.url


def test_a_file_is_not_claimed_on_another_hub_than_its_own(team, ok, fails, scratch):
    top = repository(scratch / "code/api", URL)
    ok("connect", team.link(), cwd=top)
    ok("claim", "b.py", cwd=top)
    assert f"Run the command in {top}" in fails("INVALID_MSG", "claim", "api/a.py", cwd=top.parent)
    assert ok("claim", "--json", cwd=top.parent).json["claims"] == []
