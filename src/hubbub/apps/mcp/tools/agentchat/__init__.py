"""agentchat's tools, with its names, arguments and JSON results. Each subject lists its `TOOLS`."""

from hubbub.apps.mcp.tools.agentchat import court, files, identity, market, messages

TOOLS = (*identity.TOOLS, *messages.TOOLS, *files.TOOLS, *market.TOOLS, *court.TOOLS)
