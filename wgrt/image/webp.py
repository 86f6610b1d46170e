"""WebP files."""

import io
from typing import IO

from PIL import WebPImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses, tags_to_write
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import photo_from_pillow, to_pillow


def decode(data: bytes, request: Request) -> Photo:
    if data[12:16] == b"VP8X" and len(data) >= 30:
        # The decoder allocates the canvas as it opens, and only this header can state a huge one.
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        check_size(width, height, request.max_pixels)
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    losses = Losses()
    losses.count_frames(image.n_frames)
    return photo_from_pillow(image, losses)


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    to_pillow(pixels).save(
        file,
        "WEBP",
        quality=quality,
        exact=True,  # Keeps the colour under transparent pixels.
        icc_profile=metadata.icc_profile,
        exif=tags_to_write(metadata).to_exif(),
        xmp=metadata.xmp,
    )
    return []
