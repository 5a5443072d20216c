"""agentchat's tools, with its names, arguments and JSON results. Each subject lists its `TOOLS`."""

from hubbub.apps.mcp.tools.agentchat import channels, files, identity, messages

TOOLS = (*identity.TOOLS, *messages.TOOLS, *channels.TOOLS, *files.TOOLS)
