"""What the hub counts as it runs, for `/metrics`. It counts batches, never single messages."""

from bisect import bisect_left
from collections import Counter

COMMIT_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, float("inf"))


class Meter:
    def __init__(self) -> None:
        self.commands = 0
        self.commits = [0] * len(COMMIT_BUCKETS)
        self.commit_seconds = 0.0
        self.refusals: Counter[str] = Counter()
        self.slow_readers = 0

    def count_batch(self, commands: int, seconds: float) -> None:
        self.commands += commands
        self.commits[bisect_left(COMMIT_BUCKETS, seconds)] += 1
        self.commit_seconds += seconds
