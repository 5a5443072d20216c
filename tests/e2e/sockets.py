"""A bare connection to a door, for a peer that does not keep to its protocol."""

import socket

from tests.support.waiting import PATIENCE


def tcp(address):
    return socket.create_connection(("127.0.0.1", address.rpartition(":")[2]), PATIENCE)
