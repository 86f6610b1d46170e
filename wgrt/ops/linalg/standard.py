"""The products of `wgrt.xp`, with NumPy's promotion."""

from functools import partial

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops import rules
from wgrt.ops.linalg import plan_matmul, products

_SHADERS = (*products.SHADERS, "matmul/matrix")
_plan_matmul = partial(plan_matmul, common=rules.numpy_dtype)


@builtin(_plan_matmul, *_SHADERS, inputs=2, listed=False)
def matmul(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.matmul`."""
