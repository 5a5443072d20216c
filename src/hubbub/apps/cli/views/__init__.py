"""How results look without `--json`, one module a subject."""
