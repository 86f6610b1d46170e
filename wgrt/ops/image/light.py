"""`linear=True`: steps into linear light and out of it. Both keep the scale, from 0 to `peak`."""

from wgrt.ops.image.formats import inner_step
from wgrt.planning.formulas import Formula


def decode(pixels: Formula, peak: float) -> Formula:
    return inner_step(f"linear_from_srgb({{0}}, {peak})", pixels)


def encode(light: Formula, peak: float) -> Formula:
    return inner_step(f"srgb_from_linear({{0}}, {peak})", light)
