"""Keeps one agent running: restarts it after a crash, and wakes it for mail."""
