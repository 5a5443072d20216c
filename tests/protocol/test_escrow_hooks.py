import asyncio

import pytest

from hubbub import EscrowHooks

EVENT = "escrow:created"


def emit(hooks, event=EVENT):
    return asyncio.run(hooks.emit(event, {"n": 1}))


def fail(_):
    raise RuntimeError("down")


async def double(payload):
    return payload["n"] * 2


@pytest.mark.parametrize("going_on", [True, False])
def test_handlers_run_in_order_and_each_has_a_result(going_on):
    hooks = EscrowHooks(continue_on_error=going_on)
    for handler in (len, fail, double, len):
        hooks.on(EVENT, handler)
    failure = {"success": False, "error": "down"}
    results = [{"success": True, "result": 1}, failure, {"success": True, "result": 2}]
    ran = results if going_on else results[:2]
    assert emit(hooks) == {"event": EVENT, "handled": True, "results": ran, "errors": [failure]}


def test_handlers_can_be_removed():
    hooks = EscrowHooks()
    remove = hooks.on(EVENT, fail)
    hooks.on(EVENT, len)
    hooks.on("escrow:released", len)
    remove()
    hooks.off(EVENT, fail)
    assert "errors" not in emit(hooks)
    hooks.remove_all(EVENT)
    assert emit(hooks) == {"event": EVENT, "handled": False, "results": []}
    assert emit(hooks, "escrow:released")["handled"]
    hooks.remove_all()
    assert not emit(hooks, "escrow:released")["handled"]


def test_a_mistake_is_refused_at_once():
    with pytest.raises(ValueError, match="settlement:verdict"):
        EscrowHooks().on("escrow:made", len)
    with pytest.raises(TypeError):
        EscrowHooks().on(EVENT, None)
