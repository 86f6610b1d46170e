"""GIF files."""

import io
import re
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import photo_from_pillow, to_pillow

_COLOURS = 256
_EXTENSION = re.compile(rb"!\xff\x0b([ -~]{11})")
# How often to loop, and ImageMagick's note of the usual gamma.
_STORAGE_EXTENSIONS = (b"NETSCAPE2.0", b"ANIMEXTS1.0", b"ImageMagick")
_EXTENSION_NAMES = {b"XMP DataXMP": "XMP data", b"ICCRGBG1012": "the colour profile"}


def decode(data: bytes, request: Request) -> Photo:
    # Pillow allocates as it opens, and the first frame may then make the picture larger.
    width, height = (int.from_bytes(data[at : at + 2], "little") for at in (6, 8))
    check_size(width or 1, height or 1, request.max_pixels)
    image = GifImagePlugin.GifImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    losses = Losses()
    for label in _EXTENSION.findall(data):
        if label not in _STORAGE_EXTENSIONS:
            losses.dropped.append(_EXTENSION_NAMES.get(label, f"the {label.decode()} extension"))
    try:
        losses.count_frames(GifImagePlugin.GifImageFile(io.BytesIO(data)).n_frames)
    except Exception:  # Of many types, and the first frame may still be whole.
        losses.dropped.append("damaged frames after the first")
    return photo_from_pillow(image, losses)


def reduce_to_palette(pixels: Pixels, warnings: list[str]) -> Pixels:
    """RGBA pixels of at most 256 values, of which only zero is transparent."""
    rgba = np.array(to_pillow(pixels).convert("RGBA"))
    is_clear = rgba[..., 3] < 128
    if not np.isin(rgba[..., 3], (0, 255)).all():
        warnings.append("GIF has no partial transparency, so each pixel became clear or opaque")
    rgba[..., 3] = 255
    rgba[is_clear] = 0
    if to_pillow(rgba).getcolors(_COLOURS) is None:
        warnings.append(f"the colours were reduced to {_COLOURS}, the most that GIF holds")
        colour = to_pillow(rgba[..., :3])
        # Pillow dithers only to a palette that it is given.
        palette = colour.quantize(_COLOURS - int(is_clear.any()))
        rgba = np.array(colour.quantize(palette=palette).convert("RGBA"))
        rgba[is_clear] = 0
    return rgba


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    """Takes the result of `reduce_to_palette`."""
    packed = pixels.view("<u4")[..., 0]
    colours = np.unique(packed)
    image = Image.fromarray(np.searchsorted(colours, packed).astype(np.uint8))
    image.putpalette(colours.view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
    if colours[0] == 0:
        image.info["transparency"] = 0
    image.save(file, "GIF", optimize=False, comment=metadata.text.get("Comment", "").encode())
    return []
