"""A background process that keeps one agent's mail in files, for ai-talk and agentchat."""
