"""Agents that live in a host such as Claude Code: their names, notices, wake-ups and brakes."""
