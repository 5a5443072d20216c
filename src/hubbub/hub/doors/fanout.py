"""One stored message, out to every connection that should hear of it."""

from collections.abc import Iterable

from hubbub.hub.doors import stock
from hubbub.hub.doors.connection import Connection
from hubbub.protocol import codec
from hubbub.protocol.frames import Message


def deliver(
    message: Message,
    sessions: Iterable[int],
    connections: dict[int, Connection],
    alias: stock.Alias,
) -> None:
    """Pass a new message on, encoding it once for each dialect however many read it."""
    guests, ts, native = [], message.ts, b""
    for number in sessions:
        connection = connections.get(number)
        if connection is None:
            continue
        if not connection.native:
            # One that is behind gets this with the rest of its mail, unless it is only an echo.
            if connection.pushed.behind and not _is_echo(message, connection):
                continue
            if message.notices:
                connection.write_mail(message)
                connection.pushed.written[message.to] = message.msg_id
                continue
            guests.append(connection)
            # agentchat's MCP bridge loses a message whose `ts` is not above the last one.
            if connection.last_ts >= ts:
                ts = connection.last_ts + 1
            continue
        connection.wake()
        if connection.events:
            native = native or codec.encode(message)
            connection.queue(connection.wrap(native))
    if guests:
        frame = stock.message(message, ts)
        frame["from"], frame["to"] = alias(message.sender), alias(message.to)
        payload = codec.encode(frame)
        door = None
        for connection in guests:
            if type(connection) is not door:
                door, data = type(connection), connection.wrap(payload)
            connection.last_ts = ts
            if not connection.pushed.behind:
                connection.pushed.written[message.to] = message.msg_id
            connection.queue(data)


def _is_echo(message: Message, connection: Connection) -> bool:
    return message.sender == connection.arrival.agent != message.to
