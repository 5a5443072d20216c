"""What is checked before a hub starts, in a cluster or out of one. It needs no NATS."""

import importlib.util
from pathlib import Path

from hubbub.core.state import State
from hubbub.hub.settings import Settings
from hubbub.protocol.errors import HubbubError
from hubbub.store.connection import leave_cluster

# These can change in a hub that is running.
_ADJUSTABLE = ("cluster.check_seconds", "cluster.snapshot_entries")
# What each kind of file must hold.
_MARKS = {
    "cluster.credentials": "BEGIN NATS USER JWT",
    "cluster.tls_ca": "CERTIFICATE",
    "cluster.tls_cert": "CERTIFICATE",
    "cluster.tls_key": "PRIVATE KEY",
}


def check_unchanged(running: Settings, wanted: Settings) -> None:
    for key, value in wanted.values.items():
        if key.startswith("cluster.") and key not in _ADJUSTABLE and value != running.values[key]:
            raise HubbubError(
                "INVALID_SETTING",
                f"`{key}` is read only as a hub starts, so nothing was changed. Run "
                "`hubbub hub stop`, then start the hub with the new value.",
                {"key": key},
            )


def check_installed() -> None:
    if not importlib.util.find_spec("nats"):
        raise HubbubError(
            "INVALID_SETTING",
            "`cluster.url` needs the NATS client. Install hubbub with its `cluster` extra.",
            {"key": "cluster.url"},
        )


def check_files(settings: Settings) -> None:
    """The NATS client would not name a bad file, and reads for ever in search of a missing JWT."""
    for key, mark in _MARKS.items():
        if path := settings.values[key]:
            try:
                problem = "" if mark.encode() in Path(path).read_bytes() else f"it has no {mark}"
            except OSError as error:
                problem = str(error.strerror)
            if problem:
                raise HubbubError(
                    "INVALID_SETTING",
                    f"Cannot use {path} as `{key}`: {problem}. Give the right file.",
                    {"key": key},
                )


def check_alone(state: State, settings: Settings) -> None:
    """A command that starts a missing hub must not quietly split a cluster in two."""
    if not state.value("SELECT 1 FROM cluster"):
        return
    if settings.values["cluster.url"] != "leave":
        raise HubbubError(
            "CLUSTER_MISMATCH",
            "This store belongs to a cluster. Set `cluster.url` to rejoin it, or to `leave` to "
            "run on a copy that the other hubs will never see.",
        )
    leave_cluster(state.db)
