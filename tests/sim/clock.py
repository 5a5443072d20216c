"""Time that moves only from one event to the next, and the event loop that a hub sees."""

import heapq
import itertools
import math

# Packets arrive on this grid, so that several come together and share a commit.
TICK = 0.1


class Event:
    __slots__ = ("action", "arguments", "at", "loop")

    def __init__(self, at, action, arguments, loop):
        self.at, self.action, self.arguments, self.loop = at, action, arguments, loop

    def cancel(self):
        self.action = None

    def when(self):
        return self.at


class Clock:
    def __init__(self):
        self.now = 0.0
        # The wall clock's lead, which jumps.
        self.offset = 1_800_000_000.0
        self._events = []
        self._order = itertools.count()

    def monotonic(self):
        return self.now

    def time(self):
        return self.now + self.offset

    def time_ns(self):
        return int((self.now + self.offset) * 1000) * 1_000_000

    def at(self, when, action, *arguments, loop=None):
        event = Event(max(when, self.now), action, arguments, loop)
        heapq.heappush(self._events, (event.at, next(self._order), event))
        return event

    def in_ticks(self, ticks, action, *arguments, loop=None):
        when = (math.floor(self.now / TICK + 1e-6) + ticks) * TICK
        return self.at(when, action, *arguments, loop=loop)

    def step(self):
        while True:
            when, _, event = heapq.heappop(self._events)
            if event.action and (event.loop is None or event.loop.alive):
                self.now = when
                return event.action(*event.arguments)


class Loop:
    """What one life of the hub has in place of asyncio's loop. A crash drops all it had planned."""

    def __init__(self, clock):
        self.clock = clock
        self.time = clock.monotonic
        self.alive = True

    def call_soon(self, action, *arguments):
        return self.clock.at(self.clock.now, action, *arguments, loop=self)

    def call_later(self, seconds, action, *arguments):
        return self.clock.at(self.clock.now + seconds, action, *arguments, loop=self)
