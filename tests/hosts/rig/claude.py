"""Driving Claude Code."""

from tests.hosts.rig.apis import Anthropic
from tests.hosts.rig.host import API_KEY, Host, write_json

SWITCHES = [
    "DISABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
]


class Claude(Host):
    program, api, ready = "claude", Anthropic(), "manual mode"
    more_options = ()

    @staticmethod
    def configure(home, folders):
        (home / ".claude").mkdir()
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [API_KEY[-20:]]},
            "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in folders},
        }
        write_json(home / ".claude.json", state)

    def variables(self):
        model = {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": API_KEY}
        return model | dict.fromkeys(SWITCHES, "1")

    def options(self):
        # Only built-in tools are allowed here: allowing hubbub's is the job of `hubbub setup`.
        mode = "default" if self.machine.is_old else "manual"
        return ["--permission-mode", mode, "--allowedTools=Bash,Write", *self.more_options]

    def headless(self, prompt, resume):
        return [*self.options(), *(["--continue"] if resume else []), "-p", prompt]
