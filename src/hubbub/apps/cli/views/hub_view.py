"""What an operator is told of a shared hub, and of a cluster."""

from typing import Any
from urllib.parse import urlsplit

_ADMITTED = {
    "strict": "invited and approved keys only",
    "open": "invited and approved keys, and guests with no key",
    "off": "anyone who can reach it",
}


def admitted(mode: str) -> str:
    return f"{_ADMITTED[mode]} (allowlist.mode is {mode})"


def changes(hub: dict[str, Any]) -> list[str]:
    door = urlsplit(hub["url"])
    place = "every interface" if door.hostname in ("0.0.0.0", "::") else door.hostname
    if hub["settings"]["proxy.trusted"]:
        tls = f"by the proxy at {hub['settings']['proxy.trusted']}"
    else:
        tls = "a generated certificate, which links pin" if hub["pin"] else "your certificate"
    is_local = urlsplit(hub["address"].split(",")[0]).hostname in ("127.0.0.1", "::1", "localhost")
    reach = "this machine only" if is_local else "if teammates cannot reach that, give --url"
    return [
        "The hub is now open to your team.",
        f"  Listening  on {place}, port {door.port}",
        f"  Address    {hub['address']} ({reach})",
        f"  TLS        {tls}",
        f"  Admits     {admitted(hub['settings']['allowlist.mode'])}",
        "It stays open, also after a crash, until `hubbub hub stop`.",
    ]


def problems(hub: dict[str, Any]) -> list[str]:
    found, was = [], hub["was"]
    if was["url"] and urlsplit(was["url"]).port != urlsplit(hub["url"]).port:
        found.append(f"The hub no longer listens at {was['url']}. Tell whoever uses that address.")
    if was["url"] and not was["shared"] and was["mode"] != "strict":
        found.append(
            f"Guests and unlisted keys that used {was['url']} are now disconnected and refused. "
            "Let a key in with `hubbub admin approve`, or all guests, from the network too, with "
            "`hubbub admin mode open`."
        )
    elif hub["settings"]["allowlist.mode"] == "off":
        found.append("Anyone can join without a link. Run `hubbub admin mode strict` to stop that.")
    if hub["pin"] and "," in hub["address"]:
        found.append(
            "The link pins this hub's generated certificate, so a hub that shows another is "
            f"refused. Copy tls.pem from {hub['home']} to each other hub and set tls.cert to it "
            "there, or give every hub a certificate from an authority."
        )
    return found


def cluster_lines(cluster: dict[str, Any], name: str) -> list[str]:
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
    ]
    if member["leader"]:
        facts.append("leads")
    if member["this"]:
        facts.append("this hub")
    return ", ".join(facts)
