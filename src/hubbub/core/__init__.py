"""The rules. Deterministic: time and randomness come with each command, and effects go out."""
