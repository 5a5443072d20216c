"""Disputes that a panel decides."""
