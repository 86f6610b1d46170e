"""The complex transform of lines of any length: by passes, as a convolution, or in two halves."""

import math
from functools import partial

from wgrt.dtypes import DType, carrier_of, part_of
from wgrt.errors import LimitError
from wgrt.ops.elementwise import exact  # noqa: F401 (it adds the row that conjugates)
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.fourier import radices, roots
from wgrt.ops.fourier.lines import Lines, in_blocks, longest_line
from wgrt.ops.fourier.passes import Direction, run_passes
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, Index, pad, scalar, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import MAX_ELEMENTS, ceil_div

# Up to this many elements a software driver takes the one shader that serves every length. A better
# one would save microseconds, and take a second to compile.
_MOST_SUMMED = 2**12
# What a convolution costs besides its transforms, in trips through memory.
_CONVOLUTION_OVERHEAD = 4


def transform(
    builder: Builder, direction: Direction, x: Formula, lines: Lines, output: Output
) -> None:
    """`x` is complex, and has at least one element."""
    target, length = builder.target, lines.length
    if length == 1:
        return builder.fill(output, x if direction.scale == 1 else _scaled(x, direction.scale))
    variant = _choose(builder, x.dtype, lines)

    def passes_for(length: int) -> list[radices.Pass]:
        return radices.passes_for(target, variant, x.dtype, length, lines.inner)

    def cost(length: int) -> float:
        return length * sum(step.cost for step in passes_for(length))

    if radices.is_smooth(length):
        passes = passes_for(length)
        if length > longest_line(target, x, output):
            return _in_two_steps(builder, direction, x, lines, output)
        if all(step.shader != "sums" for step in passes) or lines.size <= _MOST_SUMMED:
            return in_blocks(
                builder, partial(run_passes, builder, passes, direction), x, lines, output
            )
    padded = min(_padded_lengths(length), key=cost)
    # Two transforms of each line, and one of the chirp.
    transforms = 2 + length / lines.size
    if (
        radices.is_smooth(length)
        and cost(length) <= transforms * cost(padded) + _CONVOLUTION_OVERHEAD * length
    ):
        return in_blocks(builder, partial(run_passes, builder, passes, direction), x, lines, output)
    return _by_convolution(builder, direction, x, lines, output, padded)


def transformed(builder: Builder, direction: Direction, x: Formula, lines: Lines) -> Tensor:
    result = builder.new([lines.size], x.dtype)
    transform(builder, direction, x, lines, Output.to(result))
    return result


def conjugate(z: Formula) -> Formula:
    return apply("conj", z)


def _scaled(z: Formula, factor: float) -> Formula:
    code = Code(f"scale_{carrier_of(z.dtype)}({{0}}, {{1}})")
    return Apply(code, (z, scalar(factor, part_of(z.dtype))), z.dtype)


def _choose(builder: Builder, dtype: DType, lines: Lines) -> str:
    target, sizes = builder.target, [lines.length, lines.size // lines.length]
    tiles = ["tiles"] if radices.has_tiles(target, dtype) else []
    if not target.software:
        return builder.choose("fourier", sizes, [*tiles, "registers"])
    sums = ["sums"] if lines.size <= _MOST_SUMMED else []
    return builder.choose("fourier", sizes, [*sums, "registers", *tiles])


def _padded_lengths(length: int) -> list[int]:
    """Those that a convolution may have. They come in few kinds, which share their shaders."""
    # The chirp is symmetric, so its two ends may share a place.
    least = 2 * length - 2
    return [odd << (ceil_div(least, odd) - 1).bit_length() for odd in (1, 3, 5, 7)]


def _by_convolution(
    builder: Builder, direction: Direction, x: Formula, lines: Lines, output: Output, padded: int
) -> None:
    """Bluestein's method. Since 2jk is j^2 + k^2 - (k - j)^2, a transform is a convolution with a
    chirp, between two products with its conjugate.
    """
    length, dtype = lines.length, x.dtype
    if padded > MAX_ELEMENTS:
        raise LimitError(
            f"a length of {length:,} has a large prime factor, and so needs {padded:,} elements, "
            f"which is past the limit of {MAX_ELEMENTS:,}"
        )
    zero, one_line = scalar(0, dtype), Lines(1, length, 1)
    chirp = roots.chirp(length, dtype)
    chirp = builder.evaluate(conjugate(chirp) if direction.is_inverse else chirp, [length])
    mirrored = pad(chirp, one_line.at(range(padded, 0, -1)), zero)
    wrapped = conjugate(pad(chirp, one_line.at(range(padded)), mirrored))
    spectrum = transformed(builder, Direction(scale=1 / padded), wrapped, Lines(1, padded, 1))

    def convolve(x: Formula, lines: Lines, output: Output) -> None:
        long, chirps = lines.with_length(padded), view_of(chirp, lines.shared())
        signal = pad(apply("mul", x, chirps), lines.at(range(padded)), zero)
        product = builder.new([long.size], dtype)
        tail = apply("mul", Output.to(product).tail, view_of(spectrum, long.shared()))
        transform(builder, Direction(), signal, long, Output(product, tail))
        sums = transformed(builder, Direction(True, direction.scale), product, long)
        builder.fill(output, apply("mul", view_of(sums, long.at(range(length))), chirps))

    if padded <= longest_line(builder.target, x, output):
        return in_blocks(builder, convolve, x, lines, output, padded)
    return convolve(x, lines, output)


def _in_two_steps(
    builder: Builder, direction: Direction, x: Formula, lines: Lines, output: Output
) -> None:
    """For a line past the binding limit. As a matrix it is transformed down its columns, turned and
    transposed, and transformed down its columns again. Columns can be bound a few at a time.
    """
    outer, length, inner = lines
    rows = math.prod(radices.small_factors(length)[1::2])
    if rows == 1:
        raise splitting.too_small(builder.target)
    columns = length // rows
    first = transformed(
        builder, direction._replace(scale=1), x, Lines(outer, rows, columns * inner)
    )
    transposed = view_of(first, View.of((outer, rows, columns, inner)).transpose((0, 2, 1, 3)))
    column, row = (
        Index((View((axis(outer, 0), axis(columns, a), axis(rows, b), axis(inner, 0))).simplify(),))
        for a, b in ((1, 0), (0, 1))
    )
    turns = roots.turn(apply("mul", column, row), length, x.dtype)
    turned = apply("mul", transposed, conjugate(turns) if direction.is_inverse else turns)
    second = builder.evaluate(turned, [lines.size])
    transform(builder, direction, second, Lines(outer, columns, rows * inner), output)
