"""Agents that work unattended: the supervisor and the runner."""
