"""Where connections come from, how fast one may send, and what one address may do over all."""

from __future__ import annotations

import ipaddress
from collections import Counter, OrderedDict, deque
from typing import TYPE_CHECKING

from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.hub.commit_loop import CommitLoop

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

WRONG_ADMIN_KEYS = 10
REMEMBERED_ADDRESSES = 20_000
MINUTE = 60.0
BURST_SECONDS = 5
LOGIN_FRAMES, LOGIN_WINDOW = 10, 10.0
NICK_INTERVAL = 30.0


class Allowance:
    """So many a minute for each address. It forgets the address that has been quiet longest."""

    def __init__(self) -> None:
        self._repaid_at: OrderedDict[bytes, float] = OrderedDict()

    def wait(self, who: bytes, most: int, now: float) -> float:
        """Return the seconds until `who` may have one more, or 0."""
        return max(0.0, self._repaid_at.get(who, now) - now - (MINUTE - MINUTE / most))

    def spend(self, who: bytes, most: int, now: float) -> None:
        self._repaid_at[who] = max(now, self._repaid_at.pop(who, now)) + MINUTE / most
        if len(self._repaid_at) > REMEMBERED_ADDRESSES:
            self._repaid_at.popitem(last=False)


class Visitors:
    def __init__(self, hub: CommitLoop) -> None:
        self.hub = hub
        self.connections: Counter[bytes] = Counter()
        self.handshakes, self.logins, self.guesses = Allowance(), Allowance(), Allowance()

    def at(self, address: str) -> Visitor:
        """Raises ValueError unless `address` is an IP address."""
        parsed = ipaddress.ip_address(address)
        return Visitor(self, getattr(parsed, "ipv4_mapped", None) or parsed)


class Visitor:
    """The address behind one connection."""

    __slots__ = ("_all", "_counted", "_who", "is_loopback", "is_proxy")

    def __init__(self, visitors: Visitors, address: Address) -> None:
        self._all = visitors
        # One IPv6 subscriber has a whole /64.
        self._who = address.packed[:8]
        self._counted = False
        self.is_loopback = address.is_loopback
        self.is_proxy = any(address in network for network in visitors.hub.settings.proxies)

    def behind(self, forwarded: list[str]) -> Visitor:
        """Return this proxy's client. Each proxy appends its peer; what is before may be forged."""
        visitor, hops = self, ",".join(forwarded).split(",")
        while visitor.is_proxy and hops:
            hop = hops.pop().strip()
            # Some proxies add the port.
            if hop.startswith("[") or hop.count(":") == 1:
                hop = hop[1:].partition("]")[0] if hop[0] == "[" else hop.partition(":")[0]
            try:
                visitor = self._all.at(hop)
            except ValueError:
                break
        return visitor

    def arrive(self) -> str:
        """Count the connection, or return why it is turned away."""
        most = self._limit("limits.address_connections")
        if most and self._all.connections[self._who] >= most:
            return f"one address may have {most} connections (limits.address_connections)"
        self._all.connections[self._who] += 1
        self._counted = True
        return ""

    def leave(self) -> None:
        if self._counted:
            self._counted = False
            self._all.connections[self._who] -= 1
            if not self._all.connections[self._who]:
                del self._all.connections[self._who]

    def allows_handshake(self) -> bool:
        return self.is_proxy or not self._take(self._all.handshakes)

    def count_login(self) -> None:
        if wait := self._take(self._all.logins):
            most = self._limit("limits.address_logins")
            raise too_fast(f"`limits.address_logins` is {most} a minute", wait)

    def check_guesses(self) -> None:
        if wait := self._all.guesses.wait(self._who, WRONG_ADMIN_KEYS, self._all.hub.loop.time()):
            raise too_fast(f"an address may try {WRONG_ADMIN_KEYS} wrong admin keys a minute", wait)

    def count_wrong_guess(self) -> None:
        self._all.guesses.spend(self._who, WRONG_ADMIN_KEYS, self._all.hub.loop.time())

    def _take(self, allowance: Allowance) -> float:
        if not (most := self._limit("limits.address_logins")):
            return 0
        now = self._all.hub.loop.time()
        if not (wait := allowance.wait(self._who, most, now)):
            allowance.spend(self._who, most, now)
        return wait

    def _limit(self, key: str) -> int:
        """Return 0 for no limit. Everything on this machine shares one address, and no default."""
        settings = self._all.hub.settings
        if not settings.rate or (self.is_loopback and key not in settings.given):
            return 0
        return int(settings.values[key])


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
