"""Knowing that a `with` block is over, even if Ctrl-C kept its `__exit__` from running.

An interrupt can strike on the first instruction of `__exit__`, so no cleanup code is sure to run.
But a `with` statement looks up `__exit__` before it calls `__enter__`, holds what it got, and
drops that when it ends, however it ends. So a block is over once that object is gone.
"""

import functools
import opcode
import sys
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

# The instructions with which a `with` statement looks its methods up, by Python's version.
_LOOKUPS = {opcode.opmap.get(name) for name in ("BEFORE_WITH", "BEFORE_ASYNC_WITH", "LOAD_SPECIAL")}


class _Statements(threading.local):
    """The `with` statements that last began to enter and to exit. Each is known by a token."""

    entering: "tuple[weakref.ref[functools.partial[Any]], int, object] | None" = None
    exiting: object = None


_latest = _Statements()


class _TrackedExit:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, manager: object, owner: type | None = None) -> Callable[..., Any]:
        if manager is None:
            return self._method
        caller = sys._getframe(1)
        if caller.f_code.co_code[caller.f_lasti] not in _LOOKUPS:
            return types.MethodType(self._method, manager)
        # Not a bound method, which Python would drop before the call and not after it.
        token = object()
        bound = functools.partial(self._exit, token, manager)
        _latest.entering = weakref.ref(bound), id(manager), token
        return bound

    def _exit(self, token: object, *arguments: Any) -> Any:
        _latest.exiting = token
        return self._method(*arguments)


def tracked_exit(method: Method) -> Method:
    """Decorates the `__exit__` or `__aexit__` of a context manager that makes a `Block`."""
    return cast(Method, _TrackedExit(method))


class Block:
    """One run of a `with` block. Make it first thing in `manager`'s `__enter__`.

    Without a `with` statement, as under `ExitStack`, it is open until `close` is called.
    """

    __slots__ = ("_exit", "_is_closed", "_token")

    def __init__(self, manager: object) -> None:
        latest, _latest.entering = _latest.entering, None
        self._exit, self._token, self._is_closed = None, object(), False
        if latest is not None and latest[1] == id(manager) and latest[0]() is not None:
            self._exit, _, self._token = latest

    def is_abandoned(self) -> bool:
        """Whether its `with` statement ended without closing it."""
        return self._exit is not None and self._exit() is None and not self._is_closed

    def is_exiting(self) -> bool:
        """For an `__exit__`, before it awaits: whether this block's own statement called it."""
        return self._token is _latest.exiting

    def is_open(self) -> bool:
        return not (self.is_abandoned() or self._is_closed)

    def close(self) -> None:
        self._is_closed = True
