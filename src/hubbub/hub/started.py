"""What `hub start` asked for. It is kept in the home, so that a crash does not undo it."""

import logging

import msgspec

from hubbub.local.files import remove_if_present, write_atomically
from hubbub.local.home import Home

log = logging.getLogger(__name__)


class Started(msgspec.Struct, frozen=True):
    settings: dict[str, str] = {}
    port: int | None = None
    bind: str = "127.0.0.1"
    zeromq: tuple[str, ...] = ()

    def updated(self, settings: dict[str, str], port: int | None, bind: str | None) -> "Started":
        port = self.port if port is None else port
        return Started(self.settings | settings, port, bind or self.bind, self.zeromq)


def load(home: Home) -> Started:
    try:
        with open(home.started, "rb") as file:
            return msgspec.json.decode(file.read(), type=Started)
    except FileNotFoundError:
        return Started()
    except (OSError, msgspec.DecodeError) as error:
        log.warning("%s is ignored: %s", home.started, error)
        return Started()


def save(home: Home, started: Started) -> None:
    try:
        write_atomically(home.started, msgspec.json.encode(started))
    except OSError as error:
        raise home.unusable(error) from error


def forget(home: Home) -> None:
    try:
        remove_if_present(home.started)
    except OSError as error:
        raise home.unusable(error) from error
