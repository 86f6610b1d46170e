"""The pixels of one TIFF page. Absent and senseless tags mean what they do to libtiff."""

import math
from dataclasses import replace

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, SAMPLEFORMAT, TiffPage

from wgrt.errors import FormatError, LimitError
from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses
from wgrt.image.photo import Metadata, Pixels
from wgrt.image.pixels import from_pillow, rescale, unpremultiply, white_level, widen

_COLOUR_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.LOGL: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.LOGLUV: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_LOGARITHMIC = (PHOTOMETRIC.LOGL, PHOTOMETRIC.LOGLUV)
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4, COMPRESSION.CCIRLEW)
# tifffile lacks these, or is less forgiving of them.
_LEFT_TO_LIBTIFF = (*_FAX, COMPRESSION.OJPEG, COMPRESSION.THUNDERSCAN)
# Of `max_pixels`: CMYK with alpha. And what the tiles of even the smallest image may hold.
_SAMPLES_PER_PIXEL, _SPARE_SAMPLES = 5, 1 << 24
_XYZ_TO_RGB = [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]


def read_pixels(
    data: bytes, page: TiffPage, max_pixels: int, metadata: Metadata, losses: Losses
) -> tuple[Pixels, Metadata]:
    """Grey or RGB, with or without alpha. The metadata returned describes the result."""
    check_size(page.imagewidth, page.imagelength, max_pixels)
    count = math.prod(page.chunks) * math.prod(page.chunked)
    if count > (most := _SAMPLES_PER_PIXEL * max_pixels + _SPARE_SAMPLES):
        raise LimitError(f"its {count:,} samples are past the limit of {most:,.0f}")
    photometric = _photometric_of(page)
    _check_samples(page, photometric)
    _check_segments(page, len(data), losses)
    samples = _decode(data, page, photometric, losses)

    colours = _COLOUR_CHANNELS[photometric]
    extra = page.extrasamples[0] if page.extrasamples else None
    # Some writers leave the fourth sample of RGBA unlabelled.
    has_alpha = samples.shape[2] > colours and (
        extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        or (extra is None and samples.shape[2] == colours + 1)
    )
    if page.samplesperpixel > colours + has_alpha:
        losses.changes.append("channels other than colour and alpha were dropped")
    samples = samples[..., : colours + has_alpha]
    if photometric == PHOTOMETRIC.PALETTE:
        pixels = _look_up(samples, page)
    else:
        pixels = _to_full_range(samples, page, losses)
    if has_alpha and extra == EXTRASAMPLE.ASSOCALPHA:
        pixels = unpremultiply(pixels)

    if photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = white_level(pixels.dtype) - pixels[..., 0]
    elif photometric in _LOGARITHMIC:
        losses.changes.append("LogLuv was converted to sRGB")
        pixels, metadata = _from_xyz(pixels), replace(metadata, icc_profile=b"")
    elif photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        pixels, metadata = _from_inks_or_lab(pixels, colours, metadata, losses)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels, metadata


def _photometric_of(page: TiffPage) -> int:
    if Base.PhotometricInterpretation in page.tags or page.compression == COMPRESSION.OJPEG:
        return page.photometric
    if page.samplesperpixel - len(page.extrasamples) >= 3:
        return PHOTOMETRIC.RGB
    return PHOTOMETRIC.MINISWHITE if page.compression in _FAX else PHOTOMETRIC.MINISBLACK


def _check_samples(page: TiffPage, photometric: int) -> None:
    name = getattr(photometric, "name", photometric)
    if photometric not in _COLOUR_CHANNELS:
        raise FormatError(f"TIFF in the colour space {name} is not supported; export it as RGB")
    dtype = page.dtype
    is_known = dtype is not None and (dtype.kind in "bf" or dtype in (np.uint8, np.uint16))
    if not (is_known or photometric in _LOGARITHMIC):
        raise FormatError(
            f"TIFF samples of type {dtype or f'{page.bitspersample}-bit'} are not supported"
        )
    if page.samplesperpixel < _COLOUR_CHANNELS[photometric] + len(page.extrasamples):
        raise ValueError(
            f"{page.samplesperpixel} channels are fewer than its tags call for ({name})"
        )
    if photometric == PHOTOMETRIC.PALETTE and page.colormap is None:
        raise ValueError("its palette is missing")
    if page.predictor == PREDICTOR.FLOATINGPOINT and page.sampleformat != SAMPLEFORMAT.IEEEFP:
        raise ValueError("its predictor is for floats, and its samples are integers")


def _check_segments(page: TiffPage, file_bytes: int, losses: Losses) -> None:
    """tifffile would fill what is missing with zeros, or with the bytes that follow."""
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    if len(segments) < math.prod(page.chunked):
        raise ValueError("it has fewer strips or tiles than its tags call for")
    empty = sum(0 in segment for segment in segments)
    if page.compression == COMPRESSION.NONE and not (empty or page.is_subsampled):
        present = sum(max(min(size, file_bytes - start), 0) for start, size in segments)
        if 8 * present < math.prod(page.shaped) * np.mean(page.bitspersample):
            raise ValueError("the file is truncated, or has fewer bytes than its tags call for")
    elif max(map(sum, segments)) > file_bytes:
        raise ValueError("the file is truncated")
    if empty and page.compression != COMPRESSION.OJPEG:
        losses.changes.append(f"{empty} of {len(segments)} strips or tiles are absent, and blank")


def _decode(data: bytes, page: TiffPage, photometric: int, losses: Losses) -> Pixels:
    """`(H, W, C)` samples as they are stored, except that YCbCr has become RGB."""
    is_plain_ycbcr = photometric == PHOTOMETRIC.YCBCR and (
        page.compression != COMPRESSION.JPEG or page.planarconfig != 1
    )
    if page.compression in _LEFT_TO_LIBTIFF or photometric in _LOGARITHMIC or is_plain_ycbcr:
        samples = imagecodecs.tiff_decode(_alone_and_unturned(data, page), asrgb=is_plain_ycbcr)
    else:
        # From the tag, since some versions of tifffile have already corrected the page.
        has_predictor = page.tags.valueof(Base.Predictor, PREDICTOR.NONE) != PREDICTOR.NONE
        if has_predictor and page.compression in (COMPRESSION.NONE, COMPRESSION.PACKBITS):
            losses.changes.append("its Predictor tag contradicts its compression, and was ignored")
            page.predictor = PREDICTOR.NONE
        samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1)
    samples = samples.reshape(page.imagelength, page.imagewidth, -1)
    if is_plain_ycbcr:
        return samples[..., :3]
    return samples.view(np.uint8) if samples.dtype == bool else samples


def _alone_and_unturned(data: bytes, page: TiffPage) -> bytearray:
    """The file with this page first and no orientation, of which libtiff applies only the flips."""
    changed, is_big = bytearray(data), page.parent.is_bigtiff
    width = 8 if is_big else 4
    changed[width : 2 * width] = np.array(page.offset, f"{page.parent.byteorder}u{width}").tobytes()
    if (tag := page.tags.get(Base.Orientation)) and tag.count == 1:
        one = np.array(1, f"{page.parent.byteorder}u{tag.valuebytecount}")
        changed[tag.valueoffset : tag.valueoffset + one.nbytes] = one.tobytes()
    return changed


def _to_full_range(samples: Pixels, page: TiffPage, losses: Losses) -> Pixels:
    if samples.dtype.kind != "f":
        # tifffile itself scales channels of unlike depths, such as 5, 6 and 5 bits.
        bits = page.bitspersample
        return widen(samples, min(bits, 8 * samples.itemsize)) if isinstance(bits, int) else samples
    if samples.itemsize > 4:
        losses.changes.append("64-bit samples were reduced to float32")
    with np.errstate(over="ignore", invalid="ignore"):
        return samples.astype(np.float32, copy=False)


def _look_up(samples: Pixels, page: TiffPage) -> Pixels:
    palette = np.asarray(page.colormap).reshape(3, -1).T
    # Its entries should have 16 bits, and some writers give them 8.
    colours = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    alpha = rescale(widen(samples[..., 1:], page.bitspersample), np.uint8)
    return np.dstack([colours[samples[..., 0]], alpha])


def _from_xyz(light: Pixels) -> Pixels:
    """Values above white stay so."""
    linear = np.maximum(light @ np.array(_XYZ_TO_RGB, "f4").T if light.shape[2] == 3 else light, 0)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _from_inks_or_lab(
    pixels: Pixels, colours: int, metadata: Metadata, losses: Losses
) -> tuple[Pixels, Metadata]:
    bits = 8 * pixels.itemsize
    if bits > 8:
        # Not rounded, which could take Lab's signed samples from the largest to the least.
        pixels = (pixels >> 8).astype(np.uint8) if bits == 16 else rescale(pixels, np.uint8)
    mode, size = "CMYK" if colours == 4 else "LAB", (pixels.shape[1], pixels.shape[0])
    image = Image.frombytes(mode, size, pixels[..., :colours].tobytes())
    rgb, metadata = from_pillow(image, metadata, losses)
    if bits > 8:
        losses.changes.append(f"{bits}-bit samples were reduced to 8 bits")
    return np.dstack([rgb, pixels[..., colours:]]), metadata
