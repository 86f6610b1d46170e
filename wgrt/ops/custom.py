"""Custom kernels made from expressions. Each is a formula, so it fuses like a built-in."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.custom_limits import LoopWarning
from wgrt.core.custom_params import REQUIRED, check_names, match_arguments
from wgrt.core.kernel import Kernel
from wgrt.core.work import Work
from wgrt.dtypes import BOOL, F16, F32, U32, DType, accumulator_of, as_dtype, carrier_of
from wgrt.errors import ArgumentError, Error, LimitError, named
from wgrt.language.snippets import Snippet
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import as_formulas
from wgrt.ops.reduction.passes import Combination, combine_axes
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.delivery import Results, deliver
from wgrt.planning.formulas import Apply, Argument, Code, Formula, Scalar
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

Params: TypeAlias = Mapping[str, float] | Sequence[str]


def elementwise(
    expression: str,
    inputs: Sequence[str] = ("x",),
    params: Params = (),
    *,
    name: str | None = None,
    dtype: npt.DTypeLike | None = None,
    definitions: str = "",
) -> Kernel:
    """A kernel that computes a WGSL expression for each element of its inputs, which broadcast.

    `params` maps names to defaults, or lists names that have none. Inputs, parameters and
    literals are promoted as for `add` to one type, which the expression can call `T`; f16 is
    computed in f32, and narrow integers in 32 bits. The value is converted to `dtype`, by default
    the promoted one. `definitions` holds functions, consts and structs for the expression to use.

    In 64 bits an expression has operators and common functions, and the rest is a `DTypeError`.
    """
    return _Elementwise(expression, inputs, params, name, dtype, definitions)


def reduction(
    map: str,
    combine: str,
    identity: float,
    inputs: Sequence[str] = ("x",),
    params: Params = (),
    *,
    name: str | None = None,
    dtype: npt.DTypeLike | None = None,
    definitions: str = "",
) -> Kernel:
    """A kernel that computes `map` as `elementwise` does, and folds the values with `combine`.

    `combine` is an expression over `a` and `b`. It must be associative and commutative, and leave
    a value unchanged when the other is `identity`; for integers, an infinite identity stands for
    the extreme value. Values are combined in `dtype`, which by default has at least 32 bits.
    The kernel takes `axis=None` and `keepdims=False`, like `reduce_sum`.
    """
    return _Reduction(combine, identity, map, inputs, params, name, dtype, definitions)


class _Elementwise(Kernel):
    _kind, _role = "elementwise", "expression"
    _call_options: Mapping[str, Any] = {}

    def __init__(
        self, expression: str, inputs: Any, params: Any, name: Any, dtype: Any, definitions: str
    ) -> None:
        Work.__init__(self)
        self.name, self.source = name or self._kind, expression
        try:
            check_text(name=self.name, **{self._role: expression}, definitions=definitions)
            self.inputs = names_argument(inputs, "inputs")
            self._numbers_are_operands = not self._call_options
            self._defaults = _defaults(params)
            self.params = MappingProxyType({**self._defaults, **self._call_options})
            names = names_argument([*self.inputs, *self._defaults], "inputs and params")
            check_names(names, ("out", *self._call_options))
            if not self.inputs:
                raise ArgumentError("inputs must name at least one")
            self._dtype = None if dtype is None else as_dtype(dtype)
            if self._dtype is not None:
                rules.require_kind(self._dtype, "dtype", "biuf")
            self._snippet = Snippet(self._role, expression, names, definitions)
        except Error as error:
            raise named(str(self.name), error) from None
        self._arguments = (expression, self.inputs, self._defaults, name, dtype, definitions)
        self._loop_warning = LoopWarning(self.name, self._snippet.has_loop)

    def __reduce__(self) -> Any:
        return type(self), self._arguments

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        try:
            inputs, values = match_arguments(self.inputs, self.params, inputs, params)
            since = builder.begin(self.name)
            result = self._result(builder, self._operands(builder, inputs, values), values)
            self._loop_warning.give(builder.target)
            return deliver(builder, since, result, out)
        except Error as error:
            raise named(self.name, error) from None

    def _result(self, builder: Builder, values: list[Any], options: dict[str, Any]) -> Tensor:
        shape, formula = self._formula(builder, values, self._dtype or self._common_dtype(values))
        return builder.evaluate(formula, shape)

    def _operands(self, builder: Builder, inputs: list[Any], params: dict[str, Any]) -> list[Any]:
        for name, value in zip(self.inputs, inputs, strict=True):
            if not (isinstance(value, Tensor) or hostdata.is_number(value)):
                raise ArgumentError(
                    f"{name} must be a buffer, a NumPy array or a number, "
                    f"not {type(value).__name__}; wgrt.array() converts other data"
                )
        count = len({value for value in inputs if isinstance(value, Tensor)})
        if count >= builder.target.max_bindings:
            raise LimitError(
                f"{count} inputs and an output are past the device's "
                f"max-storage-buffers-per-shader-stage of {builder.target.max_bindings}"
            )
        values = list(inputs)
        for name, default in self._defaults.items():
            if not hostdata.is_number(value := params[name]):
                raise ArgumentError(f"{name} must be a number, not {value!r}")
            # So that `alpha=2` gives the dtype that `alpha=2.5` does.
            is_widened = isinstance(default, float | np.floating) and type(value) is not float
            values.append(hostdata.as_scalar(value, as_dtype(float), name) if is_widened else value)
        return values

    def _common_dtype(self, values: list[Any]) -> DType:
        dtype = rules.result_dtype(*values)
        rules.require_kind(dtype, "inputs and params", "biuf")
        return F32 if self._snippet.needs_floats and dtype.kind != "f" else dtype

    def _formula(self, builder: Builder, values: list[Any], dtype: DType) -> tuple[Shape, Formula]:
        common = self._common_dtype(values)
        if (
            dtype.itemsize == 8
            and common.itemsize < 8
            and common != BOOL
            and np.can_cast(common, dtype)
        ):
            common = dtype
        common = _computed_in(common)
        names = (*self.inputs, *self._defaults)
        for name, value in zip(names, values, strict=True):
            if not isinstance(value, Tensor):
                hostdata.as_scalar(value, common, name)
        shape = rules.shape_of(values)
        # WGSL's own conversions serve among its 32-bit types, and `cast`'s for the rest.
        saturates = common == F32 and dtype.kind != "f" and dtype.itemsize < 4
        is_cast = saturates or dtype == BOOL or 8 in (common.itemsize, dtype.itemsize)
        own = dtype if not is_cast else U32 if common == BOOL else common
        return shape, cast(_call(self._snippet, own, *as_formulas(values, shape, common)), dtype)


def _computed_in(dtype: DType) -> DType:
    return dtype if dtype == BOOL else accumulator_of(dtype)


def _call(snippet: Snippet, dtype: DType, *arguments: Formula) -> Formula:
    # A user's bool is WGSL's own, which buffers cannot hold.
    is_bool = arguments[0].dtype == BOOL
    kind, place = (
        ("bool", "{{{}}} != 0u") if is_bool else (carrier_of(arguments[0].dtype), "{{{}}}")
    )
    function, text = snippet.function(kind, carrier_of(dtype))
    places = ", ".join(map(place.format, range(len(arguments))))
    code = Code(
        f"{function}({places})",
        definitions=text,
        has_loops=snippet.has_loop,
        loops_follow_data=snippet.loops_follow_data,
    )
    return Apply(code, arguments, dtype)


class _Reduction(_Elementwise):
    _kind, _role = "reduction", "map"
    _call_options = MappingProxyType({"axis": None, "keepdims": False})

    def __init__(self, combine: str, identity: float, *arguments: Any) -> None:
        super().__init__(*arguments)
        try:
            check_text(combine=combine)
            if not hostdata.is_real(identity):
                raise ArgumentError(f"identity must be a number, not {identity!r}")
            self._combine = Snippet("combine", combine, ("a", "b"), arguments[-1])
        except Error as error:
            raise named(self.name, error) from None
        self._rule = combine, identity
        self._loop_warning = LoopWarning(
            self.name, self._snippet.has_loop or self._combine.has_loop
        )

    def __reduce__(self) -> Any:
        return type(self), (*self._rule, *self._arguments)

    def _result(self, builder: Builder, values: list[Any], options: dict[str, Any]) -> Tensor:
        promoted = self._common_dtype(values)
        dtype = self._dtype or (F16 if promoted == F16 else accumulator_of(promoted))
        total, identity = _computed_in(dtype), self._rule[1]
        if total.kind in "iu" and abs(identity) == math.inf:
            identity = np.iinfo(total).max if identity > 0 else np.iinfo(total).min
        start = Scalar(hostdata.as_scalar(identity, total, "the identity"), total)
        shape, formula = self._formula(builder, values, total)
        rule = Combination(partial(_call, self._combine, total), start)
        axes, finish = rules.axes_of(options["axis"], shape), cast(Argument(total), dtype)
        return combine_axes(builder, formula, shape, axes, options["keepdims"], rule, finish)


def check_text(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise ArgumentError(f"{name} must be a string, not {type(value).__name__}")


def names_argument(names: Any, what: str) -> tuple[str, ...]:
    is_valid = isinstance(names, tuple | list) and all(
        isinstance(name, str) and name.isidentifier() and name != "T" for name in names
    )
    if not is_valid or len(set(names)) != len(names):
        raise ArgumentError(f"{what} must be a list of distinct names other than T, not {names!r}")
    return tuple(names)


def _defaults(params: Any) -> dict[str, Any]:
    if not isinstance(params, Mapping):
        return dict.fromkeys(names_argument(params or (), "params"), REQUIRED)
    for name, default in params.items():
        if default is not REQUIRED and not hostdata.is_real(default):
            raise ArgumentError(f"the default of {name} must be a number, not {default!r}")
    return dict(params)
