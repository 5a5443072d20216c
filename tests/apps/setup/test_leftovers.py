"""`setup --remove --all` leaves nothing running, and `--remove` alone says what does."""

import psutil
import pytest

from tests.apps.setup.files import snapshot, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("user")

EVERYTHING = ("setup", "--remove", "--all")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def states(result):
    return {each["kind"]: each["state"] for each in result.json["leftovers"]}


@pytest.fixture
def pids(ok, cli, user, scratch, monkeypatch):
    """Use all of hubbub, with a bridge in another folder than the one that the test works in."""
    ok("setup", "--host", "claude")
    ok("skill", "install")
    try:
        agent = ok("agent", "start", "rev", "--command", "hubbub inbox", "--json").json
        monkeypatch.chdir(write(scratch / "other project/a", "").parent)
        bridge = ok("bridge", "start", "ci", "--json").json
        monkeypatch.chdir(scratch / "work")
        yield [agent["pid"], bridge["pid"], ok("hub", "status", "--json").json["pid"]]
    finally:
        cli("agent", "stop", "rev")
        monkeypatch.chdir(scratch / "other project")
        cli("bridge", "stop", "ci")


def test_scenario_leftovers(ok, user, pids):
    kinds = ["skill", "agent", "bridge", "hub"]
    said = ok("setup", "--remove").stdout
    assert all(f"the {kind} " in said for kind in kinds)
    assert "`hubbub setup --remove --all`" in said
    planned = ok(*EVERYTHING, "--delete-mail", "--dry-run", "--json")
    assert states(planned) == dict.fromkeys([*kinds, "mail"], "planned")
    assert all(map(is_running, pids))

    write(user / ".config/systemd/user/hubbub-hub.service", "")
    removed = ok(*EVERYTHING, "--json")
    assert states(removed) == dict.fromkeys(kinds, "removed")
    assert "disable hubbub-hub.service" in " ".join(removed.json["steps"])
    eventually(lambda: not any(map(is_running, pids)), "every process to end")
    assert not list(user.glob(".claude/**/*.*"))
    assert states(ok(*EVERYTHING, "--json")) == {}
    assert "rev" in ok("who", "--all").stdout


def test_mail_goes_only_when_asked_and_takes_no_other_file(ok, user):
    env = {"HUBBUB_HOME": user / "mine"}
    notes = write(user / "mine/notes.txt", "mine")
    ok("register", "bob", env=env)
    ok("send", "bob", "a secret plan", env=env)
    assert "Deleted the mail in ~/mine" in ok(*EVERYTHING, "--delete-mail", env=env).stdout
    assert not [name for name, data in snapshot(user).items() if b"secret plan" in (data or b"")]
    assert notes.read_text() == "mine"
    assert "bob" not in ok("who", "--all", env=env).stdout


def test_the_hub_that_a_host_names_is_stopped_too(ok, user):
    env = {"HUBBUB_HOME": user / "other"}
    ok("setup", "--host", "gemini", env=env)
    ok("hub", "start", env=env)
    assert "~/other, run that with HUBBUB_HOME" in ok("setup", "--remove", "--dry-run").stdout
    theirs = write(user / ".gemini/skills/ai-talk/SKILL.md", "mine")
    assert states(ok(*EVERYTHING, "--json")) == {"hub": "removed"}
    assert not ok("hub", "status", "--json", env=env).json["running"]
    assert theirs.exists()


def test_a_host_that_fails_does_not_keep_the_hub_running(ok, fails, user):
    ok("hub", "start")
    write(user / ".gemini/settings.json", "{ oops")
    fails("SETUP_FAILED", *EVERYTHING)
    assert not ok("hub", "status", "--json").json["running"]


@pytest.mark.parametrize(
    "words", ["--all", "--remove --all --host claude", "--remove --delete-mail"]
)
def test_options_that_do_not_go_together_are_refused(cli, words):
    result = cli("setup", *words.split())
    assert (result.code, "goes with --remove" in result.stderr) == (2, True)


def test_a_coding_agent_may_not_delete_the_mail(ok, fails, user):
    ok("register", "bob")
    fails("NOT_ALLOWED", *EVERYTHING, "--delete-mail", env={"CODEX_THREAD_ID": "t"})
    assert (user / ".hubbub/hub.db").exists()
