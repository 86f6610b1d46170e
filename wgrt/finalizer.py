"""A finalizer that runs no Python code."""

import operator
from collections.abc import Callable


class Finalizer:
    """Calls `action` when it is dropped, on any thread and under any lock.

    Python discards an interrupt that strikes in a finalizer. So `action` is a C callable, such as
    a `partial` of a built-in method, and no Python code leads to it.
    """

    __slots__ = ("_action",)
    __del__ = property(operator.attrgetter("_action"))

    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action
