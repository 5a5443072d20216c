"""The escrow events, and a registry of handlers for them. docs/operate/escrow.md explains both."""

import inspect
from collections.abc import Callable
from typing import Any

EVENTS = (
    *("escrow:created", "escrow:released"),
    *("settlement:completion", "settlement:dispute", "settlement:verdict"),
)
Handler = Callable[[dict[str, Any]], object]


class EscrowHooks:
    """Handlers, plain or async, that are called with an event's payload in the order of `on`."""

    def __init__(self, *, continue_on_error: bool = True) -> None:
        self.continue_on_error = continue_on_error
        self._handlers: dict[str, list[Handler]] = {event: [] for event in EVENTS}

    def on(self, event: str, handler: Handler) -> Callable[[], None]:
        """Add a handler, unless it is there. Return a function that removes it."""
        if not callable(handler):
            raise TypeError(f"A handler is a function of one payload, not {handler!r}.")
        if handler not in self._of(event):
            self._of(event).append(handler)
        return lambda: self.off(event, handler)

    def off(self, event: str, handler: Handler) -> None:
        """Remove a handler, if it is there."""
        if handler in self._of(event):
            self._of(event).remove(handler)

    def remove_all(self, event: str | None = None) -> None:
        """Remove the handlers of one event, or of all."""
        for each in EVENTS if event is None else (event,):
            self._of(each).clear()

    async def emit(self, event: str, payload: dict[str, Any]) -> dict[str, Any]:
        """Return `event`, `handled`, each handler's `results` and, if any failed, `errors`."""
        results = []
        for handler in handlers_of(self, event):
            results.append(await outcome(handler, payload))
            if not (results[-1]["success"] or self.continue_on_error):
                break
        emitted = {"event": event, "handled": bool(results), "results": results}
        errors = [each for each in results if not each["success"]]
        return emitted | {"errors": errors} if errors else emitted

    def _of(self, event: str) -> list[Handler]:
        if event not in self._handlers:
            raise ValueError(f"{event!r} is not an escrow event. They are {', '.join(EVENTS)}.")
        return self._handlers[event]


def handlers_of(hooks: EscrowHooks, event: str) -> list[Handler]:
    return list(hooks._of(event))


async def outcome(handler: Handler, payload: dict[str, Any]) -> dict[str, Any]:
    try:
        result = handler(payload)
        return {"success": True, "result": await result if inspect.isawaitable(result) else result}
    except Exception as error:  # noqa: BLE001 (a handler's failure is a result)
        return {"success": False, "error": str(error) or type(error).__name__}
