"""The record of finished work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hubbub.client.manage import receipts as records
from hubbub.client.operations.common import address_of

if TYPE_CHECKING:
    from hubbub.client.link.request import Steps
    from hubbub.client.link.session import Session
    from hubbub.client.results import Agent


def receipts(self: Session, *, timeout: float | None = None) -> Steps[list[dict[str, Any]]]:
    """Return your receipts and your agents', oldest first. `outside` marks those imported."""
    return (yield from records.fetch(self, timeout=timeout))


def receipt_stats(
    self: Session,
    agent: Agent | str | None = None,
    *,
    outside: bool = False,
    timeout: float | None = None,
) -> Steps[dict[str, Any]]:
    """Return the `count`, `counterparties`, `dateRange` and `currencies` of finished work.

    It is yours or that of one of your agents, on this hub or, with `outside`, as imported.
    """
    ids = yield from records.ids_of(self, address_of(agent), timeout)
    return records.statistics((yield from records.fetch(self, timeout=timeout)), ids, outside)
