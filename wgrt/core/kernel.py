"""`Kernel`: the type of built-in and custom kernels alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from wgrt.core import arguments, registry
from wgrt.core.channel import Channel
from wgrt.core.work import Work
from wgrt.errors import ArgumentError


class Kernel(Work):
    """Calling a kernel submits it and returns its output."""

    # The WGSL.
    source: str
    # The names of the buffers that it takes, in order.
    inputs: tuple[str, ...]
    # The keyword parameters, each with its default or `inspect.Parameter.empty`.
    params: Mapping[str, Any]

    def _on_device(
        self, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        # An array that is given for a parameter is a value, and stays on the host.
        return arguments.on_device(inputs, channel), {
            name: arguments.on_device(value, channel) if name in self.inputs else value
            for name, value in params.items()
        }

    def __repr__(self) -> str:
        return f"<wgrt.Kernel {self.name}({', '.join((*self.inputs, *self.params))})>"


def register(kernel: Kernel, name: str | None = None) -> Kernel:
    """Lets `submit` find `kernel` by name. It replaces a custom kernel, and never a built-in."""
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"register: expected a wgrt.Kernel, not {type(kernel).__name__}")
    registry.add(kernel.name if name is None else name, kernel)
    return kernel
