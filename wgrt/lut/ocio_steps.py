"""Turns a chain of OpenColorIO's steps into a curve and a cube, and measures how well they fit.

Tables are tried from the file's own size upwards, and each is compared with the chain itself on a
fixed set of colours. A chain that already is a curve and a cube is so copied bit for bit.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import ArrayLike

from wgrt.errors import FormatError
from wgrt.lut.contents import MAX_CURVE_ROWS, UNIT_DOMAIN, Contents, Domain, Table, is_increasing

Step: TypeAlias = Any

# Errors are shares of white, or of the value where that is greater.
_EXACT = 1 / 65_535
_TOLERABLE = 0.5 / 255
_MAX_SIDE = 129  # OpenColorIO's own limit.
_PROBES = 1 << 14


def make_processor(steps: Sequence[Step]) -> Any:
    return ocio.Config.CreateRaw().getProcessor(ocio.GroupTransform(list(steps)))


def tabulate(steps: Sequence[Step]) -> tuple[Contents, list[str]]:
    """Return the closest tables, and a warning for each way in which they differ from `steps`."""
    names = ", ".join(type(step).__name__.removesuffix("Transform") for step in steps)
    for step in steps:
        if _table_size(step) == 1:
            raise FormatError("a table has only one entry; is the file cut short?")
        if _table_size(step) and not np.isfinite(step.getData()).all():
            raise FormatError("a table holds NaN or infinity")
        if isinstance(step, ocio.Lut3DTransform):
            # How a cube is interpolated is the kernel's choice, and this is its default.
            step.setInterpolation(ocio.INTERP_TETRAHEDRAL)
    domain, steps = _split_domain(steps)

    uniform = np.random.default_rng(0).random((_PROBES, 3))
    # Most curves bend hardest near black.
    probes = np.concatenate([uniform, uniform**4, _grid((2, 2, 2)).reshape(-1, 3)])
    expected = _apply(steps, probes)
    best, least = Contents(), np.inf
    for contents in _candidates(steps):
        error = _error(_look_up(contents, probes), expected)
        if error < least:
            best, least = contents, error
        if error <= _EXACT:
            break
    amount = f"{255 * least:.2g} of 255 levels" if least < 1 else "more than white"
    if least > _TOLERABLE:
        raise FormatError(
            f"its steps ({names}) do not fit in a curve and a cube, which would be off by "
            f"{amount}; to accept that, bake it to a .cube file with ociobakelut"
        )

    ignored = []
    if least > _EXACT:
        ignored.append(f"its steps ({names}) were resampled, and are off by up to about {amount}")
    beyond = 3 * uniform - 1
    if _error(_apply(steps, beyond.clip(0, 1)), _apply(steps, beyond)) > _EXACT:
        ignored.append("inputs outside 0 to 1 are clamped, though the file's steps go on there")
    if best.curve is None:
        return best._replace(cube_domain=domain), ignored
    return best._replace(curve_domain=domain), ignored


def _split_domain(steps: Sequence[Step]) -> tuple[Domain, Sequence[Step]]:
    """Steps that only scale the input to the first table's 0 to 1 are that table's domain."""
    scaling = list(itertools.takewhile(_only_scales, steps))
    rest = steps[len(scaling) :]
    if not scaling or not rest or not _table_size(rest[0]):
        return UNIT_DOMAIN, steps
    try:
        inverse = ocio.GroupTransform(scaling, direction=ocio.TRANSFORM_DIR_INVERSE)
        bounds = _apply([inverse], UNIT_DOMAIN)
    except ocio.Exception:  # A scale of zero.
        return UNIT_DOMAIN, steps
    low, high = map(tuple, bounds.tolist())
    fills_table = np.allclose(_apply(scaling, bounds), UNIT_DOMAIN, rtol=0, atol=1e-6)
    if fills_table and is_increasing((low, high)):
        return (low, high), rest
    return UNIT_DOMAIN, steps


def _candidates(steps: Sequence[Step]) -> Iterator[Contents]:
    """Tables for inputs from 0 to 1, the smaller ones first."""
    shaper = list(itertools.takewhile(_keeps_channels_apart, steps))
    mixer = steps[len(shaper) :]
    own_rows = _table_size(shaper[0]) if shaper else 0
    row_counts = sorted({min(own_rows or 2, MAX_CURVE_ROWS), MAX_CURVE_ROWS})
    curves = [_sample(shaper, (rows,)) for rows in row_counts]
    if not mixer:
        yield from (Contents(curve=curve) for curve in curves)
        return
    if side := _table_size(mixer[0]):
        # Cells that divide the cube's own keep its creases, so only later steps are approximated.
        finest = (_MAX_SIDE - 1) // (side - 1) * (side - 1) + 1
        for cube in (_sample(mixer, (each,) * 3) for each in sorted({side, finest})):
            yield from (Contents(curve, cube) for curve in (curves if shaper else [None]))
        return
    if shaper:
        # Right if all that follows is a matrix, which the corners of a cube hold exactly.
        for curve in curves:
            low, high = min(float(curve.min()), 0), max(float(curve.max()), 1)
            cube = _apply(mixer, low + (high - low) * _grid((2, 2, 2)))
            yield Contents(curve, cube, cube_domain=((low, low, low), (high, high, high)))
    yield from (Contents(cube=_sample(steps, (side,) * 3)) for side in (2, 33, _MAX_SIDE))


def _keeps_channels_apart(step: Step) -> bool:
    return not make_processor([step]).hasChannelCrosstalk()


def _only_scales(step: Step) -> bool:
    is_linear = isinstance(step, ocio.MatrixTransform | ocio.RangeTransform)
    return is_linear and _keeps_channels_apart(step)


def _table_size(step: Step) -> int:
    """The side of a plain table over inputs from 0 to 1, and 0 for any other step."""
    if step.getDirection() != ocio.TRANSFORM_DIR_FORWARD:
        return 0
    if isinstance(step, ocio.Lut3DTransform):
        return int(step.getGridSize())
    is_curve = isinstance(step, ocio.Lut1DTransform) and step.getHueAdjust() == ocio.HUE_NONE
    return int(step.getLength()) if is_curve and not step.getInputHalfDomain() else 0


def _grid(shape: tuple[int, ...]) -> Table:
    """The curve or the cube of this shape that changes nothing."""
    axes = np.meshgrid(*(np.linspace(0, 1, n, dtype=np.float32) for n in shape), indexing="ij")
    return np.stack(axes if len(shape) == 3 else axes * 3, axis=-1)


def _sample(steps: Sequence[Step], shape: tuple[int, ...]) -> Table:
    if steps and _table_size(steps[0]) == shape[0]:
        return _apply(steps[1:], steps[0].getData().reshape(*shape, 3))
    return _apply(steps, _grid(shape))


def _apply(steps: Sequence[Step], colours: ArrayLike) -> Table:
    results = np.array(colours, np.float32, order="C")
    make_processor(steps).getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGB(results)
    return results


def _look_up(contents: Contents, colours: ArrayLike) -> Table:
    steps = []
    if contents.curve is not None:
        steps.append(ocio.Lut1DTransform())
        steps[-1].setData(contents.curve.ravel())
    if contents.cube is not None:
        (low, *_), (high, *_) = contents.cube_domain
        steps += [ocio.RangeTransform(low, high, 0, 1), ocio.Lut3DTransform()]
        steps[-1].setInterpolation(ocio.INTERP_TETRAHEDRAL)
        steps[-1].setData(contents.cube.ravel())
    return _apply(steps, colours)


def _error(got: Table, expected: Table) -> float:
    with np.errstate(all="ignore"):
        errors = np.abs(got - expected) / np.maximum(np.abs(expected), 1)
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())
