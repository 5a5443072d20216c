"""AsyncClient behind blocking methods, so that one test serves both clients."""

import asyncio
import inspect
import threading

from hubbub import AsyncClient


class Awaited:
    def __init__(self, *arguments, **options):
        self._client = AsyncClient(*arguments, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __getattr__(self, name):
        member = getattr(self._client, name)
        if not inspect.iscoroutinefunction(member):
            return member
        return lambda *arguments, **options: self._run(member(*arguments, **options))

    def listen(self, **options):
        return self._iterate(self._client.listen(**options))

    def events(self, **options):
        events = self._client.events(**options)
        self.connect()
        return self._iterate(events)

    def dispose(self):
        self.close()
        self._run(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _iterate(self, stream):
        async def step():
            return await anext(stream, None)

        return iter(lambda: self._run(step()), None)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
