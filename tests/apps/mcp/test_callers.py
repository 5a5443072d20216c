"""One process serves several callers, and none of them is the process."""

import asyncio
import json
import os
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import pytest

import hubbub
from hubbub.apps.mcp.caller import Caller, Files
from hubbub.apps.mcp.tool_sets import TOOL_SETS, tools_in
from hubbub.apps.mcp.toolbox import Toolbox
from hubbub.client.async_app_client import AsyncAppClient
from hubbub.client.link.session import Session
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError


@pytest.fixture
def callers(hub, scratch):
    """Give ann and ben a folder each, and cy none. Every folder has its own `notes.txt`."""
    Path("notes.txt").write_text("the server's")
    files = {"cy": None}
    for name in ("ann", "ben"):
        for folder in (name, f"{name}-home"):
            (scratch / folder).mkdir()
            (scratch / folder / "notes.txt").write_text(f"{folder}'s")
        files[name] = Files(str(scratch / name), str(scratch / f"{name}-home"), Home())
    for name in (*files, "reader"):
        hub.script(name).close()

    @asynccontextmanager
    async def callers(*names):
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(AsyncAppClient(Session(n))) for n in names]
            yield [calling(Caller(each, files=files[each.me.name])) for each in clients]

    return callers


def calling(caller):
    toolbox = Toolbox(tools_in(TOOL_SETS))

    async def call(name, **arguments):
        tool = toolbox.find(name)
        return await toolbox.run(caller, tool, tool.parse(arguments), toolbox.deliveries.of("1"))

    return call


def test_each_caller_attaches_its_own_files_under_its_own_name(callers):
    async def send():
        async with callers("ann", "ben") as both:
            for call in both:
                for path in ("notes.txt", "~/notes.txt"):
                    await call("send_message", to="reader", attach=[path])

    asyncio.run(send())
    with hubbub.Client("reader") as reader:
        assert [(each.sender, reader.attachment(each.id, 0)) for each in reader.inbox()] == [
            ("ann", b"ann's"),
            ("ann", b"ann-home's"),
            ("ben", b"ben's"),
            ("ben", b"ben-home's"),
        ]


def test_a_transfer_goes_from_one_callers_folder_to_the_others(callers, scratch):
    async def transfer():
        async with callers("ann", "ben") as (ann, ben):
            for foreign in (scratch / "ben" / "notes.txt", Path.cwd() / "notes.txt"):
                with pytest.raises(HubbubError, match="outside your worktree"):
                    await ann("agentchat_file_send", target="ben", paths=[str(foreign)])
            sent = asyncio.create_task(
                ann("agentchat_file_send", target="ben", paths=["notes.txt"])
            )
            while not (offers := json.loads(await ben("agentchat_file_list_offers"))["offers"]):
                assert not sent.done(), sent.result()
            await ben("agentchat_file_receive", transfer_id=offers[0]["transfer_id"])
            await sent

    asyncio.run(transfer())
    [saved] = (scratch / "ben" / ".agentchat").rglob("notes.txt")
    assert saved.read_text() == "ann's"
    assert os.listdir() == ["notes.txt"]


def test_a_caller_without_files_has_mail_and_nothing_else(callers):
    mine = str(Path.cwd() / "notes.txt")

    async def use():
        async with callers("cy", "ann") as (cy, _):
            for tool, arguments in [
                ("send_message", {"to": "reader", "attach": [mine]}),
                ("agentchat_file_send", {"target": "ann", "paths": [mine]}),
                ("agentchat_file_receive", {"transfer_id": "t1"}),
                ("agentchat_file_receive", {"transfer_id": "t1", "save_directory": "new"}),
            ]:
                with pytest.raises(HubbubError, match="cannot reach this server's files"):
                    await cy(tool, **arguments)
            assert "No tmux here" in await cy("talk_start_realtime", user="ann")
            await cy("send_message", to="reader", body="Hello")

    asyncio.run(use())
    with hubbub.Client("reader") as reader:
        assert [each.body for each in reader.inbox()] == ["Hello"]
