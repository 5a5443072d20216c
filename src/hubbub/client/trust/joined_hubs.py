"""The shared hubs that the person has joined, and which of them each project uses.

`projects` gives the hub of each connection, under the id that its project had at the time.
`approved` leads from a clone or a remote to its connection, so that a new id changes nothing, and
so that a team name, which any repository can give, is not enough to be connected.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from hubbub.local.files import decode_settings, write_atomically
from hubbub.local.platform.disk import FileLock
from hubbub.local.platform.machine import machine_name
from hubbub.protocol import endpoints
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hubbub.local.home import Home
    from hubbub.local.project import Project

# In `approved`: a clone that was disconnected by itself.
STAYS_LOCAL = ""


class JoinedHub:
    """`pin` is the SHA-256 of the hub's certificate, if no authority vouches for it.

    A cluster has all its addresses in `url`, with commas between them, and its id in `hub_id`.
    """

    def __init__(
        self, url: str, pin: str | None, name: str, installation: str = "", hub_id: str = ""
    ) -> None:
        self.url, self.pin, self.name, self.hub_id = url, pin, name, hub_id
        self._installation = installation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JoinedHub) and (self.url, self.pin) == (other.url, other.pin)

    def __hash__(self) -> int:
        return hash((self.url, self.pin))

    @property
    def machine(self) -> str:
        """Two machines can share a host name, or a home, but hardly both."""
        return f"{machine_name()}-{self._installation}"


def for_project(
    home: Home, project: Project, warn: Callable[[str], None] = lambda problem: None
) -> JoinedHub | None:
    """`warn` is told if the project stays local though one of its ids is connected."""
    record = _read(home)
    if key := _connection(record, project):
        is_own = key == project.id or (key != project.part_id and key in project.earlier_ids)
        if is_own and key in record["earlier"] and record["approved"].get(project.token) != key:
            # So that it outlasts a change of the remote, and other clones are connected too.
            with suppress(HubbubError):
                _change(home, lambda record: _approve(record, project, key))
        return _joined(record, record["projects"][key])
    has_left = record["approved"].get(project.token) == STAYS_LOCAL
    ids = [project.id] if has_left else [project.id, *project.aliases]
    keys = ids if has_left else [*ids, *map(record["approved"].get, project.own_ids)]
    if url := next(filter(None, map(record["projects"].get, keys)), None):
        warn(
            f"Another folder of a project called {project.name} is connected to {url}. This one "
            f"uses your local hub until you approve it with `hubbub connect {url}`."
        )
    return None


def at(home: Home, url: str, *, or_left: bool = False) -> JoinedHub | None:
    """Return the hub at `url` if a project uses it or, with `or_left`, if one ever did."""
    record, url = _read(home), spelt(url)
    known = record["hubs"] if or_left else record["projects"].values()
    if url in known:
        return _joined(record, url)
    # Any of a cluster's addresses names it. Those that were given are tried first.
    given = set(endpoints.split(url))
    joined = _joined(
        record, next((each for each in known if given & {*endpoints.split(each)}), None)
    )
    if joined:
        joined.url = spelt(f"{url},{joined.url}")
    return joined


def in_use(home: Home) -> list[str]:
    return sorted(set(_read(home)["projects"].values()))


def spelt(url: str) -> str:
    """Return the one spelling of a hub's address, or of its several."""
    from hubbub.protocol.signing import address_of

    addresses = []
    for address in endpoints.split(url.strip()):
        path = address.partition("://")[2].partition("/")[2].rstrip("/")
        addresses.append(address_of(address) + (f"/{path}" if path else ""))
    return ",".join(dict.fromkeys(addresses))


def connect(home: Home, project: Project, joined: JoinedHub) -> None:
    def change(record: dict[str, Any]) -> None:
        record["hubs"][joined.url] = {"pin": joined.pin, "name": joined.name}
        if joined.hub_id:
            record["hubs"][joined.url]["id"] = joined.hub_id
        # Another repository with the same team name keeps the hub that it has.
        is_free = record["projects"].get(project.id, joined.url) == joined.url
        key = _connection(record, project)
        if not key or _is_left_behind(record, project, key):
            key = project.id if is_free else project.token
        record["projects"][key] = joined.url
        _approve(record, project, key)

    _change(home, change)
    project.remember()


def disconnect(home: Home, project: Project) -> None:
    """The hub's pin is kept, so that coming back needs no new link."""

    def change(record: dict[str, Any]) -> None:
        while key := _connection(record, project):
            if _is_left_behind(record, project, key):
                record["approved"][project.token] = STAYS_LOCAL
                continue
            del record["projects"][key]
            record["earlier"].pop(key, None)
            record["approved"] = {a: to for a, to in record["approved"].items() if to != key}

    _change(home, change)


def _connection(record: dict[str, Any], project: Project) -> str | None:
    """Return the project's key in `projects`. An id that it gained later connects nothing."""

    def applies(key: str) -> bool:
        is_named = key.startswith("team:")
        return not is_named or project.born_ns <= record["earlier"].get(key, -1)

    # Release 0.1 could connect a subfolder or a submodule by itself.
    keys = [project.part_id] if project.part_id and applies(project.part_id) else []
    if record["approved"].get(project.token) != STAYS_LOCAL:
        keys += filter(None, [_approval(record, project)])
        named = [project.id] if project.id.startswith("team:") else []
        keys += filter(applies, named + project.first_ids)
    found = (key for key in keys if key in record["projects"])
    return next((key for key in found if not _was_kept_apart(record, project, key)), None)


def _was_kept_apart(record: dict[str, Any], project: Project, key: str) -> bool:
    """Tell whether release 0.1 connected `key`, but not this clone, which spells it otherwise."""
    if key.startswith("team:") or key not in record["earlier"]:
        return False
    if record["approved"].get(project.token) == key:
        return False
    return key not in (project.part_id, *(project.earlier_ids or project.own_ids))


def _is_left_behind(record: dict[str, Any], project: Project, key: str) -> bool:
    """Tell whether `key` is a remote that this clone has left, and that another clone uses."""
    if not key.startswith("remote:") or key in (project.part_id, *project.own_ids):
        return False
    users = (anchor for anchor, to in record["approved"].items() if to == key)
    return any(each.startswith("checkout:") and each != project.token for each in users)


def _approval(record: dict[str, Any], project: Project) -> str | None:
    keys = map(record["approved"].get, [project.token, *project.first_ids])
    return next((key for key in keys if key in record["projects"]), None)


def _approve(record: dict[str, Any], project: Project, key: str) -> None:
    remotes = [each for each in project.own_ids[:1] if each.startswith("remote:")]
    record["approved"] |= dict.fromkeys([project.token, *remotes], key)


def _joined(record: dict[str, Any], url: str | None) -> JoinedHub | None:
    if url is None or (hub := record["hubs"].get(url)) is None:
        return None
    return JoinedHub(url, hub["pin"], hub["name"], record["installation"], hub.get("id", ""))


def _read(home: Home) -> dict[str, Any]:
    try:
        with open(home.joined_hubs, "rb") as file:
            record: dict[str, Any] = json.loads(decode_settings(file.read()))
            written_ns = os.fstat(file.fileno()).st_mtime_ns
        approved, earlier = record.setdefault("approved", {}), record.setdefault("earlier", {})
        # Release 0.1 stored no approvals, so its connections are for the clones that were there.
        for key in record["projects"].keys() - approved.values():
            earlier.setdefault(key, written_ns)
        sum(earlier.values())  # Raises TypeError at anything that is not a number.
        texts = [record["installation"]]
        texts += [record["hubs"][url]["name"] for url in record["projects"].values()]
        texts += [
            text for hub in record["hubs"].values() for text in (hub["name"], hub["pin"] or "")
        ]
        "".join(texts)  # Raises TypeError at anything that is not text.
    except (FileNotFoundError, NotADirectoryError):
        tables: dict[str, Any] = {name: {} for name in ("hubs", "projects", "approved", "earlier")}
        return {"installation": os.urandom(4).hex(), **tables}
    except OSError as error:
        raise home.unusable(error) from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # Carrying on with the local hub would send the team's mail where nobody reads it.
        raise HubbubError(
            "INVALID_SETTING",
            f"{home.joined_hubs} is damaged, so it is unknown which hub this project uses. "
            "Restore it, or delete it and run `hubbub connect LINK` again.",
            {"path": home.joined_hubs},
        ) from error
    return record


def _change(home: Home, change: Callable[[dict[str, Any]], object]) -> None:
    home.create()
    lock = FileLock(home.file("teams.lock"))
    try:
        lock.acquire(wait=True)
        record = _read(home)
        change(record)
        write_atomically(home.joined_hubs, json.dumps(record, indent=2).encode() + b"\n")
    except OSError as error:
        raise home.unusable(error) from error
    finally:
        lock.release()
