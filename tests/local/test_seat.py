import json
import os
import subprocess
import sys

import pytest

from hubbub.hosts.table import ambient_seat
from hubbub.local.platform.processes import find_process
from hubbub.local.seat import Seat
from hubbub.protocol.names import check_name

REPORT = "import json, hubbub.hosts.table as s; print(json.dumps(s.ambient_seat().frame()))"
# Sets a host's variables and runs its arguments, as a host runs a shell command.
HOST = """import os, subprocess, sys
os.environ.update({
    "claude": {"CLAUDE_PID": str(os.getpid()), "CLAUDE_CODE_SESSION_ID": "conversation"},
    "codex": {"CODEX_THREAD_ID": "thread"},
    "gemini": {"GEMINI_CLI": "1"},
}[os.path.basename(sys.argv[0])])
subprocess.run(sys.argv[1:], check=True)
"""


@pytest.mark.parametrize("git_is_file", [False, True])
def test_the_label_and_worktree_are_those_of_the_top_folder(tmp_path, git_is_file):
    inner = tmp_path / "api" / "src"
    inner.mkdir(parents=True)
    git = tmp_path / "api" / ".git"
    if git_is_file:
        git.write_text("gitdir: elsewhere")
    else:
        git.mkdir()
        (git / "HEAD").touch()
    (inner / ".git").mkdir()  # A sandbox's placeholder.
    frame = Seat("claude", str(inner)).frame()
    assert (frame["label"], frame["worktree"]) == ("claude-api", str(tmp_path / "api"))


@pytest.mark.parametrize("host", ["claude", "", "root", "日本", "a very long name of a host"])
@pytest.mark.parametrize("folder", ["/", "/日本語", "/" + "x" * 200, "/a b", "/\udcff"])
def test_the_label_is_always_a_name_and_the_frame_always_text(host, folder):
    frame = Seat(host, folder).frame()
    assert check_name(frame["label"]) == frame["label"]
    assert json.loads(json.dumps(frame, ensure_ascii=False).encode()) == frame


def test_outside_a_host_there_is_no_seat():
    os.environ["CLAUDECODE"] = "1"  # An editor's terminal has this too.
    assert ambient_seat() is None


@pytest.mark.parametrize(
    ("outer", "inner"),
    [(a, b) for a in ("claude", "codex", "gemini") for b in ("claude", "codex", "gemini")],
)
def test_the_innermost_host_counts(tmp_path, outer, inner):
    def command(host):
        (tmp_path / host).write_text(HOST)
        # Codex is a program of that name, where the others may be scripts.
        rename = ["bash", "-c", 'exec -a "$(dirname "$0")/codex" "$0" "$@"']
        return [*(rename if host == "codex" else []), sys.executable, str(tmp_path / host)]

    words = [*command(outer), *command(inner), sys.executable, "-c", REPORT]
    frame = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    assert frame["host"] == inner
    assert frame.get("session") == {"claude": "conversation", "codex": "thread"}.get(inner)
    assert ("process" in frame) == (inner != "codex")


def test_a_codex_subagent_has_a_seat_of_its_own():
    os.environ.update(CODEX_THREAD_ID="helper", CODEX_SESSION_ID="parent")
    frame = ambient_seat().frame()
    assert (frame["label"], frame["session"]) == ("codex-sub-work", "helper")


@pytest.mark.parametrize("pid", ["4194304", "none"])
def test_the_variables_of_a_host_that_has_ended_give_no_seat(pid):
    variables = os.environ | {"CLAUDE_PID": pid, "CLAUDE_CODE_SESSION_ID": "conversation"}
    check = "import hubbub.hosts.table as s; assert s.ambient_seat() is None"
    subprocess.run([sys.executable, "-c", check], env=variables, check=True)


def test_a_host_process_that_a_sandbox_hides_leaves_the_session():
    variables = {"CLAUDE_PID": "4194304", "CLAUDE_CODE_SESSION_ID": "conversation"}
    sandbox = ["bwrap", "-c", '"$@"; :', "-", sys.executable, "-c", REPORT]
    printed = subprocess.check_output(sandbox, executable="bash", env=os.environ | variables)
    frame = json.loads(printed)
    assert (frame["session"], frame.get("process")) == ("conversation", None)


@pytest.mark.parametrize(
    ("folder", "project", "label"),
    [
        ("/w/Büro", "", "claude-Buro"),
        ("/w/проект", "", "claude-proekt"),
        ("/w/日本語", "", "claude-RiBenYu"),
        ("/w/my app.v2", "", "claude-my-app-v2"),
        ("/shop/+++", "+++", "claude-shop"),
        ("/shop/___", "", "claude-shop"),
        ("/shop/main", "main", "claude-shop-main"),
        ("/trees/main", "shop", "claude-shop-main"),
        ("~", "", "claude-home"),
        ("/w/customer-portal-backend-service-payments", "", "claude-customer-payments"),
        ("/w/customer-portal-backend-service-invoices", "", "claude-customer-invoices"),
        ("/w/CustomerPortalBackendServicePayments", "", "claude-CustomerPor-cePayments"),
        ("/w/exactly-twenty-five-chars", "", "claude-exactly-twenty-five-chars"),
    ],
)
def test_the_label_recalls_the_folder(folder, project, label):
    assert Seat("claude", os.path.expanduser(folder)).frame(project)["label"] == label


def test_a_deleted_working_folder_still_gives_a_seat():
    os.environ["CODEX_THREAD_ID"] = "thread"
    os.rmdir(os.getcwd())
    assert ambient_seat().frame()["label"] == "codex-agent"


def test_a_process_key_holds_the_start_as_well_as_the_pid():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        found, me = find_process(child.pid), find_process(os.getpid())
        assert (found.parent, found.key) == (me.pid, find_process(child.pid).key)
    assert found.key.removeprefix(str(child.pid)) != me.key.removeprefix(str(me.pid))
    assert find_process(child.pid) is None
