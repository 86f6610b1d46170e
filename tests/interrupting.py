"""Raises `KeyboardInterrupt` at each successive place where CPython would deliver Ctrl-C."""

import dis
import gc
import itertools
import sys
from pathlib import Path

import trio

import wgrt

_OURS = (str(Path(wgrt.__file__).parent), str(Path(__file__).parent))


def _is_ours(frame):
    return frame.f_code.co_filename.startswith(_OURS) and frame.f_code.co_filename != __file__


def _is_starting(frame):
    """False for a generator that is being resumed or closed."""
    opcode, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return dis.opname[opcode] == "RESUME" and argument & 3 == 0


def _is_place(frame, event):
    """The start of a function or the end of a call to C, in our code or directly from it."""
    if event == "call":
        return _is_starting(frame) and (_is_ours(frame) or _is_ours(frame.f_back))
    # Calling a class is a call to C, which the profiler does not report.
    is_constructed = event == "return" and frame.f_code.co_name == "__init__"
    return (event == "c_return" or is_constructed) and _is_ours(frame)


class Interrupt:
    """Strikes once inside its block, and keeps the exception with its frames, as a REPL does."""

    def __init__(self, place):
        self._places_left = place
        self.where = self._caught = None

    def __enter__(self):
        self._root = sys._getframe(1)
        # A collection would run other libraries' finalizers, which lose the interrupt.
        gc.disable()
        sys.setprofile(self._watch)

    def __exit__(self, kind, error, traceback):
        sys.setprofile(None)
        gc.enable()
        self._caught = error
        if self.where is not None:
            assert kind is KeyboardInterrupt, f"the interrupt {self.where} became {error!r}"
            return True

    def _watch(self, frame, event, argument):
        if frame.f_code.co_filename == __file__ or not self._is_inside(frame):
            return
        if trio.lowlevel.in_trio_task() and trio.lowlevel.currently_ki_protected():
            return
        if _is_place(frame, event):
            self._places_left -= 1
            if self._places_left < 0:
                self.where = f"at {event} in {frame.f_code.co_qualname}, line {frame.f_lineno}"
                raise KeyboardInterrupt(self.where)

    def _is_inside(self, frame):
        """False in an event loop, and in its other tasks."""
        while frame is not None and frame is not self._root:
            frame = frame.f_back
        return frame is not None


def interrupts():
    """One for each place, until the code in the block gets to its end."""
    for place in itertools.count():
        interrupt = Interrupt(place)
        yield interrupt
        if interrupt.where is None:
            assert place > 0
            return


def finalizers_run_by(function):
    """The Python functions of wgrt, wgpu and `weakref` that run below the C `function`."""
    calls = []

    def watch(frame, event, argument):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if event == "call" and package in ("wgrt", "wgpu", "weakref"):
            calls.append(frame.f_code.co_qualname)

    sys.setprofile(watch)
    try:
        function()
    finally:
        sys.setprofile(None)
    return calls
