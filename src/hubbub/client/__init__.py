"""The Python client.

operations/             each operation, once: a generator that yields requests and gets replies
session, request        who logs in, what is sent again and what a frame means; no sockets
connection, links       carry requests out, blocking
async_connection,       the same under asyncio
  async_links
blocking, asynchronous  the public classes, which bind the operations to a connection
control                 starts, stops and inspects a hub, for the command line

Every command takes the blocking local path, so that path imports only what it cannot do without.
"""
