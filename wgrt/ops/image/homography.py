"""The map from a warp's result back to its source, and its form in `image/homography.wgsl`.

Points are (x, y), and the centres of pixels are whole numbers.
"""

import math
import reprlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wgrt.core import arguments
from wgrt.core.handles import Handle
from wgrt.errors import ArgumentError, ShapeError
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

Matrix: TypeAlias = list[list[float]]
_Values: TypeAlias = NDArray[np.float64]

# The shader takes (X, Y, W) up to these sizes. Its rounding moves X and Y by less than `_SLACK`.
_LARGEST = np.array([2.0**49, 2.0**49, 2.0**28])
_SLACK = 2.0**19
# In pixels: too little for the shader's grid of positions to show.
_NEGLIGIBLE = 2.0**-22
# Rounding the entries to f64 can leave this share of a determinant's terms, where it should be 0.
_ROUNDING = Fraction(1, 2**49)


class Box(NamedTuple):
    rows: range
    columns: range


def matrix_argument(matrix: Any) -> Matrix:
    """As 3x3 floats."""
    if any(True for _ in arguments.find_all(matrix, Handle | Tensor)):
        raise ArgumentError(
            "matrix must be a NumPy array or lists of numbers, not a buffer; "
            "a pipeline makes buffers of its arrays, so give it matrix.tolist()"
        )
    try:
        values = np.asarray(matrix)
    except ValueError:
        raise ShapeError("matrix must be 2x3 or 3x3, and its rows differ in length") from None
    if values.dtype.kind not in "iuf":
        raise ArgumentError(f"matrix must hold real numbers, not {reprlib.repr(matrix)}")
    if values.shape not in ((2, 3), (3, 3)):
        raise ShapeError(f"matrix must be 2x3 or 3x3, not of shape {values.shape}")
    rows: Matrix = values.astype(np.float64).tolist()
    if not np.isfinite(rows).all():
        raise ArgumentError(f"matrix must be finite, not {rows}")
    return [*rows, [0.0, 0.0, 1.0]][:3]


@dataclass(frozen=True)
class Homography:
    """`matrix` takes (x, y, 1) of the result to (X, Y, W). Before the horizon W is positive."""

    matrix: _Values
    # Both are (height, width).
    source: Shape
    result: Shape

    @classmethod
    def undoing(cls, forward: Matrix, source: Shape, result: Shape) -> "Homography":
        """Of the two sides of a horizon, the one that shows is in front, or else the unmirrored."""
        matrix = _adjugate(forward)
        matrix /= (np.abs(matrix) @ _far_corner(result) / _LARGEST).max()
        corners = _corners(Box(*map(range, result))) @ matrix.T
        if corners[:, 2].min() > 0 or corners[:, 2].max() < 0:
            is_unmirrored = corners[0, 2] > 0
        else:
            is_unmirrored = len(_clip(corners, _sides(Box(*map(range, source)), 0.5))) > 0
        return cls(matrix if is_unmirrored else -matrix, source, result)

    @cached_property
    def in_whole_pixels(self) -> _Values | None:
        """The matrix in small integers, if each pixel of the result lies on one of the source."""
        reach = _far_corner(self.result)
        if (np.abs(self.matrix) @ reach).max() >= 2**30 * self.matrix[2, 2]:
            return None
        plain = self.matrix / self.matrix[2, 2]
        whole = np.vstack([np.rint(plain[:2]), [0, 0, 1]])
        *drifts, tilt = np.abs(plain - whole) @ reach
        return whole if max(drifts) + tilt * max(self.source) < _NEGLIGIBLE else None

    @cached_property
    def params(self) -> dict[str, Any]:
        columns = (self.matrix if self.in_whole_pixels is None else self.in_whole_pixels).T
        wholes = np.rint(columns)
        return {
            "is_whole": self.in_whole_pixels is not None,
            "entries": columns.tolist(),
            "wholes": wholes.astype(np.int64).tolist(),
            "rests": (columns - wholes).tolist(),
        }

    def showing(self, part: Box, margin: float, block: Box) -> Box | None:
        """Holds the pixels of `block` that lie within `margin` of `part` of the source, if any."""
        sides = _sides(part, margin) @ self.matrix + [0, 0, _SLACK]
        polygon = _clip(_corners(block), sides)
        if not len(polygon):
            return None
        (left, top, _), (right, bottom, _) = polygon.min(axis=0), polygon.max(axis=0)
        return Box(_covering(top, bottom, block.rows), _covering(left, right, block.columns))


def _adjugate(matrix: Matrix) -> _Values:
    """The inverse times a number, with a positive W wherever the picture is not mirrored.

    It is worked out exactly, so no scale of `matrix` overflows or hides that it is singular.
    """
    exact = np.array([list(map(Fraction, row)) for row in matrix])
    after, before = np.roll(exact, -1, axis=0), np.roll(exact, 1, axis=0)
    added = np.roll(after, -1, axis=1) * np.roll(before, 1, axis=1)
    taken = np.roll(after, 1, axis=1) * np.roll(before, -1, axis=1)
    cofactors = added - taken
    if abs(exact[0] @ cofactors[0]) <= _ROUNDING * (abs(exact[0]) @ (abs(added) + abs(taken))[0]):
        raise ArgumentError(f"matrix is singular, so it flattens the image to a line: {matrix}")
    adjugate: _Values = (cofactors.T / abs(cofactors).max()).astype(np.float64)
    return adjugate


def _far_corner(size: Shape) -> _Values:
    return np.array([size[1], size[0], 1.0])


def _corners(box: Box) -> _Values:
    """As (x, y, 1), in order around it."""
    (top, bottom), (left, right) = ((each[0], each[-1]) for each in box)
    return np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]], float)


def _sides(box: Box, margin: float) -> _Values:
    """Four rows, whose products with (X, Y, W) are positive inside the widened `box`."""
    (top, bottom), (left, right) = ((each[0] - margin, each[-1] + margin) for each in box)
    return np.array([[1, 0, -left], [-1, 0, right], [0, 1, -top], [0, -1, bottom]], float)


def _clip(polygon: _Values, sides: _Values) -> _Values:
    """The part of a convex polygon whose products with `sides` are not negative."""
    for side in sides:
        heights, kept = (polygon @ side).tolist(), []
        for index, height in enumerate(heights):
            if (height < 0) != (heights[index - 1] < 0):
                share = height / (height - heights[index - 1])
                kept.append(polygon[index] + share * (polygon[index - 1] - polygon[index]))
            if height >= 0:
                kept.append(polygon[index])
        polygon = np.reshape(kept, (-1, 3))
    return polygon


def _covering(low: float, high: float, within: range) -> range:
    return range(max(math.floor(low), within.start), min(math.ceil(high) + 1, within.stop))
