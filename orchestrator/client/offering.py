"""Makes a method of either client from a function that only says what to ask.

    @operation
    def info(self, id: str, *, caller: Caller | None = None) -> Call[Info]: ...

is `def info(…) -> Info` on `Client`, and `async def info(…) -> Info` on `AsyncClient`, for type
checkers as well as at run time.
"""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_args, overload

from orchestrator.client.calls import Call

P = ParamSpec("P")
T = TypeVar("T")

Method = Callable[..., Any]


class Blocking(ABC):
    @abstractmethod
    def _ask(self, call: Call[T], shape: Any) -> T: ...

    @abstractmethod
    def _follow(self, call: Call[T], shape: Any) -> AbstractContextManager[Iterator[T]]: ...


class Awaiting(ABC):
    @abstractmethod
    async def _ask(self, call: Call[T], shape: Any) -> T: ...

    @abstractmethod
    def _follow(
        self, call: Call[T], shape: Any
    ) -> AbstractAsyncContextManager[AsyncIterator[T]]: ...


class _Offered(ABC, Generic[P, T]):
    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        self._describe: Method = describe
        (self._shape,) = get_args(describe.__annotations__["return"])
        self._methods: dict[bool, Method] = {}

    @abstractmethod
    def _make(self, awaits: bool) -> tuple[Method, object]:
        """The method, and the type that it returns."""

    def _method(self, client: object, owner: type) -> Any:
        awaits = issubclass(owner, Awaiting)
        if awaits not in self._methods:
            method, returns = self._make(awaits)
            signature = inspect.signature(self._describe).replace(return_annotation=returns)
            vars(functools.update_wrapper(method, self._describe))["__signature__"] = signature
            self._methods[awaits] = method
        return self._methods[awaits].__get__(client, owner)


class operation(_Offered[P, T]):  # noqa: N801
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Method: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method(client, owner)

    def _make(self, awaits: bool) -> tuple[Method, object]:
        def blocking(client: Blocking, /, *arguments: object, **options: object) -> object:
            return client._ask(self._describe(client, *arguments, **options), self._shape)

        async def awaiting(client: Awaiting, /, *arguments: object, **options: object) -> object:
            return await client._ask(self._describe(client, *arguments, **options), self._shape)

        return awaiting if awaits else blocking, self._shape


class stream(_Offered[P, T]):  # noqa: N801
    """Its method is a context manager, which is listening by the time of its block."""

    @overload
    def __get__(
        self, client: Blocking, owner: type
    ) -> Callable[P, AbstractContextManager[Iterator[T]]]: ...
    @overload
    def __get__(
        self, client: Awaiting, owner: type
    ) -> Callable[P, AbstractAsyncContextManager[AsyncIterator[T]]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Method: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method(client, owner)

    def _make(self, awaits: bool) -> tuple[Method, object]:
        def following(
            client: Blocking | Awaiting, /, *arguments: object, **options: object
        ) -> object:
            return client._follow(self._describe(client, *arguments, **options), self._shape)

        returns: Any = (
            AbstractAsyncContextManager[AsyncIterator[T]]
            if awaits
            else AbstractContextManager[Iterator[T]]
        )
        return following, returns[self._shape]
