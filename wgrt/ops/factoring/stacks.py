"""What every factorization asks of its argument: a stack of float or complex matrices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from wgrt.dtypes import DType, accumulator_of
from wgrt.errors import LimitError, ShapeError
from wgrt.ops import rules
from wgrt.planning import splitting
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, format_bytes


@dataclass(frozen=True)
class Stack:
    batch: Shape
    rows: int
    columns: int
    # That of the results. Integers and bool give f32, as they do in all of `xp`.
    dtype: DType

    @property
    def count(self) -> int:
        return math.prod(self.batch)

    @property
    def working_dtype(self) -> DType:
        """f16 is factored in f32, and rounded once."""
        return accumulator_of(self.dtype)


def stack_of(x: Tensor, name: str = "x", is_square: bool = False) -> Stack:
    if x.ndim < 2 or (is_square and x.shape[-2] != x.shape[-1]):
        wanted = "square matrices" if is_square else "matrices"
        raise ShapeError(f"{name} must have {wanted} in its last two axes, but has shape {x.shape}")
    return Stack(x.shape[:-2], x.shape[-2], x.shape[-1], rules.numpy_dtype(x, 0.0))


def matrices_per_binding(target: Target, stack: Stack, nbytes: int) -> int:
    """How many matrices fit a binding, if the largest tensor of each has `nbytes`.

    A factorization reaches all of its matrix at every step, so only the stack is ever cut.
    """
    room = splitting.capacity(target) - target.alignment
    if nbytes > room:
        raise LimitError(
            f"a {stack.rows}x{stack.columns} matrix needs {format_bytes(nbytes)} in one binding, "
            f"and the device's max-storage-buffer-binding-size is {target.max_binding:,} bytes"
        )
    return room // max(nbytes, 1)


def groups(count: int, most: int) -> Iterator[range]:
    return (range(start, min(start + most, count)) for start in range(0, count, most))
