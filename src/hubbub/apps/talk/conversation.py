"""One conversation, kept in step with the hub. It knows nothing of screens."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from hubbub.apps.talk.partners import Partner, of_agent
from hubbub.apps.talk.transcript import Transcript
from hubbub.client.asynchronous import AsyncClient
from hubbub.client.link.session import UNREACHABLE
from hubbub.client.results import Agent, Event, Message
from hubbub.local import text
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import message_id, message_number

PAGE = 50
SEND_SECONDS = 5
PULSE_SECONDS = 0.5
TYPING_TOLD_EVERY, TYPING_SHOWN_FOR = 2, 4
# The hub sends no event for a new plan or the end of a hive, so the app polls for them.
PARTNER_SECONDS = 10
PASSING = (*UNREACHABLE, "RATE_LIMITED")
UNREAD_STATES = ("queued", "delivered")
ABOUT_AGENTS = ("PRESENCE_CHANGED", "NICK_CHANGED", "AGENT_JOINED", "AGENT_LEFT")


class Conversation:
    def __init__(self, client: AsyncClient, partner: Partner) -> None:
        self.client = client
        self.partner = partner
        self.members: list[Agent] = []
        self.transcript = Transcript()
        self.on_change: Callable[[], None] = lambda: None
        # The number of a message on the screen, which must stay in memory.
        self.in_view = 0
        self.is_loaded = False
        self.is_connected = True
        self.notice = ""
        self._typists: dict[str, tuple[str, float]] = {}
        self._told_typing_at = float("-inf")
        self._partner_is_stale = asyncio.Event()
        self._paging = asyncio.Lock()
        # The keys of sends that may have been stored, so that sending one again stores it once.
        self._doubtful: dict[str, str] = {}

    @property
    def typists(self) -> list[str]:
        return [name for name, until in self._typists.values() if until > time.monotonic()]

    async def follow_events(self) -> None:
        events = self.client.events()
        await self._catch_up()
        async for event in events:
            if event.type == "GAP":
                await self._catch_up()
                await self.mark_shown_read()
                self.notice = "Reconnected, and up to date."
            else:
                self._apply(event)
            self.on_change()

    async def follow_connection(self) -> None:
        """The client tells of a break only once it is over, so ask. This sends the hub nothing."""
        while True:
            try:
                await self.client.connect(timeout=PULSE_SECONDS)
                self.is_connected = True
            except HubbubError as error:
                if error.code not in PASSING:
                    raise
                self.is_connected = False
            self.on_change()
            await asyncio.sleep(PULSE_SECONDS)

    async def follow_partner(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._partner_is_stale.clear()
            try:
                await self._look_at_partner()
            except HubbubError as error:
                if error.code not in PASSING:
                    self.partner = replace(self.partner, presence="gone", members=None)
                    self.members = []
            self.on_change()
            timer = loop.call_later(PARTNER_SECONDS, self._partner_is_stale.set)
            await self._partner_is_stale.wait()
            timer.cancel()

    async def send(self, body: str) -> None:
        self._told_typing_at = float("-inf")
        self.notice = ""
        key = self._doubtful.pop(body, None)
        try:
            sent = await self.client.send(self.partner.address, body, key=key, timeout=SEND_SECONDS)
        except HubbubError as error:
            if used := error.details.get("key", key):
                self._doubtful[body] = str(used)
            raise
        self.notice = sent.note or ""

    async def tell_typing(self) -> None:
        if time.monotonic() - self._told_typing_at >= TYPING_TOLD_EVERY:
            self._told_typing_at = time.monotonic()
            with contextlib.suppress(HubbubError):  # A send will report what is wrong.
                await self.client.typing(self.partner.address, timeout=TYPING_TOLD_EVERY)

    async def mark_shown_read(self) -> None:
        if shown := self.transcript.take_shown(in_order=self.partner.is_group):
            self.on_change()
            try:
                await self.client.mark_read(map(message_id, shown))
            except HubbubError:
                self.transcript.unread.update(shown)

    async def load_earlier(self) -> None:
        async with self._paging:
            transcript = self.transcript
            if transcript.has_earlier and transcript.entries:
                first = transcript.entries[0]
                page = await self._page(first.number)
                if transcript.entries[0] is first:
                    transcript.add_earlier(page, len(page) == PAGE, self.in_view)

    async def load_later(self) -> None:
        async with self._paging:
            if numbers := self.transcript.later[:PAGE]:
                page = await self._page(numbers[-1] + 1)
                self.transcript.add_later(page, numbers[-1], self.in_view)

    async def _page(self, before: int | None) -> list[Message]:
        while True:
            try:
                return await self.client.history(
                    self.partner.address, before=message_id(before) if before else None, limit=PAGE
                )
            except HubbubError as error:
                if error.code not in PASSING:
                    raise
                await asyncio.sleep(PULSE_SECONDS)

    async def _catch_up(self) -> None:
        """Read back over all that is unread or in memory, whose states may have changed too."""
        self._partner_is_stale.set()
        async with self._paging:
            old, new = self.transcript, Transcript()
            page = await self._page(None)
            # Counted after the page is read, so a post in between can only make it too high.
            posts_to_find = await self._unread_posts()
            while True:
                new.add_earlier(page, len(page) == PAGE, self.in_view)
                theirs = [each for each in reversed(page) if self._could_be_unread(each)]
                if self.partner.is_group:
                    unread = theirs[:posts_to_find]
                    posts_to_find -= len(unread)
                    has_more_unread = posts_to_find > 0
                else:
                    unread = [each for each in theirs if each.state in UNREAD_STATES]
                    has_more_unread = bool(unread)
                new.unread.update(message_number(each.id) for each in unread)
                if not new.has_earlier:
                    break
                oldest = message_number(page[0].id)
                if not has_more_unread and not (old.entries and oldest > old.entries[0].number):
                    break
                page = await self._page(oldest)
            new.recall_shown(old)
            self.transcript, self.is_loaded = new, True
        self.on_change()

    async def _unread_posts(self) -> int:
        while self.partner.is_group:
            try:
                channels = await self.client.channels()
                return sum(each.unread for each in channels if each.name == self.partner.address)
            except HubbubError as error:
                if error.code not in PASSING:
                    raise
                await asyncio.sleep(PULSE_SECONDS)
        return 0

    async def _look_at_partner(self) -> None:
        if self.partner.is_group:
            self.members = await self.client.members(self.partner.address)
            self.partner = replace(self.partner, members=len(self.members))
        else:
            agent = await self.client.watch(self.partner.address)
            self.partner, self.members = of_agent(agent), [agent]

    def _could_be_unread(self, message: Message) -> bool:
        return message.sender_id != self.client.me.id and message.state != "withdrawn"

    def _apply(self, event: Event) -> None:
        data, address = event.data, self.partner.address
        if message := event.message:
            is_to_me = message.to_id == self.client.me.id
            if (message.sender_id if is_to_me else message.to_id) == address:
                self._typists.pop(message.sender_id, None)
                self.transcript.add_new(message, self._could_be_unread(message), self.in_view)
                if message.sender_id != self.client.me.id:
                    self.notice = ""
        elif event.type == "RECEIPT":
            for each in data["msg_ids"]:
                self.transcript.set_state(message_number(each), data["state"])
        elif event.type == "TYPING":
            sender = data["from"]
            if (data.get("channel") or sender) == address and sender != self.client.me.id:
                kind = next((each.kind for each in self.members if each.id == sender), "")
                name = text.speaker(data["from_name"], kind, sender)
                self._typists[sender] = name, time.monotonic() + TYPING_SHOWN_FOR
        elif event.type in ABOUT_AGENTS:
            self._partner_is_stale.set()
