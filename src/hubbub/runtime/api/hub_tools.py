"""The hub's tools, from a `hubbub mcp` child, in the shapes that Anthropic's API uses."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from anthropic.types import ToolParam, ToolResultBlockParam, ToolUseBlock
from mcp import Client, MCPError, StdioServerParameters
from mcp_types import CONNECTION_CLOSED, Implementation, TextContent

from hubbub.local.python import python_module
from hubbub.protocol.version import VERSION
from hubbub.runtime.api import RunError, say

# As a host names them, so that one mission or personality suits both runtimes.
PREFIX = "mcp__hubbub__"


class HubTools:
    def __init__(self, server: Client, offered: list[ToolParam]) -> None:
        self._server = server
        self.offered = offered
        self.instructions = server.instructions or ""

    async def use(self, call: ToolUseBlock) -> ToolResultBlockParam:
        """Run a tool. Its failure is the model's to deal with, unless the server has gone."""
        name = call.name.removeprefix(PREFIX)
        say(f"{name} {json.dumps(call.input, ensure_ascii=False)}", "[tool] ")
        if any(tool["name"] == PREFIX + name for tool in self.offered):
            text, failed = await self._call(name, call.input)
        else:
            # The server also answers to a tool that is for hooks alone.
            text, failed = f"There is no tool {call.name!r:.80}. Use one that you were given.", True
        say(text, "[tool error] " if failed else "[result] ")
        return {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}

    async def _call(self, name: str, arguments: dict[str, object]) -> tuple[str, bool]:
        try:
            result = await self._server.call_tool(name, arguments)
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                raise RunError("`hubbub mcp` has ended, and the hub's tools with it.") from error
            return str(error), True
        texts = [part.text for part in result.content if isinstance(part, TextContent)]
        return "\n".join(texts), result.is_error


@asynccontextmanager
async def hub_tools() -> AsyncIterator[HubTools]:
    program, *arguments = python_module("hubbub", isolated=True)
    variables = {name: value for name, value in os.environ.items() if "ANTHROPIC_" not in name}
    child = StdioServerParameters(command=program, args=[*arguments, "mcp"], env=variables)
    stack = AsyncExitStack()
    try:
        try:
            me = Implementation(name="api", version=VERSION)
            server = await stack.enter_async_context(Client(child, client_info=me))
            listed = (await server.list_tools()).tools
        except Exception as error:
            raise RunError("`hubbub mcp` did not start. Run `hubbub doctor`.") from error
        offered: list[ToolParam] = [
            {
                "name": PREFIX + tool.name,
                "description": tool.description or "",
                "input_schema": tool.input_schema,
            }
            for tool in listed
        ]
        yield HubTools(server, offered)
    finally:
        # Not `async with`: the SDK's task groups would wrap a RunError in a group.
        await stack.aclose()
