"""An agentchat client at the far end of a transfer, doing as a test tells it."""

import hashlib
import json

TID = "9ca9a6b3312e"


def archive_of(*files):
    entries = (f"\n=== {name} ===\n{text}\n=== END {name} ===\n" for name, text in files)
    return "# --- SLURP v4 ---\n#\n" + "".join(entries)


class StockSender:
    def __init__(self, hub, receiver):
        self.peer, self.to, self.tid = hub.stock("stock"), receiver.me.id, TID

    def step(self, kind, carrier="MSG", **fields):
        content = json.dumps({"_ft": kind, "tid": self.tid, **fields})
        self.peer.write({"type": carrier, "to": self.to, "content": content})

    def offer(self, archive, names=("a.txt",), **fields):
        self.sha256 = hashlib.sha256(archive.encode()).hexdigest()
        files = [{"name": name, "size": 1} for name in names]
        self.step("offer", **{"files": files, "totalSize": 1, "chunks": 1, **fields}, sha256="0")
        self.peer.frames()

    def chunk(self, index, data):
        self.step("chunk", "FILE_CHUNK", idx=index, data=data)

    def complete(self):
        self.step("complete", sha256=self.sha256)

    def hear(self):
        while (frame := self.peer.receive()).get("from") != self.to:
            pass
        return json.loads(frame["content"])

    def deliver(self, *chunks):
        """Send the chunks once the offer is accepted, and return the ack."""
        assert self.hear()["_ft"] == "accept"
        for index, data in enumerate(chunks):
            self.chunk(index, data)
        self.complete()
        return self.hear()
