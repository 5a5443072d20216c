"""All that hubbub knows of each coding agent's program, and the one table of them."""
