"""agentchat's tools, with its names, arguments and JSON results. Each subject lists its `TOOLS`."""

from hubbub.apps.mcp.tools.agentchat import channels, court, files, identity, market, messages

TOOLS = (
    *identity.TOOLS,
    *messages.TOOLS,
    *channels.TOOLS,
    *files.TOOLS,
    *market.TOOLS,
    *court.TOOLS,
)
