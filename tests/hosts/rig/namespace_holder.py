"""Runs inside a new network namespace and keeps it open until its standard input closes.

A socket stays in the namespace it was made in, so the test can serve one that is made here.
"""

import fcntl
import socket
import struct

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if __name__ == "__main__":
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with socket.socket(fileno=0) as test:
        while test.recv(1):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                socket.send_fds(test, [b"."], [listener.fileno()])
