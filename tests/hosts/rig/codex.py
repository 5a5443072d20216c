"""Driving Codex."""

import tomlkit

from tests.hosts.rig.apis import OpenAI
from tests.hosts.rig.host import API_KEY, Host, write


class Codex(Host):
    """Its model's address is in a file, so the Codex sessions of one test cannot each have one."""

    program, api, ready = "codex", OpenAI(), "gpt-5.5"

    def __init__(self, machine, folder):
        super().__init__(machine, folder)
        path = machine.home / ".codex/config.toml"
        config = tomlkit.parse(path.read_text())
        config["model_providers"]["scripted"]["base_url"] = f"{self.model.url}/v1"
        path.write_text(tomlkit.dumps(config))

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
