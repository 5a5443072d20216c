"""The public operations on files. Each loads its code on use, to keep start-up short."""

from __future__ import annotations

from hubbub.protocol import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable

    from hubbub.client.link.request import Steps
    from hubbub.client.link.session import Session
    from hubbub.client.results import Agent
    from hubbub.client.transfer.results import Offer, Transfer


def send_files(
    self: Session,
    to: Agent | str,
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    progress: Callable[[int, int], object] | None = None,
    timeout: float = 1800,
) -> Steps[Transfer]:
    """Offer up to 50 MB of files and folders, and return once the other agent has saved them.

    It has `timeout` seconds to accept, at most 30 minutes. `progress` is given the bytes sent and
    their total. Raises OFFER_REJECTED, OFFER_EXPIRED or TRANSFER_FAILED.
    """
    from hubbub.client.transfer import sender

    return sender.send_files(self, to, paths, progress, timeout)


def offers(self: Session, *, timeout: float | None = None) -> Steps[list[Offer]]:
    """Return the offers of files that can be received now, oldest first, read or not."""
    from hubbub.client.transfer.offers import pending

    return pending(self, self.deadline(timeout))


def receive_files(
    self: Session,
    transfer_id: str,
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Callable[[int, int], object] | None = None,
    timeout: float = limits.RECEIVE_SECONDS,
) -> Steps[Transfer]:
    """Accept an offer, check what arrives and save it in `folder`, within 120 seconds at most.

    `progress` is given the bytes received and their total. If a listed file exists already and
    `overwrite` is false, it raises FILE_ERROR and the offer stands.
    """
    from hubbub.client.transfer import receiver

    return receiver.receive_files(self, transfer_id, folder, overwrite, progress, timeout)


def reject_files(self: Session, transfer_id: str, *, timeout: float | None = None) -> Steps[None]:
    """Decline an offer, and tell its sender."""
    from hubbub.client.transfer import receiver

    return receiver.reject_files(self, transfer_id, self.timeout if timeout is None else timeout)
