"""One NATS server, for the tests in which its replication is not the point."""

import asyncio

import nats

from tests.support.nats import Server, free_network
from tests.support.waiting import PATIENCE, eventually

PAYLOAD_BYTES = 65_536
PASSWORD = "authorization { user: hubbub, password: $SECRET }"
JETSTREAM = "jetstream { store_dir: $STORE }"


class LoneNats(Server):
    def __init__(self, folder, *lines, network=None):
        common = ["host: $ADDRESS", "port: 4222", f"max_payload: {PAYLOAD_BYTES}", JETSTREAM]
        super().__init__(folder, network or free_network(), 1, "\n".join([*common, *lines, ""]))

    def __enter__(self):
        self.start()
        log = self.folder / "log"
        eventually(lambda: log.exists() and "Server is ready" in log.read_text(), "NATS")
        return self

    def __exit__(self, *exception):
        self.kill()

    def urls(self, _=0):
        return [self.url]

    def ask(self, question):
        """Return what the coroutine `question(jetstream)` does."""

        async def connected():
            client = await nats.connect(self.url)
            try:
                return await question(client.jetstream(timeout=PATIENCE))
            finally:
                await client.close()

        return asyncio.run(connected())

    def bounds(self, name):
        state = self.ask(lambda js: js.stream_info(name)).state
        return state.first_seq, state.last_seq

    def stored_bytes(self, name):
        """Return all that this cluster's stream and bucket have on disk."""
        files = self.folder.glob(f"store/jetstream/*/streams/*{name}/msgs/*.blk")
        return b"".join(each.read_bytes() for each in files)
