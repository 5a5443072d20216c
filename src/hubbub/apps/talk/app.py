"""The talk screen: it joins a conversation to the widgets that show it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Resize
from textual.widgets import Static

from hubbub.apps.talk.conversation import Conversation
from hubbub.apps.talk.partners import Partner
from hubbub.apps.talk.scrollback import ROOMY_ROWS, Scrollback
from hubbub.apps.talk.widgets import Bar, Composer, PlainApp, heading, key_hints, status
from hubbub.client.async_app_client import AsyncAppClient
from hubbub.client.link.session import Session
from hubbub.local import text
from hubbub.protocol.errors import HubbubError

KEYS = (("Enter", "send"), ("Ctrl-J", "new line"), ("PgUp", "read back"), ("Ctrl-D", "leave"))
# "Sending" is shown only for a send that takes longer than this.
SLOW_SEND_SECONDS = 0.3
# The client's own message advises on retry keys, which the app handles by itself.
UNCONFIRMED = "The hub did not answer. Enter tries again, and it will not arrive twice."


def converse(partner: Partner, actor: str | None) -> None:
    """Run the app until the user leaves. Raises what ended it otherwise."""

    async def run() -> HubbubError | None:
        async with AsyncAppClient(Session(actor)) as client:
            app = TalkApp(Conversation(client, partner))
            failure = await app.run_async()
            # An agent that talks through its tools would otherwise wait on for an answer.
            if not partner.is_group:
                with contextlib.suppress(HubbubError):
                    await client.talk_end(partner.address, timeout=1)
        if app.return_code:
            raise SystemExit(app.return_code)  # Textual has printed the traceback.
        return failure

    if failure := asyncio.run(run()):
        raise failure


class TalkApp(PlainApp[HubbubError]):
    CSS = """
    Screen { overflow: hidden; }
    Scrollback { height: 1fr; padding: 0 1; border-top: solid ansi_bright_black; }
    #failure { display: none; max-height: 3; padding: 0 1; color: ansi_red; text-style: bold; }
    Composer, Composer:focus, Composer.-textual-compact {
        height: auto; max-height: 40%; padding: 0 1; scrollbar-size-vertical: 0;
        border: round ansi_bright_black !important;
    }
    .-short Composer, .-short Composer:focus, .-short Composer.-textual-compact {
        border: none !important; border-top: solid ansi_bright_black !important;
    }
    .-short #keys { display: none; }
    Composer .text-area--cursor {
        color: ansi_default; background: ansi_default; text-style: reverse;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+d,ctrl+q", "leave", priority=True),
        Binding("ctrl+c", "discard", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("escape", "newest", priority=True),
    ]

    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._conversation = conversation
        self._heading, self._status = Bar(), Bar()
        self._failure = Static(id="failure", markup=False)
        self._scrollback = Scrollback(conversation)
        self._composer = Composer(self._submit)
        self._sends_began: list[float] = []
        self._failed: list[str] = []
        self._is_paging = self._is_leaving = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._scrollback, self._status, self._failure, self._composer)
        yield Bar(key_hints(*KEYS), id="keys")

    def on_resize(self, event: Resize) -> None:
        # A short pane has no row to spare for the keys.
        is_short = event.size.height < ROOMY_ROWS
        self.set_class(is_short, "-short")
        self._composer.placeholder = key_hints(*KEYS).plain if is_short else "Write a message"

    def on_mount(self) -> None:
        conversation = self._conversation
        conversation.on_change = self._update
        self._composer.focus()
        self._start(conversation.follow_events)
        self._start(conversation.follow_partner)
        self._start(conversation.follow_connection)

    def on_scrollback_drawn(self) -> None:
        self._start(self._conversation.mark_shown_read)
        self._update()

    def on_text_area_changed(self) -> None:
        if self._composer.text and not self._failure.display:
            self._start(self._conversation.tell_typing)

    def action_page(self, direction: int) -> None:
        self._scrollback.move(direction * max(self._scrollback.size.height - 1, 1))
        self._update()

    def action_newest(self) -> None:
        self._scrollback.jump_to_end()
        self._update()

    def action_discard(self) -> None:
        if not self._composer.text:
            self.action_leave()
        self._composer.clear()
        self._failure.display = False

    def action_leave(self) -> None:
        # Queued behind the keys that the composer has yet to handle, Enter among them.
        self._composer.call_later(self._leave)

    def _leave(self) -> None:
        """Wait for the sends under way, unless asked twice."""
        if self._is_leaving or not self._sends_began:
            self.exit()
        self._is_leaving = True

    def _submit(self, body: str) -> None:
        self._sends_began.append(asyncio.get_running_loop().time())
        self._start(partial(self._send, body))
        self._failure.display = False
        self._scrollback.jump_to_end()

    async def _send(self, body: str) -> None:
        try:
            await self._conversation.send(body)
        except HubbubError as error:
            self._failed.append(body)
            self._is_leaving = False
            reason = UNCONFIRMED if error.code == "SEND_TIMEOUT" else error.message
            self._failure.update(Text(f"Not sent. {text.harmless(reason)}"))
            self._failure.display = True
        self._sends_began.pop(0)
        if not self._sends_began:
            if self._failed:
                self._composer.restore("\n".join(self._failed))
                self._failed.clear()
            elif self._is_leaving:
                self.exit()
        self._update()

    async def _page_in(self) -> None:
        try:
            if self._scrollback.needs_earlier:
                await self._conversation.load_earlier()
            else:
                await self._conversation.load_later()
        finally:
            self._is_paging = False
        self._update()

    def _update(self) -> None:
        conversation, scrollback = self._conversation, self._scrollback
        scrollback.update()
        now = asyncio.get_running_loop().time()
        is_sending = any(now - began > SLOW_SEND_SECONDS for began in self._sends_began)
        self._heading.show(heading(conversation))
        self._status.show(status(conversation, scrollback.is_following, is_sending))
        if not self._is_paging and (scrollback.needs_earlier or scrollback.needs_later):
            self._is_paging = True
            self._start(self._page_in)

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def end_app_on_failure() -> None:
            try:
                await work()
            except HubbubError as error:
                self.exit(error)

        # A function is passed, since Python warns of a coroutine that never gets to start.
        self.run_worker(end_app_on_failure)  # type: ignore[arg-type]
