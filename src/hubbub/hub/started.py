"""What `hub start` asked for. It is kept in the home, so that a crash does not undo it."""

import logging

import msgspec

from hubbub.local.files import remove_if_present, write_atomically
from hubbub.local.home import Home
from hubbub.protocol.frames import HubConfigure

log = logging.getLogger(__name__)

AGENTCHAT_PORT = 6667


class Started(msgspec.Struct, frozen=True):
    settings: dict[str, str] = {}
    port: int | None = None
    bind: str = "127.0.0.1"
    zeromq: tuple[str, ...] = ()
    # The variables that guard the door. The next hub is started from some other environment.
    variables: dict[str, str] = {}
    # The settings that were guarding the open door, wherever they came from.
    guards: dict[str, str] | None = None
    # The door was open without TLS before it was shared, and this machine may go on using it so.
    plain_on_loopback: bool = False

    def updated(self, request: HubConfigure) -> "Started":
        port = self.port if request.port is None else request.port
        return msgspec.structs.replace(
            self,
            settings=self.settings | request.set,
            variables=self.variables | request.variables,
            port=AGENTCHAT_PORT if request.bind and port is None else port,
            bind=request.bind or self.bind,
        )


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


def mark_stopped(home: Home) -> None:
    try:
        with open(home.stopped, "wb"):
            pass
    except OSError as error:
        log.error("a listener may start the hub again: %s", error)
