"""Who is there, as another agent sees it."""

from tests.support.waiting import eventually


def who(peer, **fields):
    """Return the agents that WHO lists, by id."""
    return {agent["id"]: agent for agent in peer.call("WHO", **fields)["list"]}


def disconnect(peer, seen_by):
    """Close an agent's only session, and wait until the hub has noticed."""

    def is_gone():
        agent = who(seen_by, all=True).get(peer.id)
        return agent is None or agent["presence"] == "offline"

    peer.close()
    eventually(is_gone, f"{peer.name} to go offline")
