"""Life inside a coding agent's host. The hub decides names, notices and wakes; this translates.

table, adapter          the hosts that hubbub knows, and what they have in common
claude, codex, gemini   one host's events, answers and hook settings
outage                  hooks while a shared hub does not answer
hub_state               whether there is a hub to ask
wording                 what a model or its user is told about mail
edits                   the files that an edit touches, and the warning if they are claimed
warned                  the claims that a conversation has been warned of
hook_process            a hook that runs as a process of its own
resident                what tool calls and hooks mean for the agent, inside the MCP server
attendance              keeps that server logged in as the agent
calls                   the tool calls that are under way in that server
side_pipe               how a hook process, or a line of shell, reaches that server
door_listener             that server's end of the hook pipe
quiet                   keeps the flag true that lets that shell skip the hub
waking                  rouses an idle host

A hook process runs at every step of an agent, so what it imports must be light.
"""
