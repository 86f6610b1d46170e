"""`Kernel`: the type of built-in and custom kernels alike."""

import copy
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

from wgrt.core.arguments import Arguments, upload_arrays
from wgrt.core.custom import ShaderPlanner
from wgrt.core.custom_options import Extent, Outputs, Samplers
from wgrt.core.refills import Refill, take_numbers
from wgrt.core.work import Prepared, Work
from wgrt.errors import ArgumentError, Error, ShaderError, named
from wgrt.language import tokens
from wgrt.language.reflection import reflect
from wgrt.plan import Listing
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine

# The built-ins of the first release. This never grows: programs may already register a kernel of
# their own under any other name, and it then hides the built-in from `lookup`.
_RESERVED = """
    _fill _slice _write abs add argmax argmin blur cast clip concatenate conv2d copy div dot
    elementwise_add elementwise_div elementwise_mul elementwise_sub exp gelu grayscale
    layer_norm log lut matmul maximum minimum mul neg reduce_max reduce_mean reduce_min
    reduce_sum relu reshape resize scalar_mul sharpen sigmoid softmax sqrt sub take tanh
    transpose
""".split()  # noqa: SIM905

# Users' kernels, which `registry` finds.
registered: "dict[str, Kernel]" = {}


class Kernel(Work):
    """A WGSL compute shader. Calling a kernel submits it and returns its output.

    Its `read` storage bindings are the inputs, in (group, binding) order, and its `read_write` ones
    the outputs. Its uniforms' fields and its overrides are keyword parameters.

    A buffer passed in `out=` keeps its contents, and must be passed for the bindings named in
    `inout`. Any other output starts at zero, and is like the first input unless `outputs` gives its
    `Spec`. At least one invocation runs for each WGSL element of the first output, with x on the
    last axis, unless `threads` or `workgroups` gives x, (x, y) or (x, y, z), here or in a call.

    Those three may be functions. They get the specs of the inputs and then of `inout`, and the
    parameters by name. Their answers are cached.

    A texture takes an (H, W) or (H, W, C) buffer, and is an output if it is written. `sampler`,
    here or in a call, is a filter ("linear", "nearest"), an edge ("clamp", "repeat", "mirror"), a
    tuple of both, or a dict of those by the samplers' names.
    """

    # The WGSL.
    source: str
    # The names of the buffers that it takes, in order.
    inputs: tuple[str, ...]
    # The keyword parameters, each with its default or `inspect.Parameter.empty`.
    params: Mapping[str, Any]
    # What errors call the source.
    _file = "<source>"
    # Whether each number that it is given only counts as the values of an array.
    _numbers_are_operands = False

    def __init__(
        self,
        source: str,
        *,
        name: str | None = None,
        entry_point: str | None = None,
        outputs: Outputs = None,
        inout: Sequence[str] = (),
        threads: Extent = None,
        workgroups: Extent = None,
        sampler: Samplers = None,
    ) -> None:
        super().__init__()
        if not isinstance(source, str):
            raise ArgumentError(
                f"Kernel: source is WGSL text, not {type(source).__name__}; "
                "Kernel.from_file reads a path"
            )
        for option, text in (("name", name), ("entry_point", entry_point)):
            if text is not None and not (isinstance(text, str) and text):
                raise ArgumentError(f"Kernel: {option} must be a non-empty string, not {text!r}")
        if not isinstance(inout, str | tuple | list):
            raise ArgumentError(f"Kernel: inout is a tuple of names, not {inout!r}")
        inout = (inout,) if isinstance(inout, str) else tuple(inout)
        extent = {"threads": threads, "workgroups": workgroups}
        self._options: dict[str, Any] = dict(
            extent, name=name, entry_point=entry_point, outputs=outputs, inout=inout
        )
        self.source, self.name = source, name or "Kernel"
        try:
            reflection = reflect(Listing(self._file, source.removeprefix("\ufeff")), entry_point)
            self.name = name or reflection.entry.name
            self._custom = planner = ShaderPlanner(
                reflection, self.name, outputs, inout, extent, sampler
            )
        except Error as error:
            raise named(self.name, error) from None
        if sampler is not None:
            self._options["sampler"] = copy.deepcopy(sampler)
        self.inputs = tuple(resource.name for resource in planner.inputs)
        self.params = MappingProxyType(planner.parameters.defaults)

    @staticmethod
    def from_file(path: str | os.PathLike[str], **options: Any) -> "Kernel":
        """Reads UTF-8 WGSL, and takes the options of `Kernel`. It is named after the file."""
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"from_file: expected a path, not {type(path).__name__}")
        tokens.check_size(os.path.getsize(path))
        try:
            with open(path, encoding="utf-8") as file:
                source = file.read(tokens.MAX_SOURCE_BYTES + 1)
        except UnicodeDecodeError as error:
            raise ShaderError(f"{path}: WGSL is UTF-8, and this is not: {error}") from None
        name = options.pop("name", None) or options.get("entry_point") or Path(path).stem
        return _read_from(os.fspath(path), source, {**options, "name": name})

    def __reduce__(self) -> Any:
        return _read_from, (self._file, self.source, self._options)

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        try:
            return self._custom.plan(builder, inputs, params, out)
        except Error as error:
            raise named(self.name, error) from None

    def _find_plan(self, arguments: Arguments) -> Prepared:
        if not self._numbers_are_operands:
            return super()._find_plan(arguments)
        key, numbers = take_numbers(self.name, arguments)
        refill = self._refills.get(key)
        prepared = None if refill is None else refill.with_numbers(numbers)
        if prepared is None:
            prepared, builder, visible = self._plan_afresh(arguments)
            if refill is None and numbers:
                self._remember(self._refills, key, Refill(prepared, builder, visible, numbers))
        self._remember(self._plans, arguments.key, prepared)
        return prepared

    @cached_property
    def _refills(self) -> dict[Any, Refill]:
        return {}

    def _upload(
        self, engine: Engine, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        # An array that is given for a parameter is a value, and stays on the host.
        return upload_arrays(inputs, engine, channel), {
            name: upload_arrays(value, engine, channel) if name in self.inputs else value
            for name, value in params.items()
        }

    def __repr__(self) -> str:
        return f"<wgrt.Kernel {self.name}({', '.join((*self.inputs, *self.params))})>"


def _read_from(file: str, source: str, options: dict[str, Any]) -> Kernel:
    kernel: Kernel = Kernel.__new__(Kernel)
    kernel._file = file
    Kernel.__init__(kernel, source, **options)
    return kernel


def numbers_are_operands(kernel: Kernel) -> bool:
    return kernel._numbers_are_operands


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
    registered[name] = kernel
    return kernel
