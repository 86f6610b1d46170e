"""WebP files."""

import io
from typing import IO

from PIL import WebPImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import exif_block, frames_warning, parse_exif, read_metadata, upright
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import from_pillow, to_pillow


def decode(data: bytes, request: Request) -> Photo:
    if data[12:16] == b"VP8X" and len(data) >= 30:
        # The decoder allocates the canvas as it opens, and only this header can state a huge one.
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        check_size(width, height, request.max_pixels)
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    warnings = frames_warning(image.n_frames)
    metadata, orientation = read_metadata(
        lambda: parse_exif(image.info.get("exif", b"")), image.info, warnings
    )
    pixels, metadata = from_pillow(image, metadata, warnings)
    return Photo(upright(pixels, orientation), tuple(warnings), metadata)


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    """Write the image, and return the names of the metadata left out."""
    image = to_pillow(pixels).convert("RGBA" if pixels.shape[2] in (2, 4) else "RGB")
    image.save(
        file,
        "WEBP",
        quality=quality,
        exact=True,  # Keeps the colour under transparent pixels.
        icc_profile=metadata.icc_profile,
        exif=exif_block(parse_exif(metadata.exif), metadata.dpi),
        xmp=metadata.xmp,
    )
    left_out = [f"text {keyword!r}" for keyword in metadata.text]
    return [*left_out, "IPTC data"] if metadata.iptc else left_out
