"""Driving Codex."""

import contextlib

import tomlkit

from tests.hosts.rig.apis import OpenAI
from tests.hosts.rig.host import API_KEY, Host, write


class Codex(Host):
    """Its model's address is in a file, so a test can have only one of these."""

    program, api, ready = "codex", OpenAI(), "Hooks need review"

    def __init__(self, machine, folder):
        super().__init__(machine, folder)
        with self._config() as config:
            config["model_providers"]["scripted"]["base_url"] = f"{self.model.url}/v1"

    def open(self):
        """Also take the one step that `hubbub setup` leaves to the user."""
        super().open()
        terminal, choice = self.terminal, "› 2. Trust all and continue"
        terminal.press_until("2", lambda: choice in terminal.screen, "trust to be chosen")
        terminal.press_until("Enter", lambda: choice not in terminal.screen, "the review to end")
        self.terminal.wait_for("GPT-5.5")
        return self

    def let_shell_use_sockets(self):
        with self._config() as config:
            config["sandbox_workspace_write"] = {"network_access": True}

    @staticmethod
    def configure(home, folders):
        provider = {"name": "scripted", "env_key": "SCRIPTED_KEY", "wire_api": "responses"}
        config = {
            "model": "gpt-5.5",
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},
            "model_providers": {"scripted": provider},
            "projects": {str(folder): {"trust_level": "trusted"} for folder in folders},
        }
        write(home / ".codex/config.toml", tomlkit.dumps(config))

    def variables(self):
        return {"SCRIPTED_KEY": API_KEY}

    def options(self):
        return []

    def headless(self, prompt, resume):
        again = ["resume", "--last"] if resume else []
        return ["exec", "--dangerously-bypass-hook-trust", *again, prompt]

    @contextlib.contextmanager
    def _config(self):
        path = self.machine.home / ".codex/config.toml"
        config = tomlkit.parse(path.read_text())
        yield config
        path.write_text(tomlkit.dumps(config))
