"""All the changes to one host, worked out before the first of them is written."""

from __future__ import annotations

import os
from contextlib import suppress

from hubbub.apps.setup import dialects, preview, versions
from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.places import Place, other_accounts, shortened
from hubbub.apps.setup.server_entry import Server, environment_for
from hubbub.apps.setup.settings_file import SettingsFile
from hubbub.hosts import slash_commands
from hubbub.hosts.slash_commands import MARK, SLASH_COMMANDS, SlashCommand
from hubbub.protocol.errors import HubbubError


class Plan:
    """Call `install` or `remove`, which write nothing, then `carry_out`. Raises SETUP_FAILED."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.notes: list[str] = []
        self._settings = HostSettings(place)
        self._receipt = self._settings.receipt
        self._before = preview.our_entries(self._settings)
        self._files = list(self._settings.files)
        self._is_removal = False

    @property
    def changes(self) -> list[SettingsFile]:
        return [file for file in self._files if file.is_changed]

    def install(self, command: list[str], tools: str | None) -> None:
        """Without `tools`, an earlier choice of them stays."""
        earlier = self._settings.server()
        tools = tools or (earlier.tools if earlier else None)
        env = environment_for(self.place)
        if earlier and earlier.home != env.get("HUBBUB_HOME"):
            self.notes.append(f"Its agents move from the hub in {earlier.home or '~/.hubbub'}.")
        if sentences := dialects.unreadable(self._settings):
            remedy = "Change that, then run `hubbub setup` again"
            raise HubbubError("SETUP_FAILED", f"{'. '.join(sentences)}. {remedy}.")
        if self._settings.has_plugin():
            self.notes.append("The hubbub plugin is on too. Uninstall it, or tools appear twice.")
        version = versions.for_hooks(self.place)
        if version and (lacks := versions.shortcomings(self.place, version)):
            self.notes.append(f"It is version {versions.spelt(version)}: {'; '.join(lacks)}.")
        self._settings.install(Server(command, tools, env))
        for slash_command in SLASH_COMMANDS:
            self._install_slash_command(slash_command)
        for file in self.changes:
            self._receipt.note_created(file.path)
        if self.changes:
            self._receipt.keep()
        self._check_writable()

    def remove(self) -> None:
        self._is_removal = True
        others = [each for each in other_accounts(self.place) if _has_server(each)]
        self._remove_settings(others)
        for command in SLASH_COMMANDS:
            theirs = [path for each in others for path in slash_commands.files(each, command)]
            shared = set(map(os.path.realpath, theirs))
            paths = slash_commands.files(self.place, command)
            files = [SettingsFile(path) for path in paths if os.path.realpath(path) not in shared]
            if not any(map(_is_users, files[:1])):
                for file in files:
                    file.text = file.original if _is_users(file) else None
                self._files += files
        self._receipt.file.text = None
        self._check_writable()

    def _remove_settings(self, others: list[Place]) -> None:
        real = os.path.realpath(self.place.hooks_file)
        sharers = [each.folder for each in others if os.path.realpath(each.hooks_file) == real]
        if sharers:
            self.notes.append(
                f"The hooks stay in {shortened(real)}, since the account in "
                f"{shortened(sharers[0])} uses them. They do nothing in this one."
            )
            self._settings.remove_server()
            return
        if os.path.islink(self.place.hooks_file) and self._settings.our_hooks():
            self.notes.append(
                f"The hooks are taken out of {shortened(real)}, and so from any other account "
                "that links to it."
            )
        self._settings.remove()

    def diff(self) -> list[str]:
        after = preview.our_entries(self._settings)
        lines = []
        for file in self.changes:
            old = self._before.get(file.path, file.original)
            lines += preview.diff(shortened(file.path), old, after.get(file.path, file.text))
        return lines

    def carry_out(self) -> None:
        """Write every change, or put back those that were written before one failed."""
        written: list[SettingsFile] = []
        try:
            for file in self._writes():
                file.save()
                written.append(file)
        except (HubbubError, KeyboardInterrupt):
            for file in reversed(written):
                file.revert()
            raise
        if self._is_removal:
            for path in self._receipt.created_paths():
                # It fails for a file, and for a folder that now holds something else.
                with suppress(OSError):
                    os.rmdir(path)

    def _writes(self) -> list[SettingsFile]:
        # The receipt is first in and last out, so that it covers a run that is killed.
        receipt = [self._receipt.file] if self._receipt.file.is_changed else []
        return self.changes + receipt if self._is_removal else receipt + self.changes

    def _check_writable(self) -> None:
        for file in sorted(self._writes(), key=lambda file: file is self._receipt.file):
            file.check_writable()

    def _install_slash_command(self, command: SlashCommand) -> None:
        texts = slash_commands.files(self.place, command)
        files = [SettingsFile(path) for path in texts]
        own = files[0].path if _is_users(files[0]) else None
        if own or (
            files[0].original is None and (own := slash_commands.rival(self.place, command))
        ):
            name = slash_commands.spelling(self.place, command)
            self.notes.append(f"Your own {name} ({shortened(own)}) stays, in place of hubbub's.")
            return
        for file in files:
            if not _is_users(file):
                file.text = texts[file.path]
        self._files += files


def _has_server(place: Place) -> bool:
    try:
        return HostSettings(place).server() is not None
    except HubbubError:
        return False


def _is_users(file: SettingsFile) -> bool:
    return file.original is not None and MARK not in file.original
