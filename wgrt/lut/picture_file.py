"""Pictures that hold a cube of side N in their N³ pixels.

A Hald image lists the cube's entries in reading order, red fastest. The other layouts have a tile
for each blue, in a square or a strip; in a tile red runs across, and green down or up.
"""

import io
import math
from typing import BinaryIO

import numpy as np

from wgrt.errors import FormatError, LimitError
from wgrt.image import Photo, read_image
from wgrt.lut.contents import MAX_CUBE_SIDE, Contents, Layout, Table, cube_from_rows

# The factor by which one reading of a picture must beat another. In the wrong reading, an identity
# is 3 times as rough at the smallest size and 30 at 512x512, and has a third of the contrast.
_MARGIN = 1.5


def read_picture(file: BinaryIO, layout: Layout | None) -> tuple[Contents, list[str]]:
    """Return the picture's cube, and warnings. Without a `layout`, its contents decide."""
    try:
        # Without the file's name, which `Lut.load` puts in front of errors itself.
        photo = read_image(io.BytesIO(file.read()), max_pixels=MAX_CUBE_SIDE**3)
    except LimitError as error:
        raise LimitError(
            f"{error}; the largest Hald image is of level {math.isqrt(MAX_CUBE_SIDE)}"
        ) from None
    height, width = photo.pixels.shape[:2]
    side, is_square = round(math.cbrt(height * width)), height == width
    if side < 2 or side**3 != height * width or not (is_square or side in (height, width)):
        raise FormatError(
            f"a {width}x{height} image is not a Hald LUT or a square of tiles, which have a side "
            "of L³ pixels such as 64, 512 or 1728, nor a strip of tiles such as 256x16 or 1024x32"
        )
    if layout == "hald" and not is_square:
        raise FormatError(f"a {width}x{height} image is a strip of tiles, not a Hald image")

    ignored = list(photo.warnings)
    colours = _colours(photo, ignored)
    if layout == "hald":
        return Contents(cube=cube_from_rows(colours, side)), ignored
    cube = _cube_from_tiles(colours, side)
    if layout is None and is_square:
        cube = _smoother(cube_from_rows(colours, side), cube, ignored)
    elif layout == "flipped-tiles" or (layout is None and _green_runs_up(cube)):
        cube = cube[:, ::-1]
    return Contents(cube=cube), ignored


def _colours(photo: Photo, ignored: list[str]) -> Table:
    """The pixels as RGB in which white is 1."""
    pixels = np.atleast_3d(photo.pixels)
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if pixels.shape[2] in (2, 4):
        if (pixels[..., -1] != white).any():
            ignored.append("the transparency of a LUT picture is ignored")
        pixels = pixels[..., :-1]
    # Black-and-white looks are often saved as grey images.
    colours = np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(np.float32)
    colours /= white
    if not np.isfinite(colours).all():
        raise FormatError("the LUT picture has pixels that are NaN or infinite")
    return colours


def _cube_from_tiles(colours: Table, side: int) -> Table:
    tile_rows = len(colours) // side
    tiles = colours.reshape(tile_rows, side, -1, side, 3).swapaxes(1, 2)
    return cube_from_rows(tiles, side)


def _smoother(hald: Table, tiles: Table, ignored: list[str]) -> Table:
    """A look maps like colours to like colours, and the wrong layout puts unlike ones together."""
    as_hald, as_tiles = _roughness(hald), _roughness(tiles)
    if _MARGIN * as_tiles < as_hald:
        return tiles
    if _MARGIN * as_hald > as_tiles and not np.array_equal(hald, tiles):
        ignored.append(
            "read as a Hald image, but it could as well hold tiles, or be no LUT; "
            "give its layout as hald or tiles"
        )
    return hald


def _roughness(cube: Table) -> float:
    """Along green and blue. Red runs alike in both layouts, so some 16 reds are enough."""
    planes = cube[:: max(len(cube) // 16, 1)].astype(np.float64)
    return sum(float(np.square(np.diff(planes, axis=axis)).sum()) for axis in (1, 2))


def _green_runs_up(cube: Table) -> bool:
    """More green does to brightness what more red and blue do, even in a negative."""
    red, green, blue = (float((cube.take(-1, i) - cube.take(0, i)).mean()) for i in range(3))
    return abs(red + blue - green) > _MARGIN * abs(red + blue + green)
