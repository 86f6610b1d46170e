"""Locks and changes of state that Ctrl-C cannot leave half done.

CPython raises `KeyboardInterrupt` in three places: at the start of a Python function, after a call
to a C function, and at the end of a loop's turn. So no Python function is sure to run, not even
from a `finally`, while a C function is.
"""

import _thread
import sys
from collections.abc import Callable
from typing import TypeVarTuple

Arguments = TypeVarTuple("Arguments")


class Lock(_thread.RLock):  # type: ignore[misc]
    """For `with`. It is reentrant, because a user's finalizer or signal handler runs anywhere.

    A loop under it goes in a function of its own. From Python 3.12, Ctrl-C at the end of a turn can
    skip the handlers of the loop's own function (python/cpython#130279), and so `__exit__`.
    """

    if sys.version_info >= (3, 14):
        # From 3.14, Ctrl-C can strike between a C `__enter__` and its block, and skip `__exit__`
        # (python/cpython#148874). It cannot when a Python function returns.
        def __enter__(self) -> bool:
            try:
                return self.acquire()
            except BaseException:
                try:  # noqa: SIM105, as `suppress` is Python and could be interrupted too
                    self.release()
                except RuntimeError:
                    # It was still waiting for the lock.
                    pass
                raise


def run_to_end(function: Callable[[*Arguments], None], *arguments: *Arguments) -> None:
    """Calls `function`, and again if it is interrupted. Repeating any part must be harmless."""
    try:
        function(*arguments)
    except BaseException:
        function(*arguments)
        raise
