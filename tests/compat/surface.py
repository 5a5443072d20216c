"""The public surface, as lines. `surface.txt` holds those that have been promised."""

from pathlib import Path

from tests.compat import declared, shapes

PROMISED = Path(__file__).with_name("surface.txt")


def promised():
    return set(PROMISED.read_text("utf-8").splitlines())


def present(seen):
    """Return the surface, given what was seen on the tour."""
    return shapes.holding(seen) | {line for part in declared.PARTS for line in part()}


def broken(promises, lines):
    return sorted(promises - lines)


def write(lines):
    implied = {line.partition(": ")[0] for line in lines if ": " in line}
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(lines - implied)), "utf-8")
