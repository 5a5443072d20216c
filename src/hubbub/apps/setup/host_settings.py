"""hubbub's three entries in one host's settings: the server, the hooks and the permission."""

from __future__ import annotations

from typing import Any

from hubbub.apps.setup import versions
from hubbub.apps.setup.json_document import Path
from hubbub.apps.setup.parsed_file import ParsedFile
from hubbub.apps.setup.places import SERVER, Place
from hubbub.apps.setup.record import Receipt
from hubbub.apps.setup.server_entry import VARIABLES, Server, recognise
from hubbub.hosts.table import HOSTS

Hooks = dict[str, list[dict[str, Any]]]
ALLOW: Path = ("permissions", "allow")


class HostSettings:
    """Reads the files when it is made, and edits only their `text`. Raises SETUP_FAILED."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.receipt = Receipt(place)
        self._server_path: Path = (place.servers_key, SERVER)
        self._is_ours = HOSTS[place.name].hooks().is_ours
        self.servers = ParsedFile(place.servers_file, self.receipt)
        is_shared = place.hooks_file == place.servers_file
        self.hooks = self.servers if is_shared else ParsedFile(place.hooks_file, self.receipt)
        self.files = [self.servers.file] if is_shared else [self.servers.file, self.hooks.file]
        # Shapes are checked before any edit, while places in the text are still those on disk.
        self.server_entry()
        self.our_hooks()
        self.has_rule()

    def server_entry(self) -> dict[str, Any] | None:
        """Return the entry with hubbub's name, whoever wrote it."""
        entry: dict[str, Any] | None = self.servers.get(self._server_path, dict)
        return entry

    def server(self) -> Server | None:
        entry = self.server_entry()
        return recognise(entry) if entry else None

    def our_hooks(self) -> Hooks:
        """Return the entries that hold hooks of ours, without the user's hooks in them."""
        found: Hooks = {}
        for event in self._events():
            for index, ours in self.our_indexes(event).items():
                entry = self.hooks.get(("hooks", event, index))
                hooks = [entry["hooks"][position] for position in ours]
                found.setdefault(event, []).append({**entry, "hooks": hooks})
        return found

    def wanted_hooks(self, server: Server) -> Hooks:
        """Return the entries that suit the installed version of the host."""
        host, version = HOSTS[self.place.name], versions.for_hooks(self.place)
        return host.hooks().installed_hooks(server.command, server.home, version=version)

    def has_rule(self) -> bool:
        rule = self.place.allow_rule
        return rule is not None and rule in (self.hooks.get(ALLOW, list) or [])

    def has_plugin(self) -> bool:
        """Whether hubbub's plugin is on, which brings a server and hooks of its own."""
        name = f"{SERVER}@{SERVER}"
        if self.place.name == "codex":
            return bool(self.servers.get(("plugins", name, "enabled")))
        return bool(self.hooks.get(("enabledPlugins", name)))

    def install(self, server: Server) -> None:
        was_installed = self.server() is not None or bool(self.our_hooks())
        self._put_server(server)
        self._put_hooks(self.wanted_hooks(server))
        if (rule := self.place.allow_rule) and not self.has_rule():
            self.hooks.append(ALLOW, rule)
        elif rule and not was_installed:
            self.receipt.note_found(self.hooks.file.path, (*ALLOW, rule), rule)

    def remove(self) -> None:
        rule = self.place.allow_rule
        # With no trace of set-up, the rule is one that the user wrote.
        was_installed = self.server() or self.our_hooks() or self.receipt.file.original
        is_users = self.receipt.found(self.hooks.file.path, (*ALLOW, rule))
        if self.has_rule() and was_installed and not is_users:
            self.hooks.remove((*ALLOW, self.hooks.get(ALLOW).index(rule)))
        self._put_hooks({})
        self.remove_server()

    def remove_server(self) -> None:
        if self.server():
            self.servers.remove(self._server_path)

    def _put_server(self, server: Server) -> None:
        wanted, present = server.entry(self.place), self.server_entry()
        path = self._server_path
        if present is None:
            self.servers.put(path, wanted | self.place.server_fields)
            return
        if self.server() is None:
            raise self.servers.file.refusal(
                f"it has a server named {SERVER} that `hubbub setup` did not write",
                "Rename or remove that server",
            )
        # Field by field, so that a time-out or a variable that the user added stays.
        for name in ("command", "args"):
            self.servers.put((*path, name), wanted[name])
        for name, value in self.place.server_fields.items():
            self.servers.put((*path, name), present.get(name, value))
        env = wanted.get("env", {})
        if env and "env" not in present:
            self.servers.put((*path, "env"), env)
        for name in sorted(VARIABLES, key=lambda name: name not in env):
            if name in env:
                self.servers.put((*path, "env", name), env[name])
            elif name in present.get("env", {}):
                self.servers.remove((*path, "env", name))

    def _put_hooks(self, wanted: Hooks) -> None:
        present = self.our_hooks()
        for event in {**wanted, **present}:
            entries = wanted.get(event, [])
            if entries == present.get(event):
                continue
            path = ("hooks", event)
            stale = self.our_indexes(event)
            for entry in entries:
                # In its old position, because Codex knows a trusted hook by that.
                index = next((i for i in stale if self._is_all_ours(event, i, stale[i])), None)
                if index is None:
                    self.hooks.append(path, entry)
                else:
                    self.hooks.put((*path, index), entry)
                    del stale[index]
            for index, ours in reversed(stale.items()):
                if self._is_all_ours(event, index, ours):
                    self.hooks.remove((*path, index))
                else:
                    for position in reversed(ours):
                        self.hooks.remove((*path, index, "hooks", position))

    def _events(self) -> list[str]:
        hooks = self.hooks.get(("hooks",), dict) or {}
        host = HOSTS[self.place.name]
        needed = {*host.hooks().turns, host.hooks().before_tool}
        # Gemini CLI once kept switches here, beside the events.
        return [event for event in hooks if event in needed or isinstance(hooks[event], list)]

    def our_indexes(self, event: str) -> dict[int, list[int]]:
        """Map the index of each entry that has hooks of ours to their positions in it."""
        found = {}
        for index, entry in enumerate(self.hooks.get(("hooks", event), list) or []):
            hooks = entry.get("hooks") if isinstance(entry, dict) else None
            numbered = enumerate(hooks if isinstance(hooks, list) else [])
            if ours := [
                n for n, hook in numbered if isinstance(hook, dict) and self._is_ours(hook)
            ]:
                found[index] = ours
        return found

    def _is_all_ours(self, event: str, index: int, ours: list[int]) -> bool:
        return len(ours) == len(self.hooks.get(("hooks", event, index, "hooks")))
