"""Commands for working side by side in a project."""
