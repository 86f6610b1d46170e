"""The complex transform of lines of any length: by passes, as a convolution, or in two steps."""

import math
from functools import partial

from wgrt.dtypes import DType, carrier_of, part_of
from wgrt.errors import LimitError
from wgrt.ops.elementwise import exact  # noqa: F401 (it adds the row that conjugates)
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.fourier import radices, roots
from wgrt.ops.fourier.lines import Lines, fill, in_blocks, longest_line
from wgrt.ops.fourier.passes import Direction, run_passes
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Argument, Code, Formula, Index, pad, scalar, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import ceil_div

# Up to this many elements a software driver takes the one shader that serves every length. A better
# one would save microseconds, and take a second to compile.
_MOST_SUMMED = 2**12
# What a convolution costs besides its transforms, in trips through memory.
_CONVOLUTION_OVERHEAD = 4
# Its roots have up to eight times this order, which is a u32.
_LONGEST_CONVOLVED = 2**29


def conjugate(z: Formula) -> Formula:
    return apply("conj", z)


class Transformer:
    """Adds the launches of one task, whose transforms share their tables of roots."""

    def __init__(self, builder: Builder, dtype: DType) -> None:
        self.builder, self.dtype = builder, dtype
        self.tables = roots.Tables(builder, dtype)

    def store(self, direction: Direction, x: Formula, lines: Lines, output: Output) -> None:
        """`x` is complex, and has at least one element."""
        builder, length = self.builder, lines.length
        if length == 1:
            builder.fill(output, x if direction.scale == 1 else _scaled(x, direction.scale))
            return
        variant = self._choose(lines)
        method = radices.Method(builder.target, variant, self.dtype, lines.inner)
        if not _suits_passes(method, lines):
            self._by_convolution(direction, x, lines, output, _padded_length(method, length))
        elif length > longest_line(builder.target, x, output):
            self._in_two_steps(direction, x, lines, output)
        else:
            run = partial(run_passes, builder, self.tables, method.passes(length), direction)
            in_blocks(builder, run, x, lines, output)

    def evaluate(
        self, direction: Direction, x: Formula, lines: Lines, tail: Formula | None = None
    ) -> Tensor:
        result = self.builder.new([lines.size], self.dtype)
        self.store(direction, x, lines, Output(result, tail or Argument(self.dtype)))
        return result

    def _choose(self, lines: Lines) -> str:
        target = self.builder.target
        tiles = ["tiles"] if radices.tiles_for(target, self.dtype) else []
        sums = ["sums"] if lines.size <= _MOST_SUMMED else []
        variants = [*sums, "registers", *tiles] if target.software else [*tiles, "registers"]
        return self.builder.choose("fourier", [lines.length, lines.size // lines.length], variants)

    def _by_convolution(
        self, direction: Direction, x: Formula, lines: Lines, output: Output, padded: int
    ) -> None:
        """Bluestein's method. Since 2jk is j^2 + k^2 - (k - j)^2, a transform is a convolution with
        a chirp, between two products with its conjugate.

        A convolution needs twice the frequencies that `padded` has. They are taken a quarter above
        each whole one, and a quarter below. The chirp is even, so its spectrum at the one set is
        that at the other in reverse, which makes five transforms where there would be six.
        """
        builder, length, dtype = self.builder, lines.length, self.dtype
        if length > _LONGEST_CONVOLVED:
            raise LimitError(
                f"a length with a large prime factor may be at most {_LONGEST_CONVOLVED:,}, "
                f"not {length:,}"
            )
        zero, line = scalar(0, dtype), Lines(1, length, 1)
        chirp = roots.chirp(length, dtype)
        chirp = conjugate(chirp) if direction.is_inverse else chirp
        shift = roots.turn(Index((line.shared(),)), 4 * padded, dtype)
        if not builder.target.computes_natively(dtype):
            chirp, shift = (builder.evaluate(each, [length]) for each in (chirp, shift))
        above, below = (builder.new([length], dtype) for _ in range(2))
        fill(builder, Output.to(above), apply("mul", chirp, shift))
        fill(builder, Output.to(below), apply("mul", chirp, conjugate(shift)))
        ahead = pad(below, line.at(range(padded)), zero)
        behind = pad(above, line.at(range(padded, 0, -1)), zero)
        wrapped = conjugate(apply("add", ahead, behind))
        spectrum = self.evaluate(Direction(scale=0.5 / padded), wrapped, line.with_length(padded))

        def convolve(x: Formula, lines: Lines, output: Output) -> None:
            long, halves = lines.with_length(padded), []
            product = apply("mul", Argument(dtype), view_of(spectrum, long.shared()))
            up, down = (view_of(each, lines.shared()) for each in (above, below))
            # An inverse transform gives the frequencies in reverse.
            for before, after, is_reversed in ((up, down, False), (down, up, True)):
                signal = pad(apply("mul", x, before), lines.at(range(padded)), zero)
                products = self.evaluate(Direction(is_reversed), signal, long, product)
                sums = self.evaluate(Direction(not is_reversed, direction.scale), products, long)
                halves.append(apply("mul", view_of(sums, long.at(range(length))), after))
            fill(builder, output, apply("add", *halves))

        if padded <= longest_line(builder.target, x, output):
            in_blocks(builder, convolve, x, lines, output, padded)
        else:
            convolve(x, lines, output)

    def _in_two_steps(self, direction: Direction, x: Formula, lines: Lines, output: Output) -> None:
        """For a line past the binding limit. As a matrix it is transformed down its columns, turned
        and transposed, and transformed down its columns again. Columns are bound a few at a time.
        """
        outer, length, inner = lines
        rows = math.prod(radices.small_factors(length)[1::2])
        if rows == 1:
            raise splitting.too_small(self.builder.target)
        columns = length // rows
        first = self.evaluate(direction._replace(scale=1), x, Lines(outer, rows, columns * inner))
        swapped = View.of((outer, rows, columns, inner)).transpose((0, 2, 1, 3))
        column = View((axis(outer, 0), axis(columns, 1), axis(rows * inner, 0)))
        row = Lines(outer * columns, rows, inner).shared()
        steps = apply("mul", Index((column.simplify(),)), Index((row,)))
        turns = roots.turn(steps, length, self.dtype)
        turns = conjugate(turns) if direction.is_inverse else turns
        turned = self.builder.evaluate(apply("mul", view_of(first, swapped), turns), [lines.size])
        self.store(direction, turned, Lines(outer, columns, rows * inner), output)


def _scaled(z: Formula, factor: float) -> Formula:
    code = Code(f"scale_{carrier_of(z.dtype)}({{0}}, {{1}})")
    return Apply(code, (z, scalar(factor, part_of(z.dtype))), z.dtype)


def _suits_passes(method: radices.Method, lines: Lines) -> bool:
    length = lines.length
    if not radices.is_smooth(length):
        return False
    if lines.size <= _MOST_SUMMED or length > _LONGEST_CONVOLVED:
        return True
    # Four of each line, and one of the chirp.
    transforms = 4 + length / lines.size
    convolving = transforms * method.cost(_padded_length(method, length))
    return method.cost(length) <= convolving + _CONVOLUTION_OVERHEAD * length


def _padded_length(method: radices.Method, length: int) -> int:
    """For a convolution. These come in few kinds, which share their shaders."""
    choices = (odd << (ceil_div(length, odd) - 1).bit_length() for odd in (1, 3, 5, 7))
    return min(choices, key=method.cost)
