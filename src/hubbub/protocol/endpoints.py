"""A hub's addresses. The ZeroMQ door has no authentication, so its own never leave the machine."""

from hubbub.protocol.errors import HubbubError

TCP, IPC = "tcp://127.0.0.1:", "ipc://"
# What fits a socket address on every system that has them.
PATH_BYTES = 103


def is_zeromq(url: str) -> bool:
    return url.startswith(("tcp://", IPC))


def split(url: str) -> list[str]:
    """Return the addresses in `url`, which has commas or spaces between them."""
    # A path may hold either.
    if url.startswith(IPC) and url.count("://") == 1:
        return [url]
    return list(dict.fromkeys(url.replace(",", " ").split())) or [url]


def port_or_path(endpoint: str) -> int | str:
    """Return the port of a TCP endpoint or the path of an IPC one, or raise INVALID_SETTING."""
    port, path = endpoint.removeprefix(TCP), endpoint.removeprefix(IPC)
    if endpoint.startswith(TCP) and port.isascii() and port.isdigit() and len(port) <= 5:
        if port[0] != "0" and 1024 < int(port) <= 65535:
            return int(port)
    elif endpoint.startswith(f"{IPC}/") and path.isprintable() and len(path.encode()) <= PATH_BYTES:
        return path
    raise HubbubError(
        "INVALID_SETTING",
        f"{endpoint[:200]!r} is not a ZeroMQ endpoint of a hub. Give {TCP}PORT with a port from "
        f"1025 to 65535, or {IPC}PATH with an absolute path of at most {PATH_BYTES} bytes.",
        {"key": "endpoint"},
    )
