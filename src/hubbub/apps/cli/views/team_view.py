"""How claims and lengths of time look without `--json`."""

from __future__ import annotations

from datetime import datetime, timezone

from hubbub.apps import text
from hubbub.apps.cli.layout import Line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.results import Claim

UNITS = (("d", 86_400), ("h", 3_600), ("m", 60))


def duration(seconds: float) -> str:
    """Return `seconds` in one unit, such as 45s, 90m or 3h."""
    for unit, length in UNITS:
        # From two of a unit on, so that rounding never hides much.
        if seconds >= 2 * length or round(seconds / length, 2) == 1:
            return f"{round(seconds / length)}{unit}"
    return f"{max(0, round(seconds))}s"


def claim_lines(claims: list[Claim]) -> list[Line]:
    """List the paths under each holder and expiry. No table, since a path must not be cut."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for claim in claims:
        key = (claim.holder, until(claim.expires_at), claim.reason or "")
        groups.setdefault(key, []).append(claim.path)
    lines = []
    for (holder, expiry, reason), paths in groups.items():
        lines.append(Line((text.harmless(holder), "bold cyan"), f" holds {expiry}:"))
        lines += [Line(text.harmless(path), margin="    ") for path in paths]
        if reason:
            lines.append(Line(text.harmless(reason), margin=text.BODY_PREFIX))
    return lines


def until(moment: datetime) -> str:
    now, local = datetime.now(timezone.utc).astimezone(), moment.astimezone()
    clock = f"{local:%H:%M}" if local.date() == now.date() else f"{local:%Y-%m-%d %H:%M}"
    return f"until {clock} ({duration((local - now).total_seconds())} left)"
