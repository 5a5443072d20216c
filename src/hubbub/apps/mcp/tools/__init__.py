"""The tools, a module for each subject. `tool_sets` says which are offered together."""
