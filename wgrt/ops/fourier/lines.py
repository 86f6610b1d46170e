"""The lines of an array along one axis, and how a shader is launched on them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wgrt.dtypes import C64, U64, DType, part_of
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Code,
    Formula,
    Leaf,
    Table,
    rewrite_leaves,
    tensor_of,
    with_tensor,
)
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis

# What a launch binds besides its input and its output: two tables of roots.
TABLES = 2
# Of a workgroup whose invocations share nothing.
THREADS = 64
# About those of one complex operation in software f64.
_SOFTWARE_OPERATORS = 200
_FROM_WORD, _TO_WORD = Code("words_of_U64({0})"), Code("U64_from_words({0})")


class Lines(NamedTuple):
    """An array's shape, as the elements before an axis, along it and after it."""

    outer: int
    length: int
    inner: int

    @property
    def size(self) -> int:
        return self.outer * self.length * self.inner

    def with_length(self, length: int) -> "Lines":
        return Lines(self.outer, length, self.inner)

    def at(self, places: range) -> View:
        """Those places of each line. Any past its ends are padding."""
        return View.of(self).select([range(self.outer), places, range(self.inner)])

    def shared(self) -> View:
        """Gives each element its place in its line."""
        return View((axis(self.outer, 0), axis(self.length, 1), axis(self.inner, 0))).simplify()


def longest_line(target: Target, x: Formula, output: Output) -> int:
    """The most elements of a line that can be bound."""
    return splitting.longest_run(target, x, output.tail)


def in_blocks(
    builder: Builder,
    compute: Callable[[Formula, Lines, Output], None],
    x: Formula,
    lines: Lines,
    output: Output,
    scratch_length: int = 0,
) -> None:
    """Calls `compute` on as many whole lines as can be bound, also as lines of `scratch_length`."""
    axes, result_length = ("outer", None, "inner"), output.place.size * lines.length // lines.size
    line_bytes = max(lines.length, result_length, scratch_length) * x.dtype.itemsize

    def run(block: Block, part: Output, x: Part) -> None:
        compute(x.formula, Lines(*x.shape), part)

    splitting.split(
        builder,
        run,
        {"outer": lines.outer, "inner": lines.inner},
        (output, Footprint(lines.with_length(result_length), axes)),
        {"x": (x, Footprint(lines, axes))},
        scratch=[splitting.Scratch(axes, lambda n: n["outer"] * n["inner"] * line_bytes)],
    )


def launch(
    builder: Builder,
    x: Formula,
    size: int,
    output: Output,
    others: Mapping[str, Formula],
    operations: float,
    *,
    shader: str,
    imports: tuple[str, ...] = (),
    may_fuse: bool = True,
    **fields: Any,
) -> None:
    """Runs `shader` on the `size` elements of x, with so many complex `operations` on each.

    A formula that it cannot take in goes through memory.
    """
    target, dtype = builder.target, x.dtype
    is_native = target.computes_natively(dtype)

    def fits(*formulas: Formula) -> bool:
        has_bindings = costs.fits_bindings(target, formulas, TABLES + 1)
        return (
            may_fuse and is_native and has_bindings and costs.fits_beside(target, formulas, dtype)
        )

    if not isinstance(x, Tensor) and not fits(x):
        x = builder.evaluate(x, [size])
    is_direct = isinstance(output.tail, Argument) or fits(x, output.tail)
    stored = output if is_direct else Output.to(builder.new([output.place.size], dtype))
    builder.launch(
        shader,
        inputs={"x": _loaded_in_words(target, x), **others},
        outputs={"y": _stored_in_words(target, stored)},
        work=size * operations * (2 if is_native else _SOFTWARE_OPERATORS),
        types={"C": dtype, "T": part_of(dtype)},
        imports=("fourier/native" if is_native else "fourier/soft", *imports),
        # It stores single elements, and so nothing past the last.
        is_partial=True,
        **fields,
    )
    if not is_direct:
        builder.fill(output, stored.place)


def fill(builder: Builder, output: Output, results: Formula) -> None:
    """As `Builder.fill`, with fewer loads and stores."""
    target = builder.target
    builder.fill(_stored_in_words(target, output), _loaded_in_words(target, results))


def _goes_in_words(target: Target, dtype: DType) -> bool:
    """A software driver pays for each component that it moves, so a c64 goes as one u64."""
    return dtype == C64 and target.software and target.native_i64


def _loaded_in_words(target: Target, x: Formula) -> Formula:
    def change(leaf: Leaf) -> Formula | None:
        if isinstance(leaf, Table) or not _goes_in_words(target, leaf.dtype):
            return None
        return Apply(_FROM_WORD, (with_tensor(leaf, tensor_of(leaf).reinterpret(U64)),), C64)

    return rewrite_leaves(x, change)


def _stored_in_words(target: Target, output: Output) -> Output:
    place, tail = output
    if not (isinstance(place, Tensor) and _goes_in_words(target, place.dtype)):
        return output
    return Output(place.reinterpret(U64), Apply(_TO_WORD, (_loaded_in_words(target, tail),), U64))
