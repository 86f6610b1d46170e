"""What a row of the table of operations is, and how it becomes a formula and a kernel."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeAlias

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin, Input, Operand, builtin
from wgrt.dtypes import DType, carrier_of, dtype_name
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Scalar, broadcast
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape
from wgrt.wgsl import loader

ALL, NUMBERS, ORDERED, REALS, FRACTIONS, FLOATS = "biufc", "iufc", "biuf", "iuf", "fc", "f"

Signature = ParamSpec("Signature")
# Gives the dtype in which tensors and numbers meet: `rules.result_dtype` or `rules.numpy_dtype`.
Common: TypeAlias = Callable[..., DType]
# From a call's tensors and numbers, and the shape that they broadcast to, to formulas.
Promotion: TypeAlias = Callable[[Sequence[Any], Shape, Common], list[Formula]]
# An expression over the operands' names, in which T is their carrier; or a function of formulas.
Definition: TypeAlias = str | Callable[..., Formula]


def as_formulas(values: Sequence[Any], shape: Shape, dtype: DType) -> list[Formula]:
    return [
        cast(broadcast(value, shape), dtype)
        if isinstance(value, Tensor)
        else Scalar(hostdata.as_scalar(value, dtype, "the scalar"), dtype, value)
        for value in values
    ]


def to_common_dtype(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    return as_formulas(values, shape, common(*values))


@dataclass(frozen=True, eq=False)
class Row:
    operands: tuple[str, ...]
    # Those of the dtypes that it computes in, as NumPy's letters.
    kinds: str
    definition: Definition
    # For those that differ: by the name of a dtype, or else its carrier, or else its kind.
    special: Mapping[str, Definition]
    promote: Promotion
    # From the dtype that it computes in to that of its result.
    result: Callable[[DType], DType]

    def __call__(self, *arguments: Formula) -> Formula:
        dtype = arguments[-1].dtype
        keys = dtype_name(dtype), carrier_of(dtype), dtype.kind
        own = next(filter(None, map(self.special.get, keys)), self.definition)
        if not isinstance(own, str):
            return own(*arguments)
        return Apply(_code(own, self.operands, carrier_of(dtype)), arguments, self.result(dtype))

    def plan(self, builder: Builder, **inputs: Any) -> Tensor:
        values = list(inputs.values())
        shape = rules.shape_of(values)
        arguments = self.promote(values, shape, rules.result_dtype)
        rules.require_kind(arguments[-1].dtype, " and ".join(inputs), self.kinds)
        return builder.evaluate(self(*arguments), shape)


@functools.cache
def _code(expression: str, operands: tuple[str, ...], carrier: str) -> Code:
    expression = loader.with_types(expression, {"T": carrier})
    return Code(
        re.sub(rf"\b({'|'.join(operands)})\b", lambda m: f"{{{operands.index(m[0])}}}", expression)
    )


def in_stages(last: str, *stages: tuple[str, DType]) -> Callable[[Formula], Formula]:
    """For what is too much for one shader in software f64: a formula is cut only between steps.

    Each stage is an expression of the operand, {0}. `last` has their values too, from {1}.
    """

    def build(x: Formula) -> Formula:
        values = (Apply(Code(expression), (x,), dtype) for expression, dtype in stages)
        return Apply(Code(last), (x, *values), x.dtype)

    return build


def with_long_loop(function: str) -> Callable[[Formula, Formula], Formula]:
    """For `function_T(a, b)`, where some operands make it loop for scores of turns."""

    def build(a: Formula, b: Formula) -> Formula:
        code = Code(f"{function}_{carrier_of(a.dtype)}({{0}}, {{1}})", has_long_loop=True)
        return Apply(code, (a, b), a.dtype)

    return build


OPERATIONS: dict[str, Row] = {}


def define(
    name: str,
    operands: Sequence[str],
    kinds: str,
    definition: Definition,
    *,
    promote: Promotion = to_common_dtype,
    result: Callable[[DType], DType] = lambda dtype: dtype,
    **special: Definition,
) -> Row:
    """Adds a row to the table. `operands` are their names, such as "x" or "ab"."""
    row = OPERATIONS[name] = Row(tuple(operands), kinds, definition, special, promote, result)
    return row


def apply(name: str, *arguments: Formula) -> Formula:
    """An operation of the table, on formulas of one dtype."""
    return OPERATIONS[name](*arguments)


def renamed(
    signature: Callable[Signature, Buffer], name: str, doc: str
) -> Callable[Signature, Buffer]:
    declaration = functools.update_wrapper(functools.partial(signature), signature)
    declaration.__name__ = declaration.__qualname__ = name
    declaration.__doc__ = doc
    return declaration


def rows_like(signature: Callable[Signature, Buffer]) -> Callable[..., Builtin[Signature, Buffer]]:
    """A function that adds a row to the table, and gives its kernel, with that signature."""
    operands = tuple(inspect.signature(signature).parameters)[:-1]

    def row(
        name: str,
        kinds: str,
        definition: Definition,
        doc: str,
        *,
        aliases: Sequence[str] = (),
        **options: Any,
    ) -> Builtin[Signature, Buffer]:
        entry = define(name, operands, kinds, definition, **options)
        declare = builtin(entry.plan, "elementwise", inputs=len(operands), aliases=aliases)
        return declare(renamed(signature, name, doc))

    return row


@rows_like
def unary(x: Input, *, out: Buffer | None = None) -> Buffer:
    """For a row of one operand."""


@rows_like
def binary(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """For a row of two, which broadcast, and of which either may be a number."""


@rows_like
def conditional(condition: Operand, a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """For a row that chooses."""
