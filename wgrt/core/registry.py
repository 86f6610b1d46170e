"""Kernels by name."""

import difflib
from collections.abc import Sequence
from typing import Any

from wgrt.core.arguments import Out
from wgrt.core.kernel import Kernel, registered
from wgrt.core.upward import upward
from wgrt.core.work import Work, submit_work
from wgrt.errors import ArgumentError, UnknownKernelError
from wgrt.scheduler.command import Command

# Those that start with an underscore serve `Buffer`'s methods, and are not listed.
builtins: dict[str, Kernel] = {}


def lookup(name: str) -> Kernel:
    """The kernel registered as `name`."""
    if not isinstance(name, str):
        raise ArgumentError(f"expected a kernel, a pipeline or a name, not {type(name).__name__}")
    kernel = registered.get(name) or (None if name.startswith("_") else builtins.get(name))
    if kernel is None:
        names = kernels()
        near = difflib.get_close_matches(name.lower(), names) or [n for n in names if name in n][:3]
        near.sort(key=lambda each: not each.startswith(name))
        hint = f"did you mean {' or '.join(map(repr, near))}?" if near else "see wgrt.kernels()"
        raise UnknownKernelError(f"no kernel is named {name!r}; {hint}")
    return kernel


def as_work(work: Work | str) -> Work:
    return work if isinstance(work, Work) else lookup(work)


def find_builtin(name: str) -> Kernel:
    """What a built-in's pickle calls, so that no user's kernel is loaded in its place."""
    if name not in builtins:
        raise UnknownKernelError(f"this version of wgrt has no built-in kernel {name!r}")
    return builtins[name]


def kernels() -> list[str]:
    """Every registered name, sorted."""
    return sorted({name for name in builtins if not name.startswith("_")} | registered.keys())


def unregister(name: str) -> None:
    """Removes a custom kernel's name. Work that is already queued is not affected."""
    lookup(name)
    if registered.pop(name, None) is None:
        raise ArgumentError(f"{name!r} is a built-in kernel and cannot be unregistered")


def clear_registry() -> None:
    """Removes every custom kernel's name."""
    registered.clear()


def _submit_builtin(
    name: str, inputs: Sequence[Any], out: Out, params: dict[str, Any]
) -> Command[Any]:
    return submit_work(builtins[name], inputs, out, params)


upward.submit_builtin = _submit_builtin
