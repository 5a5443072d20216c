"""Which requests each dialect has. A new module of frames is a row here."""

from hubbub.protocol import access_frames, file_frames, frames, market_frames
from hubbub.protocol.frames import Request

_SHARED = (*frames.SHARED, *access_frames.SHARED, *file_frames.SHARED, *market_frames.SHARED)

STOCK_REQUESTS: tuple[type[Request], ...] = (*_SHARED, *frames.STOCK)
NATIVE_REQUESTS: tuple[type[Request], ...] = (
    *_SHARED,
    *frames.NATIVE,
    *access_frames.NATIVE,
    *file_frames.NATIVE,
    *market_frames.NATIVE,
)
