"""`gelu`, whose two forms are each a row of the table of operations."""

from typing import Any, Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import F64
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import FLOATS, define, in_stages
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula
from wgrt.planning.tensor import Tensor

_erf_form_in_f64 = in_stages(
    "gelu_from_factors_F64({0}, {1}, {2})",
    ("normal_tail_F64({0})", F64),
    ("normal_decay_F64({0})", F64),
)


def _tanh_form(x: Formula) -> Formula:
    decay = "gelu_decay_f32(gelu_head_f32({0}), gelu_tail_f32({0}))"
    code = Code(f"gelu_from_decay_f32({{0}}, {decay})", ("math/gelu_tanh_f32",))
    return Apply(code, (x,), x.dtype)


def _tanh_form_in_f64(x: Formula) -> Formula:
    def stage(expression: str, *arguments: Formula) -> Formula:
        return Apply(Code(expression, ("math/gelu_tanh_F64",)), arguments, F64)

    head, tail = stage("gelu_head_F64({0})", x), stage("gelu_tail_F64({0})", x)
    return stage("gelu_from_decay_F64({0}, {1})", x, stage("gelu_decay_F64({0}, {1})", head, tail))


_FORMS = {
    "none": define("gelu", "x", FLOATS, "gelu_T(x)", F64=_erf_form_in_f64),
    "tanh": define("gelu_tanh", "x", FLOATS, _tanh_form, F64=_tanh_form_in_f64),
}


def _plan(builder: Builder, x: Tensor, approximate: Any) -> Tensor:
    return _FORMS[rules.one_of(approximate, "approximate", list(_FORMS))].plan(builder, x=x)


@builtin(_plan, "elementwise")
def gelu(
    x: Input, approximate: Literal["none", "tanh"] = "none", *, out: Buffer | None = None
) -> Buffer:
    """`x * (1 + erf(x / sqrt(2))) / 2`.

    With `approximate="tanh"`, as in GPT-2, the erf is `tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))`.
    Both keep their relative accuracy in the negative tail.
    """
