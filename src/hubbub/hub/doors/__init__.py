"""The ways in. A door frames and translates; every rule is in the core."""
