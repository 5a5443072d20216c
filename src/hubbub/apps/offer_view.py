"""An offer of files in words, for whoever meets it in their mail."""

from __future__ import annotations

from hubbub.local.text import in_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.results import Message
    from hubbub.client.transfer.results import File, Offer

NAMED_FILES = 5
NAME_LENGTH = 100


def offer_in(message: Message) -> Offer | None:
    # Checked first, so that showing ordinary mail does not import the transfer code.
    if not (isinstance(message.body, str) and '"_ft"' in message.body[:100]):
        return None
    from hubbub.client.transfer import steps

    return steps.offer_in(message)


def amount(count: int, size: int) -> str:
    return f"{count:,} {'file' if count == 1 else 'files'}, {in_bytes(size)}"


def named(files: tuple[File, ...], count: int) -> str:
    """Return the first few names. They are the sender's text, and not yet harmless."""
    names = [file.name[:NAME_LENGTH] for file in files[:NAMED_FILES]]
    if rest := count - len(names):
        names.append(f"{rest:,} more")
    return ", ".join(names)


def summary(offer: Offer) -> str:
    return f"Offers {amount(offer.file_count, offer.size)}: {named(offer.files, offer.file_count)}"
