"""Commands that explain hubbub itself."""
