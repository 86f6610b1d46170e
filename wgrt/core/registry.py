"""Kernels by name."""

import difflib
from collections.abc import Sequence
from typing import Any

from wgrt.core.arguments import Out
from wgrt.core.kernel import Kernel
from wgrt.core.upward import upward
from wgrt.core.work import Work, submit_work
from wgrt.errors import ArgumentError, UnknownKernelError
from wgrt.scheduler.command import Command

# The built-ins of the first release. This never grows: programs may already register a kernel of
# their own under any other name, and it then hides the built-in from `lookup`.
_RESERVED = """
    _fill _slice _write abs add argmax argmin blur cast clip concatenate conv2d copy div dot
    elementwise_add elementwise_div elementwise_mul elementwise_sub exp gelu grayscale
    layer_norm log lut matmul maximum minimum mul neg reduce_max reduce_mean reduce_min
    reduce_sum relu reshape resize scalar_mul sharpen sigmoid softmax sqrt sub take tanh
    transpose
""".split()  # noqa: SIM905

# Those that start with an underscore serve `Buffer`'s methods, and are not listed.
builtins: dict[str, Kernel] = {}
_custom: dict[str, Kernel] = {}


def lookup(name: str) -> Kernel:
    """The kernel registered as `name`."""
    if not isinstance(name, str):
        raise ArgumentError(f"expected a kernel, a pipeline or a name, not {type(name).__name__}")
    kernel = _custom.get(name) or (None if name.startswith("_") else builtins.get(name))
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
    return sorted({name for name in builtins if not name.startswith("_")} | _custom.keys())


def register(kernel: Kernel, name: str | None = None) -> Kernel:
    """Lets `submit` find `kernel` by name. It replaces a custom kernel of that name.

    The names of the built-ins of version 0.1.0 are refused. A later built-in gives way, and stays
    in `wgrt.ops`.
    """
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"register: expected a wgrt.Kernel, not {type(kernel).__name__}")
    name = kernel.name if name is None else name
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"a kernel is registered under a non-empty string, not {name!r}")
    if name in _RESERVED:
        raise ArgumentError(f"{name!r} is a built-in kernel and cannot be replaced")
    _custom[name] = kernel
    return kernel


def unregister(name: str) -> None:
    """Removes a custom kernel's name. Work that is already queued is not affected."""
    lookup(name)
    if _custom.pop(name, None) is None:
        raise ArgumentError(f"{name!r} is a built-in kernel and cannot be unregistered")


def clear_registry() -> None:
    """Removes every custom kernel's name."""
    _custom.clear()


def _submit_builtin(
    name: str, inputs: Sequence[Any], out: Out, params: dict[str, Any]
) -> Command[Any]:
    return submit_work(builtins[name], inputs, out, params)


upward.submit_builtin = _submit_builtin
