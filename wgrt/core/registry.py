"""Kernels by name."""

import difflib
from typing import TYPE_CHECKING

from wgrt.errors import ArgumentError, UnknownKernelError

if TYPE_CHECKING:
    from wgrt.core.kernel import Kernel

# Those that start with an underscore serve `Buffer`'s methods, and are not listed.
builtins: "dict[str, Kernel]" = {}
_custom: "dict[str, Kernel]" = {}


def lookup(name: str) -> "Kernel":
    """The kernel registered as `name`."""
    if not isinstance(name, str):
        raise ArgumentError(f"expected a kernel, a pipeline or a name, not {type(name).__name__}")
    kernel = _custom.get(name) or (None if name.startswith("_") else builtins.get(name))
    if kernel is None:
        names = kernels()
        near = difflib.get_close_matches(name.lower(), names) or [n for n in names if name in n][:3]
        hint = f"did you mean {' or '.join(map(repr, near))}?" if near else "see wgrt.kernels()"
        raise UnknownKernelError(f"no kernel is named {name!r}; {hint}")
    return kernel


def kernels() -> list[str]:
    """Every registered name, sorted."""
    return sorted([*(name for name in builtins if not name.startswith("_")), *_custom])


def add(name: str, kernel: "Kernel") -> None:
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"a kernel is registered under a non-empty string, not {name!r}")
    if name in builtins:
        raise ArgumentError(f"{name!r} is a built-in kernel and cannot be replaced")
    _custom[name] = kernel


def unregister(name: str) -> None:
    """Removes a custom kernel's name. Work that is already queued is not affected."""
    lookup(name)
    if _custom.pop(name, None) is None:
        raise ArgumentError(f"{name!r} is a built-in kernel and cannot be unregistered")


def clear_registry() -> None:
    """Removes every custom kernel's name."""
    _custom.clear()
