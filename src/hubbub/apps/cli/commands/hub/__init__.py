"""Commands that run, copy, share and join a hub."""
