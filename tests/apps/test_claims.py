"""The commands claim and release, and the scenarios that rest on them."""

import re
import subprocess

import pytest

from tests.apps.hosts.stand_in import StandIn
from tests.support.environment import require_program
from tests.support.waiting import eventually


def paths(result):
    return [claim["path"] for claim in result.json["claims"]]


@pytest.fixture
def coding_agent(hub, scratch):
    """Start a stand-in for Claude Code in a folder, and give it its first prompt."""
    started = []

    def start(folder):
        host = StandIn("claude", scratch / f"h{len(started)}", server=False, cwd=folder)
        started.append(host)
        host.fire("prompt", cwd=str(folder))
        return host

    yield start
    for host in started:
        host.close()


def test_a_claim_from_making_to_release(ok, fails, bob, scratch):
    assert ok("claim").stdout == "Nothing is claimed in this project.\n"
    page = ok("claim", "src", scratch / "work" / "a.py", "--reason", "Renaming").stdout
    assert re.fullmatch(
        r"alice holds until .* left\):\n(    (src|a\.py)\n){2}  \| Renaming\n", page
    )
    assert "alice" in fails("CLAIM_CONFLICT", "claim", "b.py", "src/*.py", "--as", "bob")
    assert sorted(paths(ok("claim", "--json"))) == ["a.py", "src"]
    assert "Nothing was released" in ok("release", "--as", "bob").stdout
    assert ok("release", "src").stdout == "Released src\n"
    assert paths(ok("release", "--json")) == ["a.py"]


def test_a_reason_needs_a_path(fails):
    assert "PATH is missing" in fails("INVALID_USAGE", "claim", "--reason", "Renaming")


@pytest.mark.parametrize("remote", [None, "git@example.com:team/api.git"])
def test_scenario_worktrees(ok, coding_agent, scratch, remote):
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        subprocess.run([require_program("git"), *identity, *words], check=True, capture_output=True)

    git("init", "-b", "main")
    git("commit", "--allow-empty", "-m", "Start")
    if remote:
        git("remote", "add", "origin", remote)
    trees = {"main": scratch / "work", "left": scratch / "left", "right": scratch / "right"}
    git("worktree", "add", trees["left"])
    git("worktree", "add", trees["right"])
    agents = [coding_agent(tree) for tree in trees.values()]

    for agent in agents:
        seen = agent.shell("hubbub who --json").json["agents"]
        assert sorted(one["branch"] for one in seen if one["kind"] == "model") == sorted(trees)

    assert paths(agents[1].shell("hubbub claim src/app.py --json")) == ["src/app.py"]
    (trees["right"] / "src").mkdir()
    for refused in (
        agents[0].shell("hubbub claim src/app.py --json"),
        agents[2].shell("cd src && hubbub claim app.py --json"),
        agents[0].shell("hubbub claim ../right/src/app.py --json"),
    ):
        assert refused.json["error_code"] == "CLAIM_CONFLICT"
        assert [claim["path"] for claim in refused.json["details"]["claims"]] == ["src/app.py"]


def test_scenario_dead_claim(ok, coding_agent, scratch):
    dead, living = coding_agent(scratch / "work"), coding_agent(scratch / "work")
    (claim,) = dead.shell("hubbub claim long.py --json").json["claims"]
    assert paths(dead.shell("hubbub claim brief.py --ttl 2 --json")) == ["brief.py"]
    dead.process.kill()
    dead.process.wait()

    assert living.shell("hubbub claim long.py --json").json["details"]["claims"] == [claim]
    assert f"{claim['holder']} holds until " in living.shell("hubbub claim").stdout
    eventually(lambda: living.shell("hubbub claim brief.py").code == 0, "the claim to lapse")

    assert living.shell("hubbub release long.py --json").json["error_code"] == "NOT_ALLOWED"
    released = ok("release", "--holder", claim["holder"]).stdout
    assert released == f"Released long.py (held by {claim['holder']})\n"
    assert paths(living.shell("hubbub claim long.py --json")) == ["long.py"]
