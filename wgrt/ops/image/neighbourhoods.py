"""Filters of a pixel's neighbourhood. They take what all image filters do, and edges repeat."""

from collections.abc import Sequence

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops.image import mixing, ranks

_MEDIAN = ("window/median3", "window/median5", "window/median_planes", "window/median_select")
_EXTREME = tuple(f"window/extreme_{name}" for name in ("held", "across", "down", "spread"))


@builtin(
    mixing.plan_convolve, "window/convolve", inputs=2, convert={"weights": mixing.check_on_host}
)
def convolve(
    image: Input,
    weights: Input | Sequence[Sequence[float]],
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """Convolves each channel with 2-D `weights`, as `scipy.ndimage.convolve(mode="nearest")`.

    The weights are flipped and not normalized, and may be up to 129 on a side. Colour is weighted
    by alpha. Alpha becomes its mean by the weights' magnitudes, so an opaque image stays opaque
    whatever they add up to.
    """


@builtin(ranks.plan_median, *_MEDIAN)
def median(
    image: Input, radius: int = 1, *, linear: bool = False, out: Buffer | None = None
) -> Buffer:
    """The middle sample of the square that reaches `radius` pixels to each side, at most 14.

    Each channel is ranked by itself, alpha too, and NaN ranks highest. `linear` changes nothing.
    """


@builtin(ranks.plan_erode, *_EXTREME)
def erode(
    image: Input, radius: int = 1, *, linear: bool = False, out: Buffer | None = None
) -> Buffer:
    """The least sample of the square that reaches `radius` pixels to each side, at most 1,024.

    Each channel is ranked by itself, alpha too, and NaN ranks highest. `linear` changes nothing.
    """


@builtin(ranks.plan_dilate, *_EXTREME)
def dilate(
    image: Input, radius: int = 1, *, linear: bool = False, out: Buffer | None = None
) -> Buffer:
    """The greatest sample of the square that reaches `radius` pixels to each side, at most 1,024.

    Each channel is ranked by itself, alpha too, and NaN ranks highest. `linear` changes nothing.
    """


@builtin(mixing.plan_bilateral, "window/bilateral")
def bilateral(
    image: Input,
    sigma: float,
    range_sigma: float,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """A blur that keeps edges: a neighbour counts less the more its colour differs.

    `sigma` is in pixels, at most 32, and the filter reads a disc of radius `ceil(3 * sigma)`.
    `range_sigma` is on a scale where white is 1, in every dtype. As in OpenCV, it is compared with
    the sum of the channels' absolute differences. Colour is weighted by alpha, and alpha is kept.
    """
