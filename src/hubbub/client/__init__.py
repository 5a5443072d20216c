"""The Python client.

operations/             each operation, once: a generator that yields requests and gets replies
transfer/               sending and receiving files
blocking, asynchronous  the public classes, which bind the operations to a connection (binding)
hosted, supervised      the clients of hooks, of the MCP server (async_hosted) and of the supervisor
results                 what calls return, with market_results
session, login, request who logs in, what is sent again and what a frame means; no sockets
connection, links       carry requests out, blocking; websocket and zeromq are links too
async_connection,       the same under asyncio
  async_links
credentials, held_keys  the private keys that speak for an agent
checking, pins, letters other agents' keys, and the mail that they sign and seal
joining, teams          shared hubs: the first login (join_link, pinning), and which a project uses
control, administering  start, stop and manage a hub, for the command line

Every command takes the blocking local path, so that path imports only what it cannot do without.
"""
