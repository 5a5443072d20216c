"""What only AsyncClient promises."""

import asyncio
import signal

import pytest

from hubbub import AsyncClient
from tests.client.checks import bodies, fails
from tests.support.waiting import PATIENCE

TEXTS = [str(number) for number in range(300)]


def run(scenario, **options):
    async def main():
        async with AsyncClient("alpha", register=True, timeout=PATIENCE, **options) as alpha:
            return await scenario(alpha)

    return asyncio.run(main())


def test_concurrent_first_calls_share_one_login_and_keep_their_order(relay):
    async def scenario():
        alpha = AsyncClient("alpha", register=True, home=relay.home, timeout=PATIENCE)
        with fails("AUTH_REQUIRED"):
            _ = alpha.me
        await asyncio.gather(*(alpha.send("alpha", text) for text in TEXTS))
        inbox = await alpha.inbox()
        await alpha.close()
        return inbox

    assert bodies(asyncio.run(scenario()).messages) == TEXTS
    assert len(relay.seen("IDENTIFY")) == 1


def test_order_holds_across_a_crash(hub):
    async def scenario(alpha):
        sends = []
        for text in TEXTS:
            sends.append(asyncio.create_task(alpha.send("alpha", text)))
            await asyncio.sleep(0)
            if text == "150":
                hub.kill()
        await asyncio.gather(*sends)
        return await alpha.inbox()

    assert bodies(run(scenario).messages) == TEXTS


def test_a_waiting_call_lets_others_pass_and_survives_a_subscription(hub):
    async def scenario(alpha):
        waiting = asyncio.create_task(alpha.inbox(wait=PATIENCE))
        await alpha.who()
        events = alpha.events()
        await alpha.send("alpha", "note")
        return await waiting, await anext(events)

    inbox, event = run(scenario)
    assert bodies(inbox.messages) == [event.message.body] == ["note"]


def test_a_call_cancelled_halfway_through_its_frame_spoils_nothing(hub):
    async def scenario(alpha):
        hub.process.send_signal(signal.SIGSTOP)
        for text in ("x" * 1_000_000, "never written"):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(alpha.send("alpha", text), 0.1)
        hub.process.send_signal(signal.SIGCONT)
        await alpha.send("alpha", "after")
        return await alpha.inbox()

    assert [len(body) for body in bodies(run(scenario).messages)] == [1_000_000, 5]


def test_many_abandoned_waits_do_not_use_up_the_connection(hub):
    async def scenario(alpha):
        for _ in TEXTS:
            waiting = asyncio.create_task(alpha.inbox(wait=3000))
            await asyncio.sleep(0)
            await alpha.mark_read()
            assert waiting.cancel()
        return await alpha.inbox(wait=0.01)

    assert run(scenario).messages == []


def test_more_questions_than_the_hub_will_hold_are_all_answered(hub):
    async def scenario(alpha):
        async with AsyncClient("oracle", register=True, timeout=PATIENCE) as oracle:
            asking = asyncio.gather(*(alpha.ask("oracle", text) for text in TEXTS[:100]))
            while len(questions := (await oracle.inbox(wait=PATIENCE)).messages) < 100:
                pass
            await asyncio.gather(*(oracle.reply(each, each.body) for each in questions))
            return await asking

    assert bodies(run(scenario)) == TEXTS[:100]


def test_closing_ends_the_calls_under_way_and_leaves_no_task():
    async def scenario():
        alpha = AsyncClient(timeout=PATIENCE)
        for connected in (False, True):
            if connected:
                await alpha.connect()
            waiting = asyncio.create_task(alpha.inbox(wait=PATIENCE))
            await asyncio.sleep(0.02)
            await alpha.close()
            with fails("CONNECTION_LOST"):
                await waiting
        return len(asyncio.all_tasks())

    assert asyncio.run(scenario()) == 1


def test_a_client_that_was_not_closed_works_in_the_next_loop(hub):
    alpha = AsyncClient("alpha", register=True)
    asyncio.run(alpha.send("alpha", "note"))
    assert asyncio.run(alpha.inbox()).unread == 1
