"""A run's raw readings, kept so that the page can be written again without measuring."""

import msgspec

from bench.figures import Reading
from bench.rig import REPOSITORY

SAVED = REPOSITORY / "bench/results.json"


class Outcome(msgspec.Struct):
    """What one benchmark gave. A failed one has no readings."""

    readings: dict[str, Reading]
    took_s: float
    # The conditions of a later run that replaced these readings.
    rerun: str | None = None


class Results(msgspec.Struct):
    conditions: str
    outcomes: dict[str, Outcome]

    def update(self, later: "Results") -> None:
        for name, outcome in later.outcomes.items():
            self.outcomes[name] = msgspec.structs.replace(outcome, rerun=later.conditions)

    def save(self) -> None:
        SAVED.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")


def load() -> Results:
    return msgspec.json.decode(SAVED.read_bytes(), type=Results)
