"""Where a coding agent sits: its host, worktree, conversation and process. The hub names it."""

from __future__ import annotations

import os

from hubbub.local.platform.machine import machine_name
from hubbub.local.platform.processes import find_process
from hubbub.protocol.names import legal_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hubbub.local.platform.processes import Process

HOST_LENGTH = 16
WORKTREE_LENGTH = 512
MOST_ANCESTORS = 64
# Set for all that a supervised agent runs: its name, and the folder whose hub it uses.
AGENT_NAME = "HUBBUB_AGENT"
AGENT_FOLDER = "HUBBUB_AGENT_FOLDER"
# What may stand between a host and the hook or server that it runs.
LAUNCHERS = frozenset(
    {"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh", "uv", "uvx", "hubbub"}
)


class Seat:
    """Without `take`, a seat that the hub does not know is refused instead of being named."""

    def __init__(
        self,
        host: str,
        cwd: str,
        session: str | None = None,
        process: str | None = None,
        take: bool = True,
        cleared: bool = False,
    ) -> None:
        self.host = legal_name(host, "agent")[:HOST_LENGTH].rstrip("-")
        self.cwd = cwd
        self.session = session
        self.process = process
        self.take = take
        self.cleared = cleared

    def frame(self) -> dict[str, object]:
        """Return the `seat` of an IDENTIFY."""
        worktree = _worktree(self.cwd)
        folder = legal_name(os.path.basename(worktree), "agent")
        fields = {
            "host": self.host,
            "machine": machine_name(),
            # A path need not be UTF-8, and its end tells it best from its neighbours.
            "worktree": worktree.encode(errors="backslashreplace").decode()[-WORKTREE_LENGTH:],
            # No reserved name and no id has a dash in it.
            "label": legal_name(f"{self.host}-{folder}", "").rstrip("-"),
            "session": self.session,
            "process": self.process,
            "take": self.take,
            "cleared": self.cleared or None,
        }
        return {name: value for name, value in fields.items() if value is not None}


def supervised_agent() -> tuple[str, str] | None:
    """Return the name and the folder of the supervised agent that runs this process, if any."""
    name = os.environ.get(AGENT_NAME)
    return (name, os.environ.get(AGENT_FOLDER) or working_folder()) if name else None


def ambient_seat() -> Seat | None:
    """Return the seat of the coding agent whose shell runs this process, if there is one."""
    if supervised_agent():
        return Seat("supervisor", working_folder())
    variables = os.environ
    marks = {
        "codex": variables.get("CODEX_THREAD_ID"),
        "gemini": variables.get("GEMINI_CLI"),
        "claude": variables.get("CLAUDE_CODE_SESSION_ID") or variables.get("CLAUDE_PID"),
    }
    hosts = [host for host, mark in marks.items() if mark]
    if not hosts:
        return None
    host, process = ("codex", None) if hosts == ["codex"] else _innermost(hosts)
    cwd = working_folder()
    if host == "codex":
        return codex_seat(cwd, variables["CODEX_THREAD_ID"], variables.get("CODEX_SESSION_ID"))
    if host == "claude":
        session = variables.get("CLAUDE_CODE_SESSION_ID") or None
        return Seat(host, cwd, session, process.key if process else None)
    return Seat(host, cwd, process=process.key if process else None)


def codex_seat(cwd: str, thread: str, session: str | None, take: bool = True) -> Seat:
    """One Codex process serves many conversations, so only the thread tells them apart.

    A subagent is a thread in its parent's session. Its names come from a pool of their own, so
    that it inherits no mail that waits for the next conversation in the worktree.
    """
    return Seat("codex" if session in (thread, None, "") else "codex-sub", cwd, thread, take=take)


def claude_process() -> Process | None:
    """Return the Claude Code that runs this hook or shell command."""
    pid = os.environ.get("CLAUDE_PID", "")
    return find_process(int(pid)) if pid.isdecimal() and len(pid) < 12 else None


def launching_process() -> Process | None:
    """Return the program that started this hook or server, past any shell or launcher."""
    return next((process for process in _ancestors() if process.program not in LAUNCHERS), None)


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        # The folder was deleted, as a finished worktree is.
        return os.environ.get("PWD") or os.sep


def _innermost(hosts: list[str]) -> tuple[str, Process | None]:
    """A host that runs under another passes on the variables of both, so ask who is nearer."""
    claude = claude_process() if "claude" in hosts else None
    if hosts == ["claude"]:
        return "claude", claude
    for process in _ancestors():
        if claude and process.pid == claude.pid:
            return "claude", claude
        if "codex" in hosts and process.program.startswith("codex"):
            return "codex", None
        if "gemini" in hosts and _is_gemini(process):
            return "gemini", process
    # The first is Codex if it is there at all: its sandbox is what usually hides ancestors.
    return hosts[0], None


def _is_gemini(process: Process) -> bool:
    """It is a script, so its name is the interpreter's first argument that is not an option."""
    if process.program in LAUNCHERS:
        return False
    script = next((word for word in process.arguments[1:] if not word.startswith("-")), "")
    return (
        process.program == "gemini"
        or os.path.basename(script) in ("gemini", "gemini.js")
        or "/@google/gemini-cli/" in script
    )


def _ancestors() -> Iterator[Process]:
    pid = os.getppid()
    for _ in range(MOST_ANCESTORS):
        if (process := find_process(pid)) is None:
            return
        yield process
        pid = process.parent


def _worktree(cwd: str) -> str:
    """Return the top of the git worktree that holds `cwd`, else `cwd` itself."""
    folder = start = os.path.realpath(cwd)
    while not _is_git(os.path.join(folder, ".git")):
        folder, name = os.path.split(folder)
        if not name:
            return start
    return folder


def _is_git(path: str) -> bool:
    # Codex's sandbox puts an empty .git in the folders that it may write, /tmp among them.
    return os.path.isfile(path) or os.path.lexists(os.path.join(path, "HEAD"))
