"""The lines about a cluster in `hubbub hub status`."""

from __future__ import annotations

from typing import Any


def lines(cluster: dict[str, Any], name: str) -> list[str]:
    members = cluster["members"]
    behind = f", {cluster['lag']:,} behind" if cluster["lag"] else ""
    width = max((len(each["name"]) for each in members), default=0)
    shown = [f"  Cluster    {name}, at entry {cluster['applied']:,}{behind}"]
    shown += [f"    {each['name']:<{width}}  {_about(each)}" for each in members]
    if not cluster["serving"]:
        cause = f" ({cluster['trouble']})" if cluster["trouble"] else ""
        shown.append(
            f"It cannot reach a majority{cause}, so it serves nobody and this list may be old. "
            "Check the NATS servers."
        )
    return shown


def _about(member: dict[str, Any]) -> str:
    facts = [
        f"lag {member['lag']:,}",
        f"heard {member['silent_ms'] / 1000:.1f} s ago",
        f"digest {member['digest'][:8]}" if member["digest"] else "no digest yet",
        *["leads"] * member["leader"],
        *["this hub"] * member["this"],
    ]
    return ", ".join(facts)
