"""`wgrt.pixelwise`: a custom image filter made from an expression."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from wgrt.core import hostdata
from wgrt.core.custom_limits import LoopWarning
from wgrt.core.custom_params import REQUIRED, check_names, match_arguments
from wgrt.core.kernel import Kernel
from wgrt.core.work import Work
from wgrt.dtypes import F32
from wgrt.errors import ArgumentError, Error, named
from wgrt.language.neighbours import PixelSnippet
from wgrt.ops import rules
from wgrt.ops.custom import check_text, names_argument
from wgrt.ops.image import expressions, windows
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results, deliver
from wgrt.planning.formulas import Scalar, scalar
from wgrt.planning.tensor import Tensor

PixelParams: TypeAlias = Mapping[str, float | Sequence[float]] | Sequence[str]


def pixelwise(
    expression: str,
    params: PixelParams = (),
    radius: int = 0,
    *,
    name: str | None = None,
    definitions: str = "",
) -> Kernel:
    """A kernel that computes a WGSL `vec4f` for each pixel of an image, and returns a like image.

    `p` is the pixel as RGBA from 0 to 1, in every layout and dtype. `at(dx, dy)` is the pixel that
    many columns to the right and rows down; edge pixels repeat. Offsets go up to `radius`, at most
    1,024: a literal past it is refused, and a computed one is clamped. `xy` is the pixel's column
    and row, `size` the image's width and height, and `uv` is `(xy + 0.5) / size`.

    `params` maps names to defaults, or lists names that have none. A number is an `f32`, and 2 to
    4 numbers are a vector. `definitions` holds functions, consts and structs, and may call `at`.
    A grey image gets the value's luma. With `linear=True` in a call, colours are linear light.
    """
    return _Pixelwise(expression, params, radius, name, definitions)


class _Pixelwise(Kernel):
    inputs = ("image",)
    _numbers_are_operands = True

    def __init__(self, expression: str, params: Any, radius: Any, name: Any, definitions: str):
        Work.__init__(self)
        self.name, self.source = name or "pixelwise", expression
        try:
            check_text(name=self.name, expression=expression, definitions=definitions)
            self._defaults = _defaults(params)
            self._radius = windows.radius_argument(radius, expressions.MAX_RADIUS)
            names = expressions.names_for(self._defaults, definitions)
            self._snippet = PixelSnippet(expression, names, definitions, self._radius)
        except Error as error:
            raise named(str(self.name), error) from None
        self.params = MappingProxyType({**self._defaults, "linear": False})
        self._arguments = (expression, self._defaults, self._radius, name, definitions)
        self._loop_warning = LoopWarning(self.name, self._snippet.has_loop)

    def __reduce__(self) -> Any:
        return type(self), self._arguments

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        try:
            (image,), values = match_arguments(self.inputs, self.params, inputs, params)
            if not isinstance(image, Tensor):
                raise ArgumentError(
                    f"image must be a buffer or a NumPy array, not {type(image).__name__}; "
                    "wgrt.array() converts other data"
                )
            scalars = {name: self._scalars(name, values[name]) for name in self._defaults}
            linear = rules.flag(values["linear"], "linear")
            since = builder.begin(self.name)
            call = expressions.Call(self._snippet, self._radius, scalars, linear)
            result = expressions.plan(builder, image, call)
            self._loop_warning.give(builder.target)
            return deliver(builder, since, result, out)
        except Error as error:
            raise named(self.name, error) from None

    def _scalars(self, name: str, value: Any) -> list[Scalar]:
        checked, default = _number_or_vector(value, name), self._defaults[name]
        if default is not REQUIRED and np.shape(checked) != np.shape(default):
            wanted = f"{len(default)} numbers" if isinstance(default, tuple) else "a number"
            raise ArgumentError(f"{name} must be {wanted}, as its default is, not {value!r}")
        if isinstance(checked, tuple):
            return [scalar(hostdata.as_scalar(each, F32, name), F32) for each in checked]
        return [Scalar(hostdata.as_scalar(value, F32, name), F32, operand=value)]


def _defaults(params: Any) -> dict[str, Any]:
    is_mapping = isinstance(params, Mapping)
    names = names_argument(list(params) if is_mapping else params or (), "params")
    check_names(names, ("image", "linear", "out"))
    for name in {"p", "at"}.intersection(names):
        raise ArgumentError(f"the parameter {name!r} would hide the pixels; rename it")
    defaults = dict.fromkeys(names, REQUIRED)
    for name, default in params.items() if is_mapping else ():
        if default is not REQUIRED:
            defaults[name] = _number_or_vector(default, f"the default of {name}")
    return defaults


def _number_or_vector(value: Any, name: str) -> Any:
    if hostdata.is_real(value):
        return value
    is_sequence = isinstance(value, tuple | list) or np.ndim(value) == 1
    if not (is_sequence and 2 <= len(value) <= 4 and all(map(hostdata.is_real, value))):
        raise ArgumentError(f"{name} must be a number or 2 to 4 numbers, not {value!r}")
    return tuple(value)
