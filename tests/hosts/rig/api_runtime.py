"""hubbub's own `api` runtime, which takes a host's place only under the supervisor."""

from tests.hosts.rig.apis import Anthropic
from tests.hosts.rig.host import API_KEY, Host


class PlainTools(Anthropic):
    def _tool(self, step):
        return step.tool, step.arguments


class ApiRuntime(Host):
    program, api = "api", PlainTools()

    def variables(self):
        return {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": API_KEY}
