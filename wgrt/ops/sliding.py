"""How a window slides over an image: what convolution and pooling share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wgrt.errors import ArgumentError, LimitError, ShapeError
from wgrt.ops import rules
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

# Coordinates are u32, and those in the padding must not wrap all the way round.
_MAX_EXTENT = 2**31


class Slide(NamedTuple):
    """How the window moves along the rows or the columns."""

    stride: int
    dilation: int
    # The padding before the first pixel.
    before: int

    def reach(self, outputs: range, taps: range) -> range:
        """The pixels that some outputs read with some taps, those of the padding included."""
        first, last = (outputs[n] * self.stride + taps[n] * self.dilation for n in (0, -1))
        return range(first - self.before, last - self.before + 1)


class Geometry(NamedTuple):
    """Each has the rows, and then the columns."""

    slides: Sequence[Slide]
    # From a window's first tap to its last, in pixels.
    spans: Sequence[int]
    # The image's size with its padding.
    padded: Shape


def require_images(x: Tensor) -> None:
    if x.ndim != 4:
        raise ShapeError(f"x must be (images, channels, height, width), not {x.shape}")


def geometry(
    size: Sequence[int], taps: Sequence[int], stride: Any, padding: Any, dilation: Any
) -> Geometry:
    """Checks a call's last three arguments."""
    strides, dilations = integers(stride, "stride", 1), integers(dilation, "dilation", 1)
    spans = [(count - 1) * apart + 1 for count, apart in zip(taps, dilations, strict=True)]
    pads = _pads(padding, size, spans, strides)
    padded = tuple(size[axis] + pads[axis] + pads[2 + axis] for axis in (0, 1))
    if max(*padded, *strides, *dilations) >= _MAX_EXTENT:
        raise LimitError(
            f"the padded size {padded}, stride {stride} and dilation {dilation} must be under 2**31"
        )
    return Geometry(list(map(Slide, strides, dilations, pads)), spans, padded)


def integers(value: Any, name: str, least: int, counts: Sequence[int] = (2,)) -> list[int]:
    """A list of one of those lengths. One integer stands for a pair."""
    values = value if isinstance(value, tuple | list) else (value, value)
    if len(values) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ArgumentError(f"{name} must be an integer or {wanted} of them, not {value!r}")
    return [rules.integer(each, name, least) for each in values]


def _pads(
    padding: Any, size: Sequence[int], spans: Sequence[int], strides: Sequence[int]
) -> list[int]:
    """Top, left, bottom and right."""
    if not isinstance(padding, str):
        pads = integers(padding, "padding", 0, (2, 4))
        return pads * (4 // len(pads))
    if rules.one_of(padding, "padding", ["same", "valid"]) == "valid":
        return [0] * 4
    totals = [
        max((ceil_div(length, stride) - 1) * stride + span - length, 0)
        for length, span, stride in zip(size, spans, strides, strict=True)
    ]
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]
