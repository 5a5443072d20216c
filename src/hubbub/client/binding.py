"""Makes methods of operations, so that type checkers and help() see their real signatures."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any, Concatenate, Generic, ParamSpec, overload

    from hubbub.client.asynchronous import AsyncClient
    from hubbub.client.blocking import Client
    from hubbub.client.link.request import Steps, T
    from hubbub.client.link.session import Session

    P = ParamSpec("P")

    class Private(Generic[P, T]):
        def __init__(self, operation: Callable[Concatenate[Session, P], Steps[T]]) -> None: ...
        @overload
        def __get__(self, client: Client, owner: type) -> Callable[P, T]: ...
        @overload
        def __get__(
            self, client: AsyncClient, owner: type
        ) -> Callable[P, Coroutine[Any, Any, T]]: ...
        def __get__(self, client: object, owner: type) -> object: ...
else:

    def Private(operation):  # noqa: N802
        """Return a method for both app clients. It blocks or not as their connection does."""

        def method(self, /, *args, **kwargs):
            return self._connection.run(operation(self._session, *args, **kwargs))

        return method


def blocking(
    operation: Callable[Concatenate[Session, P], Steps[T]],
) -> Callable[Concatenate[Client, P], T]:
    if isinstance(operation, _Unloaded):
        return operation

    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._connection.run(operation(self._session, *args, **kwargs))

    _describe(method, operation)
    return method


def awaitable(
    operation: Callable[Concatenate[Session, P], Steps[T]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._connection.run(operation(self._session, *args, **kwargs))

    _describe(method, operation)
    return method


def _describe(method: Callable[..., object], operation: Callable[..., object]) -> None:
    # help() shows the operation's own annotations, in which sessions and steps would be noise.
    annotations = operation.__annotations__
    if annotations.pop("self", None):
        annotations["return"] = annotations["return"].removeprefix("Steps[").removesuffix("]")
    # What functools.update_wrapper does. Importing that would add a tenth to a hook's time.
    for name in ("__module__", "__name__", "__qualname__", "__doc__", "__annotations__"):
        setattr(method, name, getattr(operation, name))
    method.__dict__["__wrapped__"] = operation


class Deferred:
    """Stands in for a module of operations that a client loads only once one of them is used."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> _Unloaded:
        return _Unloaded(self._module, name)


class _Unloaded:
    """An operation that loads on use. As a method, it then puts the real one in its place."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def _load(self) -> Any:
        return getattr(__import__(self._module, fromlist=[self._name]), self._name)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._load()(*args, **kwargs)

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner = owner

    def __get__(self, client: object, owner: type | None = None) -> object:
        method = blocking(self._load())
        setattr(self._owner, self._name, method)
        return method.__get__(client, owner)
