"""Draws docs/guide/talk.svg from the real app: `python -m tests.apps.talk.picture`."""

import asyncio
import io
import os
import re
import tempfile
from pathlib import Path
from unittest import mock

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from hubbub import AsyncClient
from hubbub.apps.talk.app import TalkApp
from hubbub.apps.talk.conversation import Conversation
from hubbub.apps.talk.partners import of_agent
from tests.support.environment import REPOSITORY, bare_environment
from tests.support.hubs import Hub

COLUMNS, ROWS = 80, 24
# The app uses the terminal's colours, so the picture needs a terminal's palette.
PALETTE = ["2a2e38", "ef7a85", "8fd18a", "e8c877", "74aef5", "c99bf0", "6fd0dc", "d8dce4"]
ANSWER = """Nearly. The retry loop gave up one try early, so I changed `fetch`:
```python
for attempt in range(1, retries + 1):
    if response := try_once(url, timeout=2.5):
        return response  # the first success wins
```"""


async def draw(hub):
    reviewer = hub.script("reviewer")
    reviewer.call("SET_PLAN", plan="Reviewing the retry logic in the client")
    async with AsyncClient() as alice:
        talk = Conversation(alice, of_agent(await alice.watch("reviewer")))
        reviewer.send("alice", "I have read the branch. One comment, and then it can go in.")
        asked = await alice.send("reviewer", "Is the flaky download test fixed?")
        reviewer.read(asked.id)
        reviewer.send("alice", ANSWER)
        await alice.send("reviewer", "Good catch. Does it back off between tries?")
        reviewer.inbox()
        app = TalkApp(talk)
        async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
            await pilot.press(*"If so, merge it")
            while not (talk.is_loaded and talk.typists):
                reviewer.call("TYPING", to="alice")
                await pilot.pause(0.05)
            await pilot.pause(0.1)
            return as_svg(app)


def as_svg(app):
    console = Console(width=COLUMNS, height=ROWS, file=io.StringIO(), record=True)
    console.print(app.screen._compositor.render_update(full=True, simplify=True))
    colours = [tuple(bytes.fromhex(colour)) for colour in PALETTE]
    theme = TerminalTheme((24, 26, 32), colours[-1], colours, [(90, 97, 114), *colours[1:]])
    svg = console.export_svg(title="hubbub talk reviewer", theme=theme, unique_id="talk")
    # Rich links to a font and to its own site.
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code", '"DejaVu Sans Mono", Menlo, Consolas')


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with (
            mock.patch.dict(os.environ, bare_environment(folder), clear=True),
            Hub(Path(folder, ".hubbub")) as hub,
        ):
            svg = asyncio.run(draw(hub.start()))
    (REPOSITORY / "docs/guide/talk.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
