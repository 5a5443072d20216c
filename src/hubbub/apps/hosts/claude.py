"""Claude Code."""

from __future__ import annotations

from hubbub.apps.hosts.adapter import HOST_LIMIT_SECONDS, HookEvent, Host, server_hook, shell_line
from hubbub.local.host_signs import SIGNS, named_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.apps.hosts.adapter import Json
    from hubbub.local.platform.processes import Process

TURNS = {
    "SessionStart": "idle",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolBatch": "tool",
    "Stop": "stop",
    # A turn that fails or is interrupted has no Stop.
    "StopFailure": "idle",
    "PostToolUseFailure": "idle",
    "Notification": "idle",
    "SessionEnd": "end",
}


class Claude(Host):
    name = "claude"
    client_name = "claude-code"
    turns = TURNS
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")

    def installed_hooks(
        self, command: list[str], home: str | None, server: str = "hubbub"
    ) -> dict[str, list[Json]]:
        import re

        our_tools = f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__.*"
        # For each event: when it applies, and the fields that the server needs.
        hooks: dict[str, tuple[str | None, list[str]]] = {
            "UserPromptSubmit": (None, ["agent_id"]),
            "PreToolUse": (our_tools, ["agent_id", "tool_use_id"]),
            "PostToolBatch": (None, ["agent_id"]),
            "PostToolUseFailure": (None, ["agent_id", "is_interrupt"]),
            "Stop": (None, ["agent_id"]),
            "StopFailure": (None, ["agent_id"]),
            "Notification": ("idle_prompt", ["notification_type"]),
        }
        entries = {
            event: server_hook(server, event, *fields, matcher=matcher)
            for event, (matcher, fields) in hooks.items()
        }
        edit = ["agent_id", "tool_name", "tool_input.file_path", "tool_input.notebook_path"]
        entries["PreToolUse"] += server_hook(
            server, "PreToolUse", *edit, matcher="|".join(self.edit_tools)
        )
        # At start-up this event comes before the server, and a call to it would show as a failure.
        line = shell_line([*command, "hook", self.name], home)
        resumed = {"type": "command", "command": line, "timeout": HOST_LIMIT_SECONDS}
        return {"SessionStart": [{"matcher": "resume", "hooks": [resumed]}], **entries}

    def turn(self, event: HookEvent) -> str | None:
        if event.name == "PostToolUseFailure" and event.text("is_interrupt") != "true":
            return None
        if event.name == "Notification" and event.text("notification_type") != "idle_prompt":
            return None
        return super().turn(event)

    def process(self) -> Process | None:
        return named_process(SIGNS[self.name]) or super().process()
