"""`pad`, which is beyond the standard and follows NumPy."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from wgrt.core import hostdata
from wgrt.core.handles import Handle, layout_of
from wgrt.errors import ArgumentError, ShapeError
from wgrt.ops import extending, rules
from wgrt.spec import Shape
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["pad"]


def _pair_for_each_axis(value: Any, name: str, shape: Shape) -> list[tuple[Any, Any]]:
    """From one item, one pair, or either of those for each axis."""

    def spread(items: Any, count: int) -> list[Any]:
        if isinstance(items, np.ndarray):
            items = items.tolist()
        own = list(items) if isinstance(items, list | tuple) else [items]
        if len(own) not in (1, count):
            raise ShapeError(f"{name} {value} gives no pair for each axis of shape {shape}")
        return own if len(own) == count else own * count

    is_nested = isinstance(value, list | tuple) and any(map(_is_sequence, value))
    rows = spread(value if is_nested or getattr(value, "ndim", 0) > 1 else [value], len(shape))
    return [tuple(spread(row, 2)) for row in rows]


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _widths(pad_width: Any, shape: Shape) -> tuple[tuple[int, int], ...]:
    if isinstance(pad_width, Mapping):
        by_axis = dict(zip(rules.axes_of(pad_width, shape), pad_width.values(), strict=True))
        rows = [by_axis.get(axis, 0) for axis in range(len(shape))]
        pad_width = [row if _is_sequence(row) else [row] for row in rows] or 0
    return tuple(
        (rules.integer(before, "pad_width", least=0), rules.integer(after, "pad_width", least=0))
        for before, after in _pair_for_each_axis(pad_width, "pad_width", shape)
    )


def _constants(values: Any, shape: Shape) -> tuple[tuple[Any, Any], ...]:
    pairs = tuple(_pair_for_each_axis(values, "constant_values", shape))
    for value in (each for pair in pairs for each in pair):
        if not (
            hostdata.is_number(value) or (isinstance(value, Handle) and not layout_of(value).shape)
        ):
            raise ArgumentError(f"constant_values must be numbers or 0-d arrays, not {value!r}")
    return pairs


@naming_errors
def pad(
    array: ArrayLike,
    pad_width: int | Sequence[Any] | Mapping[int, int | Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: ArrayLike | None = None,
    reflect_type: Literal["even"] | None = None,
) -> Array:
    """A copy of `array` with a border, which may be wider than it is long.

    `pad_width` is `(before, after)` for each axis, one such pair for all, one integer, or a dict
    of those by axis. `constant_values`, by default 0, takes the first three forms.
    """
    x, mode_name = as_array(array), rules.one_of(mode, "mode", extending.PAD_MODES)
    if constant_values is not None and mode != "constant":
        raise ArgumentError(f"constant_values is for the mode 'constant', not {mode!r}")
    if reflect_type is not None:
        rules.one_of(reflect_type, "reflect_type", ["even"])
        if mode not in ("reflect", "symmetric"):
            raise ArgumentError(f"reflect_type is for 'reflect' and 'symmetric', not {mode!r}")
    values = _constants(0 if constant_values is None else constant_values, x.shape)
    return as_array(extending.pad(x, values, _widths(pad_width, x.shape), mode_name))
