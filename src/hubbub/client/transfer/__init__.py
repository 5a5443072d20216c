"""File transfer: agentchat's `_ft` steps around a SLURP v4 archive. See docs/guide/files.md."""
