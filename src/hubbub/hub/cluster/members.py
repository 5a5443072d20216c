"""The hubs of a cluster and their leases. It changes only by the log, so all of them agree."""

from collections import Counter

from msgspec import Struct

HEARTBEAT_SECONDS = 1.0
# A lease is this much longer than its hub waits for the log, so the hub gives up before it ends.
LEASE_MARGIN_SECONDS = 2
# A session's number is its hub's term, then this many bits of a count.
TERM_SHIFT = 32
_STRICTNESS = ("off", "open", "strict")


class Member(Struct):
    label: str
    token: str
    term: int
    lease: int
    serial: int = -1
    seen_at: int = 0
    # The position of its newest entry. It writes only when it has applied the one before.
    wrote: int = 0
    allowlist: str = "off"
    digest: str = ""


class Membership(Struct):
    cluster: str = ""
    # The subject of the log that it was founded on.
    log: str = ""
    applied: int = 0
    # The mark of the entry at that position.
    newest: str = ""
    now: int = 0
    hubs: dict[str, Member] = {}
    # The position of the check that is under way or was last made.
    checked: int = 0
    # The version of the rules that made this store. Release 0.1.0 had these, and did not store it.
    rules: int = 20_900

    def advance(self, now: int) -> list[Member]:
        """Move the clock on, and remove and return the hubs whose leases have run out."""
        # A long gap in the log counts against no lease, because no hub could renew during it.
        pause = now - self.now if now - self.now > 2000 * HEARTBEAT_SECONDS else 0
        self.now = max(self.now, now)
        for member in self.hubs.values():
            member.seen_at += pause
        lapsed = [name for name, each in self.hubs.items() if each.seen_at + each.lease < self.now]
        return [self.hubs.pop(name) for name in lapsed]

    def leader(self) -> str | None:
        """Return the hub that does what only one may: the one that has been here longest."""
        return min(self.hubs, key=lambda name: self.hubs[name].term, default=None)

    def allowlist(self) -> str:
        """Return the strictest that any hub wants, so that no hub can open another's door."""
        return max((each.allowlist for each in self.hubs.values()), key=_STRICTNESS.index)

    def agreed_digest(self) -> str | None:
        """Return what most hubs found at the last check, once all that saw it have said."""
        asked = sorted(self.hubs.values(), key=lambda each: each.term)
        found = [each.digest for each in asked if each.term <= self.checked]
        # When two digests are equally common, that of the older hub wins.
        return Counter(found).most_common(1)[0][0] if found and all(found) else None

    def report(self, here: str) -> dict[str, object]:
        hubs = [
            {
                "name": each.label,
                "this": name == here,
                "leader": name == self.leader(),
                "lag": self.applied - each.wrote,
                "silent_ms": self.now - each.seen_at,
                "digest": each.digest or None,
            }
            for name, each in self.hubs.items()
        ]
        return {"applied": self.applied, "checked": self.checked, "members": hubs}
