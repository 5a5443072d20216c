"""A network that goes silent."""

import asyncio
import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hubbub import AsyncClient, Client
from hubbub.client.app_client import AppClient
from hubbub.client.async_app_client import AsyncAppClient
from hubbub.client.link import outages, websocket
from hubbub.client.link.session import LONGEST_REMOTE_PAUSE_SECONDS, Session
from hubbub.local.seat import Seat
from hubbub.protocol.errors import HubbubError
from tests.apps.connect.wire import Wire
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def wire(team, ok):
    with contextlib.closing(Wire(team.url)) as wire:
        ok("connect", team.link(wire.url), "--name", "ada")
        yield wire


def listen_blocking():
    with Client() as client:
        for message in client.listen(timeout=PATIENCE):
            yield message.body


def listen_async():
    async def three():
        async with AsyncClient() as client:
            mail = client.listen(timeout=PATIENCE)
            async with contextlib.aclosing(mail):
                return [(await anext(mail)).body for _ in range(3)]

    yield from asyncio.run(three())


@pytest.mark.parametrize("listen", [listen_blocking, listen_async])
def test_a_long_wait_notices_a_silent_cut_and_resumes(wire, team, listen, monkeypatch):
    monkeypatch.setattr(websocket, "PING_SECONDS", 0.2)
    monkeypatch.setattr(websocket, "PONG_SECONDS", 0.5)
    far = team.script("far")
    first = far.call("MSG", to="ada", content="1")["msg_id"]
    with ThreadPoolExecutor() as pool, contextlib.closing(listen()) as mail:
        heard = pool.submit(lambda: [next(mail) for _ in range(3)])
        eventually(lambda: far.call("SHOW", msg_id=first)["message"]["state"] == "read")
        wire.cut(), wire.mend()
        far.call("MSG", to="ada", content="2"), far.call("MSG", to="ada", content="3")
        assert heard.result() == ["1", "2", "3"]


def test_pauses_grow_to_a_cap_and_differ():
    session = Session(None, False, True, None, "ws://127.0.0.1:1", 10)
    pauses = [session.next_pause() for _ in range(60)]
    assert pauses[0] == 0
    assert all(0.5 <= pause / LONGEST_REMOTE_PAUSE_SECONDS <= 1 for pause in pauses[10:])
    assert len(set(pauses[10:])) > 1


def test_one_hook_waits_for_a_silent_hub_and_the_next_do_not(wire, home):
    def attempt(timeout):
        with (
            contextlib.suppress(HubbubError),
            AppClient(Session.for_project(timeout=timeout), brief=True),
        ):
            return True
        return False

    def age_mark(seconds):
        [mark] = (home / "unanswered").iterdir()
        os.utime(mark, (time.time() - seconds,) * 2)

    wire.cut()
    assert not attempt(0.2)
    wire.mend()
    age_mark(outages.ANSWER_SECONDS + 0.1)
    assert not attempt(PATIENCE)
    age_mark(outages.RETRY_SECONDS + 1)
    assert attempt(PATIENCE)
    assert not list((home / "unanswered").iterdir())


def test_notices_survive_a_clock_that_is_behind_the_hubs(connected, monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() - 600)
    with AppClient(
        Session.for_host(seat=Seat("claude", os.getcwd(), "s1"), timeout=PATIENCE), brief=True
    ) as client:
        connected.script("far").call("MSG", to="claude-work", content="news")
        assert client.turn("prompt").announce


def test_two_machines_with_one_host_name_have_two_agents(connected, scratch, ok, monkeypatch):
    def agent():
        with AppClient(
            Session.for_host(seat=Seat("claude", os.getcwd(), "s1"), timeout=PATIENCE), brief=True
        ) as client:
            return client.me.name

    first = agent()
    monkeypatch.setenv("HUBBUB_HOME", str(scratch / "laptop"))
    ok("connect", connected.link(person="ada"))
    assert (first, agent()) == ("claude-work", "claude-work-2")


def test_a_ring_that_went_into_a_cut_link_is_rung_again(wire, team, monkeypatch):
    monkeypatch.setattr(websocket, "PING_SECONDS", 0.2)
    monkeypatch.setattr(websocket, "PONG_SECONDS", 0.5)
    far = team.script("far")

    async def rung():
        seat = Seat("claude", os.getcwd(), "s1")
        async with AsyncAppClient(
            Session.for_host(seat=seat, resident=True, timeout=PATIENCE)
        ) as client:
            ring = asyncio.create_task(client.next_wake())
            await client.turn("stop"), await client.turn("look")
            wire.cut(), wire.mend()
            far.call("MSG", to="claude-work", content="news")
            return await asyncio.wait_for(ring, PATIENCE)

    assert asyncio.run(rung()) == 2
