"""Video's planes to RGB and back.

A plane is a grey image. Subsampled chroma is sited as in MPEG-2, H.264 and HEVC by default: on the
even columns, and in 4:2:0 midway between two rows.
"""

from typing import Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops.image.yuv import decoding, encoding


@builtin(decoding.plan, "image/from_yuv", "image/crop", inputs=3)
def from_yuv(
    y: Input,
    u: Input,
    v: Input | None = None,
    matrix: Literal["bt601", "bt709", "bt2020"] = "bt709",
    full_range: bool = False,
    bits: int = 8,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """The RGB image of a frame's planes: u8 for 8 `bits`, and u16 for 9 to 16.

    `y` is `(H, W)`, or a batch: `(N, H, W)` or `(N, H, W, 1)`. The size of `u` and `v` tells 4:2:0,
    4:2:2 and 4:4:4 apart, and half of an odd side is rounded up. Chroma is interpolated linearly.

    Without `v`, `u` has both on a last axis of 2. That is NV12, or with more bits P010, whose
    samples fill the top of each u16. Those of three planes fill the bottom.
    """


@builtin(encoding.plan, "image/to_yuv", "elementwise")
def to_yuv(
    image: Input,
    matrix: Literal["bt601", "bt709", "bt2020"] = "bt709",
    full_range: bool = False,
    bits: int = 8,
    subsampling: Literal["420", "422", "444"] = "420",
    *,
    interleaved: bool = False,
    out: tuple[Buffer, ...] | None = None,
) -> tuple[Buffer, ...]:
    """The planes `(y, u, v)` of an image, as `from_yuv` takes them, or `(y, uv)` if `interleaved`.

    A batch's planes keep its axis of channels. Alpha is ignored. Floats are clamped from 0 to 1,
    and NaN is 0.
    """
