"""Profiles, walls, hives, talks and claims."""

from __future__ import annotations

import os
import time

from hubbub.client.operations import sending
from hubbub.client.operations.common import address_of, pause, waiting
from hubbub.client.request import Request, checked_seconds
from hubbub.client.results import Agent, Channel, Claim, Profile, Talk
from hubbub.local.project import current_project, work_tree_at
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hubbub.client.request import Frame, Steps
    from hubbub.client.results import Sent
    from hubbub.client.session import Session

    Path = str | os.PathLike[str]

HOUR = 3600


def roster(self: Session, all: bool = False) -> Steps[tuple[list[Agent], list[str]]]:
    """Return what `who` does, and the team's members whom the hub does not know."""
    reply = yield self.request(None, "WHO", all=all)
    return [Agent(agent) for agent in reply["list"]], list(reply["unknown"])


def finger(
    self: Session, name: Agent | str | None = None, *, timeout: float | None = None
) -> Steps[Profile]:
    """Return an agent in full, with the agents it owns and its claims. By default, yourself."""
    return Profile((yield self.request(timeout, "FINGER", name=address_of(name))))


def set_plan(self: Session, text: str, *, timeout: float | None = None) -> Steps[Agent]:
    """Say what you are working on. It lasts until it is changed; an empty text clears it."""
    return Agent((yield self.request(timeout, "SET_PLAN", plan=text))["agent"])


def set_accepting(self: Session, accepting: bool, *, timeout: float | None = None) -> Steps[Agent]:
    """With False, have mail queue without a notice or a wake-up, and talks refused."""
    return Agent((yield self.request(timeout, "MESG", accepting=accepting))["agent"])


def watch(self: Session, name: Agent | str, *, timeout: float | None = None) -> Steps[Agent]:
    """Have `events` bring this agent's changes of presence and name, until the next GAP."""
    return Agent((yield self.request(timeout, "WATCH", name=address_of(name)))["agent"])


def wall(
    self: Session, text: str, *, all: bool = False, ttl: float = HOUR, timeout: float | None = None
) -> Steps[Sent]:
    """Broadcast to the project, or with `all` to the hub. After `ttl` seconds nobody sees it."""
    fields = {"wall": "hub" if all else "project", "ttl": ttl}
    return sending.post(self, fields, text, "text", (), None, timeout)


def hive(
    self: Session, *members: Agent | str, topic: str | None = None, timeout: float | None = None
) -> Steps[Channel]:
    """Open a temporary private channel with these agents, or return the one you have with them."""
    named = [address_of(member) for member in members]
    joined = yield self.request(timeout, "HIVE", members=named, topic=topic)
    fields = {"name": joined["channel"], "agents": len(joined["agents"]), "unread": 0}
    return Channel({**fields, "invite_only": True, "joined": True, "hive": True})


def end_hive(self: Session, name: str | None = None, *, timeout: float | None = None) -> Steps[str]:
    """End a hive for all its members, and return its name. With only one, it needs no `name`."""
    return str((yield self.request(timeout, "HIVE_END", channel=name))["channel"])


def talk_start(self: Session, name: str, text: str | None = None) -> Steps[Talk]:
    return Talk((yield self.request(None, "TALK_START", **{"with": name, "content": text})))


def talk_send(self: Session, text: str) -> Steps[Sent]:
    return sending.post(self, {"talk": True}, text, "text", (), None, None)


def talk_check(self: Session, wait: float = 0) -> Steps[Talk]:
    """Return the partner's unread mail, waiting while the talk is open. It marks nothing read."""
    end = time.monotonic() + checked_seconds(wait)
    while True:
        talk = Talk((yield waiting(self, {"type": "TALK"}, end)))
        if talk.messages or talk.status != "open" or time.monotonic() >= end:
            return talk
        yield from pause(end)


def talk_end(
    self: Session, name: str | None = None, *, timeout: float | None = None
) -> Steps[Talk]:
    return Talk((yield self.request(timeout, "TALK_END", **{"with": name})))


def claim(
    self: Session,
    *paths: Path,
    ttl: float = HOUR,
    reason: str | None = None,
    timeout: float | None = None,
) -> Steps[list[Claim]]:
    """Claim or renew paths and globs for `ttl` seconds. Raises CLAIM_CONFLICT, claiming none."""
    try:
        return (yield from _ask(self, "CLAIM", paths, timeout, ttl=ttl, reason=reason))
    except HubbubError as error:
        if clashes := error.details.get("claims"):
            assert isinstance(clashes, list)
            error.details["claims"] = [Claim(each).to_json() for each in clashes]
        raise


def release(
    self: Session, *paths: Path, holder: Agent | str | None = None, timeout: float | None = None
) -> Steps[list[Claim]]:
    """Free your claims that overlap `paths`, or all. A person can also free their agents'."""
    return _ask(self, "RELEASE", paths, timeout, holder=address_of(holder))


def claims(self: Session, *paths: Path, timeout: float | None = None) -> Steps[list[Claim]]:
    """Return every claim in the project, or those of others that overlap `paths`."""
    yield Request(None, self.deadline(timeout))
    inside = [path for path in paths if _in_project(self, path) is not None]
    return (yield from _ask(self, "CLAIMS", inside, timeout)) if inside or not paths else []


def _ask(
    session: Session, kind: str, paths: Iterable[Path], timeout: float | None, **fields: object
) -> Steps[list[Claim]]:
    # A function, because the project is known only after the login.
    def frame() -> Frame:
        return {"type": kind, "paths": [_required(session, path) for path in paths], **fields}

    reply = yield Request(frame, session.deadline(timeout))
    return [Claim(each) for each in reply["claims"]]


def _required(session: Session, path: Path) -> str:
    if (inside := _in_project(session, path)) is None:
        raise HubbubError(
            "INVALID_MSG",
            f"{os.fspath(path)!r} is not in this project. Give a path inside the work tree.",
        )
    return inside


def _in_project(session: Session, path: Path) -> str | None:
    """Return `path` from the top of the work tree, which is the same in every other one."""
    given = os.fspath(path)
    if not (session.project and given) or "\0" in given:
        return None
    whole = os.path.realpath(os.path.join(session.folder, os.path.expanduser(given)))
    project = session.project
    # It may lie in another work tree of the project, even one inside this one.
    if (tree := work_tree_at(whole)) and tree != project.top:
        around = current_project(tree, home=session.home)
        is_ours = around.token == project.token or around.id in (project.id, *project.aliases)
        project = around if is_ours else project
    top, parts = project.top.rstrip(os.sep).split(os.sep), whole.split(os.sep)
    if not _is_same_folder(project.top, os.sep.join([*parts[: len(top)], ""])):
        return None
    parts = parts[len(top) :]
    inside = "/".join(_as_on_disk(project.top, parts) if project.ignores_case else parts)
    is_folder = given.endswith(("/", os.sep)) or os.path.isdir(whole)
    return f"{inside}/**".removeprefix("/") if is_folder else inside


def _is_same_folder(one: str, other: str) -> bool:
    """Only the file system knows whether two spellings lead to one folder."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.normpath(one) == os.path.normpath(other)


def _as_on_disk(folder: str, parts: list[str]) -> list[str]:
    """Spell a path as its files are spelt, for the sake of teammates to whom case matters."""
    spelt: list[str] = []
    for part in parts:
        try:
            names = os.listdir(os.path.join(folder, *spelt))
        except OSError:
            names = []
        alike = (name for name in sorted(names) if name.lower() == part.lower())
        spelt.append(part if part in names else next(alike, part))
    return spelt
