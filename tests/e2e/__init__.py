"""The hub as a process: killed, starved of disk, handed a bad store, left idle."""
