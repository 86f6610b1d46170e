"""Transforms between real lines and the halves of their spectra that are not redundant.

A line of even length is taken as half as many complex numbers. Any other takes a whole transform.
"""

from functools import partial

from wgrt.dtypes import BOOL, DType, carrier_of, part_of
from wgrt.ops.fourier.lines import THREADS, Lines, in_blocks, launch, longest_line
from wgrt.ops.fourier.passes import Direction
from wgrt.ops.fourier.transforms import Transformer, conjugate
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, Index, pad, select, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div


def to_spectrum(
    transformer: Transformer, direction: Direction, x: Formula, lines: Lines, output: Output
) -> None:
    builder, dtype = transformer.builder, transformer.dtype
    half = lines.with_length(lines.length // 2)
    if direction.is_inverse:
        output = output.after(conjugate(Argument(dtype)))
    if _goes_by_halves(builder, lines, x, output):
        halved = Direction(scale=direction.scale / 2)
        packed = transformer.evaluate(halved, _paired(x, lines, dtype), half)
        in_blocks(builder, partial(_exchange_halves, transformer, False), packed, half, output)
        return
    x, compute = cast(x, dtype), partial(_keep_half, transformer, Direction(scale=direction.scale))
    # The whole spectra are twice the size of the input and the result, and may fit no buffer.
    if lines.length <= longest_line(builder.target, x, output):
        in_blocks(builder, compute, x, lines, output)
    else:
        compute(x, lines, output)


def _keep_half(
    transformer: Transformer, direction: Direction, x: Formula, lines: Lines, output: Output
) -> None:
    whole = transformer.evaluate(direction, x, lines)
    kept = view_of(whole, lines.at(range(lines.length // 2 + 1)))
    transformer.builder.fill(output, _with_real_ends(kept, lines))


def from_spectrum(
    transformer: Transformer, direction: Direction, x: Formula, lines: Lines, output: Output
) -> None:
    """`lines` are those of the result."""
    builder, dtype = transformer.builder, transformer.dtype
    half = lines.with_length(lines.length // 2)
    kept, inverse = lines.with_length(half.length + 1), Direction(True, direction.scale)
    x = x if direction.is_inverse else conjugate(x)
    if not _goes_by_halves(builder, lines, x, output):
        mirrored = conjugate(view_of(x, kept.at(range(lines.length, 0, -1))))
        whole = pad(_with_real_ends(x, lines), kept.at(range(lines.length)), mirrored)
        transformer.store(inverse, whole, lines, output.after(_real_part(Argument(dtype))))
        return
    packed = builder.new([half.size], dtype)
    in_blocks(builder, partial(_exchange_halves, transformer, True), x, kept, Output.to(packed))
    if isinstance(output.tail, Argument) and (pairs := _as_pairs(output.place, lines, dtype)):
        transformer.store(inverse, packed, half, Output.to(pairs))
    else:
        parts = transformer.evaluate(inverse, packed, half).reinterpret(part_of(dtype))
        builder.fill(output, view_of(parts, View.of((*half, 2)).transpose((0, 1, 3, 2))))


def _goes_by_halves(builder: Builder, lines: Lines, x: Formula, output: Output) -> bool:
    return lines.length % 2 == 0 and lines.length // 2 < longest_line(builder.target, x, output)


def _real_part(z: Formula) -> Formula:
    return Apply(Code(f"real_{carrier_of(z.dtype)}({{0}})"), (z,), part_of(z.dtype))


def _with_real_ends(spectrum: Formula, lines: Lines) -> Formula:
    """Without the imaginary parts that the half spectrum of real `lines` cannot have."""
    complex_ones = lines.with_length((lines.length - 1) // 2)
    inside = complex_ones.at(range(-1, lines.length // 2))
    real = cast(_real_part(spectrum), spectrum.dtype)
    return real if inside.is_empty else select(Index((inside.simplify(),), BOOL), spectrum, real)


def _as_pairs(x: Formula, lines: Lines, dtype: DType) -> Tensor | None:
    """The same memory as complex numbers, if neighbours in a line lie as their parts would."""
    if isinstance(x, Tensor) and lines.inner == 1 and x.offset % dtype.itemsize == 0:
        return x.reinterpret(dtype)
    return None


def _paired(x: Formula, lines: Lines, dtype: DType) -> Formula:
    parts = tuple(view_of(x, lines.at(range(first, lines.length, 2))) for first in (0, 1))
    code = Code(f"{carrier_of(dtype)}_from_parts({{0}}, {{1}})")
    return _as_pairs(x, lines, dtype) or Apply(code, parts, dtype)


def _exchange_halves(
    transformer: Transformer, is_inverse: bool, x: Formula, lines: Lines, output: Output
) -> None:
    half = lines.length - is_inverse
    pairs = lines.with_length(half // 2 + 1)
    target = transformer.builder.target
    # A software driver is slow to start an invocation, and likes to walk straight through memory.
    threads, run = (target.simd_lanes or THREADS, 32) if target.software else (THREADS, 1)
    launch(
        transformer.builder,
        x,
        lines.size,
        output,
        {"turns": transformer.tables.for_each_element(2 * half, pairs.length)},
        operations=8,
        shader="fourier/halves",
        grid=(ceil_div(pairs.size, threads * run), 1, 1),
        params={
            "count": pairs.size,
            "inner": lines.inner,
            "pairs": pairs.length,
            "half": half,
            "is_inverse": is_inverse,
        },
        constants={"THREADS": threads, "RUN": run},
    )
