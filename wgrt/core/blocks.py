"""Knowing that a `with` block is over, even if Ctrl-C kept its `__exit__` from running.

An interrupt can strike on the first instruction of `__exit__`, so no cleanup code is sure to run.
But a `with` statement looks up `__exit__` before it calls `__enter__`, holds what it got, and
drops that when it ends, however it ends. So a block is over once that object is gone.
"""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class _LatestLookup(threading.local):
    exit: "weakref.ref[functools.partial[Any]] | None" = None


_latest = _LatestLookup()


class _TrackedExit:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, manager: object, owner: type | None = None) -> Callable[..., Any]:
        if manager is None:
            return self._method
        # Not a bound method, which Python would drop before the call and not after it.
        bound = functools.partial(self._method, manager)
        _latest.exit = weakref.ref(bound)
        return bound


def tracked_exit(method: Method) -> Method:
    """Decorates the `__exit__` or `__aexit__` of a context manager that makes a `Block`."""
    return cast(Method, _TrackedExit(method))


class Block:
    """One run of a `with` block. Make it first thing in `manager`'s `__enter__`.

    Without a `with` statement, as under `ExitStack`, it is open until `close` is called.
    """

    __slots__ = ("_exit", "_is_closed")

    def __init__(self, manager: object) -> None:
        latest, _latest.exit = _latest.exit, None
        bound = None if latest is None else latest()
        self._exit = latest if bound is not None and bound.args[0] is manager else None
        self._is_closed = False

    def is_abandoned(self) -> bool:
        """Whether its `with` statement ended without closing it."""
        return self._exit is not None and self._exit() is None and not self._is_closed

    def is_open(self) -> bool:
        return not (self.is_abandoned() or self._is_closed)

    def close(self) -> None:
        self._is_closed = True
