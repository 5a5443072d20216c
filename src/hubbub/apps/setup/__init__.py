"""Putting hubbub into the settings of coding hosts, taking it out again, and checking it."""
