"""Where hubbub goes in Claude Code's settings, and what there can turn it off."""

from __future__ import annotations

import copy
import glob
import os
from fnmatch import fnmatchcase

from hubbub.hosts.claude import waking
from hubbub.hosts.installing import (
    BYTE_ORDER_MARK,
    FOLDER,
    MARK,
    READING_TOOL,
    REPEATED_NAME,
    SERVER,
    STRAY_BYTE,
    UTF16_LE,
    Dialect,
    Installation,
    Switch,
    Test,
    folder_in,
    in_home,
    is_one_of,
    is_set,
    lists,
    omits,
)
from hubbub.hosts.slash_commands import SlashCommand

FORMS = {BYTE_ORDER_MARK, STRAY_BYTE, REPEATED_NAME}
DIALECTS = {
    "settings.json": Dialect({*FORMS, UTF16_LE}, ("", "env", "permissions", "permissions.allow")),
    ".claude.json": Dialect(FORMS),
}


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _locks(feature: str) -> Test:
    return lambda value: value is True or lists(feature)(value)


def _has_rule_for_mail(rules: object) -> bool:
    names = (f"mcp__{SERVER}", f"mcp__{SERVER}__{READING_TOOL}", f"mcp__{SERVER}__send_message")
    return isinstance(rules, list) and any(
        fnmatchcase(name, str(rule)) for rule in rules for name in names
    )


class ClaudeInstallation(Installation):
    hooks_file: str
    servers_file: str
    expands_variables = True
    allow_rule = f"mcp__{SERVER}"
    dialects = DIALECTS
    built_in_commands = ("plan",)
    optional_step = "Optional: use `hubbub statusline` as Claude Code's status line."
    way_in = "through its inbox socket"
    switches = (
        Switch("tools", "permissions.deny", _has_rule_for_mail),
        Switch("tools", "deniedMcpServers", lists({"serverName": SERVER})),
        Switch("tools", "allowedMcpServers", omits({"serverName": SERVER})),
        Switch("tools", "strictPluginOnlyCustomization", _locks("mcp")),
        Switch("tools", f"projects.{FOLDER}.disabledMcpServers", lists(SERVER)),
        Switch("tools", "env.CLAUDE_CODE_SIMPLE", _is_on),
        Switch("tools", "env.CLAUDE_CODE_SAFE_MODE", _is_on),
        Switch("entry", f"projects.{FOLDER}.mcpServers.{SERVER}", is_set),
        Switch("entry", f"mcpServers.{SERVER}", is_set),
        Switch("notices", "disableAllHooks", is_one_of(True)),
        Switch("notices", "allowManagedHooksOnly", is_one_of(True)),
        Switch("notices", "strictPluginOnlyCustomization", _locks("hooks")),
        Switch("waking", waking.INBOUND, is_one_of(*waking.TURNED_AWAY)),
        Switch("waking", "env.CLAUDE_CODE_MCP_ALLOWLIST_ENV", _is_on),
        Switch("permission", "permissions.ask", _has_rule_for_mail),
        Switch("permission", "allowManagedPermissionRulesOnly", is_one_of(True)),
    )

    def locate(self) -> None:
        self._use_account(folder_in("CLAUDE_CONFIG_DIR"))

    def _use_account(self, moved: str | None) -> ClaudeInstallation:
        self.folder = moved or in_home(".claude")
        self.servers_file = os.path.join(moved or in_home(), ".claude.json")
        self.hooks_file = os.path.join(self.folder, "settings.json")
        self.skills_folder = os.path.join(self.folder, "skills")
        self.marketplace_switch = self.hooks_file, ("enabledPlugins", f"{SERVER}@{SERVER}")
        return self

    def other_accounts(self) -> list[ClaudeInstallation]:
        linked = os.path.dirname(os.path.realpath(self.hooks_file))
        beside = filter(os.path.isdir, glob.glob(os.path.join(glob.escape(in_home()), ".claude*")))
        accounts = [copy.copy(self)._use_account(each) for each in (None, linked, *beside)]
        own = os.path.realpath(self.servers_file)
        return [each for each in accounts if os.path.realpath(each.servers_file) != own]

    def command_files(self, command: SlashCommand) -> dict[str, str]:
        path = os.path.join(self.folder, "skills", command.name, "SKILL.md")
        return {path: command.skill("$ARGUMENTS", [f"# {MARK}"], skill_fields(command))}

    def rival_commands(self, name: str) -> list[str]:
        return [os.path.join(self.folder, "commands", f"{name}.md")]

    def scopes(self, folder: str) -> list[str]:
        return [*waking.settings_files(folder), os.path.join(folder, ".mcp.json")]

    def trial_variables(self, conversation: str, host_pid: str) -> dict[str, str]:
        return {"CLAUDE_PID": host_pid}


def skill_fields(command: SlashCommand) -> list[str]:
    """Only a person can invoke the skill, so that the model is not told about it."""
    hint = [f'argument-hint: "{command.hint}"'] if command.hint else []
    return [*hint, "disable-model-invocation: true"]
