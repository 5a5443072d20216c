"""How fast one connection on a network door may send."""

from collections import deque

from hubbub.protocol.errors import HubbubError

BURST_SECONDS = 5
LOGIN_FRAMES, LOGIN_WINDOW = 10, 10.0
NICK_INTERVAL = 30.0


class Rates:
    """Each method counts one frame. Times are seconds on a clock that only moves forward."""

    def __init__(self) -> None:
        self._before_login: deque[float] | None = None
        self._spent = 0.0
        self._spent_at = 0.0
        self._nick_at = -NICK_INTERVAL
        self._next_message_at = 0.0

    def allows_before_login(self, now: float) -> bool:
        times = self._before_login = self._before_login or deque(maxlen=LOGIN_FRAMES)
        allowed = len(times) < LOGIN_FRAMES or now - times[0] >= LOGIN_WINDOW
        times.append(now)
        return allowed

    def logged_in(self) -> None:
        self._before_login = None

    def count_frame(self, rate: float, now: float) -> None:
        self._spent = max(0.0, self._spent - (now - self._spent_at) * rate)
        self._spent_at = now
        excess = self._spent + 1 - max(1.0, rate * BURST_SECONDS)
        if excess > 0:
            raise too_fast(f"`limits.rate` is {rate:g} frames a second", excess / rate)
        self._spent += 1

    def count_nick(self, now: float) -> None:
        if (wait := self._nick_at + NICK_INTERVAL - now) > 0:
            raise too_fast(f"a nick can change once in {NICK_INTERVAL:g} s", wait)
        self._nick_at = now

    def count_message(self, gap: float, now: float) -> None:
        if (wait := self._next_message_at - now) > 0:
            raise too_fast(f"`limits.message_gap_ms` is {gap * 1000:.0f}", wait)
        self._next_message_at = now + gap


def too_fast(rule: str, wait: float) -> HubbubError:
    return HubbubError(
        "RATE_LIMITED",
        f"Too fast: {rule}. Nothing was done. Try again in {wait:.2f} s.",
        {"retry_after": wait},
    )
