"""What `Buffer` and `Device` need from the modules that import them.

A buffer's operators run kernels, which take buffers, and a device has a stream, which has a device.
Each entry is filled in by the module that it names, before anything can ask for it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from wgrt.core.handles import Viewed
from wgrt.runtime.engine import Engine
from wgrt.scheduler.command import Command


class _Upward:
    # From `registry`. It takes a built-in's name, then the inputs, `out` and the parameters.
    submit_builtin: Callable[[str, Sequence[Any], Any, dict[str, Any]], Command[Any]]
    # From `stream`.
    make_default_stream: Callable[[Engine], Any]
    # From `xp.array_object`. A call that is given an array gives arrays.
    array_class: type[Viewed]


upward = _Upward()
