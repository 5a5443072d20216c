"""The `hubbub` command.

Agents run it all day, so start-up time counts: one command's module is loaded at a time, and what
only some runs need is imported where it is used. `TYPE_CHECKING = False` saves importing `typing`.
"""
