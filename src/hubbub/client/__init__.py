"""The Python client. Each of these imports only those below it.

manage/                 what the command line does to hubs: joining, inviting, supervising
app_client              the private client of our own apps, with async_app_client
blocking, asynchronous  the public classes, which bind the operations to a connection (binding)
transfer/               sending and receiving files
operations/             each operation, once: a generator that yields requests and gets replies
link/                   the session, its handshake, and the connections that carry requests out
trust/                  own keys, other agents' keys, sealed mail, and the hubs that were joined
results                 what calls return, with market_results

Every command takes the blocking local path, so that path imports only what it cannot do without.
"""
