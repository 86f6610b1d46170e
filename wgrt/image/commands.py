"""`load` and `save`: the arguments are checked at the call, and the rest is a worker thread's."""

import io
import numbers
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from wgrt.core import handles, hostdata
from wgrt.core.handles import Handle
from wgrt.dtypes import DType
from wgrt.errors import ArgumentError, Error, named
from wgrt.image.files import check_binary_file, naming, replacing, write_whole
from wgrt.image.formats import KNOWN_SUFFIXES, MAX_PIXELS, Format, format_called, format_of_name
from wgrt.image.metadata import Losses, stated_info
from wgrt.image.photo import Metadata, Photo, Request
from wgrt.image.pixels import photo_from_pillow
from wgrt.image.read import reader_of
from wgrt.image.write import check_layout, encode
from wgrt.scheduler.command import Command
from wgrt.scheduler.workers import WorkerCommand
from wgrt.spec import Shape


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes],
    fit: tuple[int, int] | None = None,
    *,
    max_pixels: int = MAX_PIXELS,
) -> Command[Photo]:
    """A command that decodes an image, whatever its name, on a worker thread. It needs no device.

    `source` is a path, a file's bytes, or a binary file, which is read from where it stands and
    must stay open until the command ends. `fit` is the `(height, width)` that the picture is going
    to be fitted inside. It lets a JPEG be decoded smaller, and `ops.resize(photo, fit, fit=True)`
    still gives the same shape.

    The command raises `FormatError` for a bad file, `LimitError` for one of more than `max_pixels`,
    and `OSError`.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        source = io.BytesIO(source)
    elif not isinstance(source, str | os.PathLike):
        check_binary_file(source, "read", "load: the source must be a path, bytes or")
    if not (isinstance(max_pixels, numbers.Real) and max_pixels >= 1):
        raise ArgumentError(f"load: max_pixels must be a number from 1, not {max_pixels!r}")
    return WorkerCommand("load", reader_of(source, Request(max_pixels, _checked_fit(fit))))


def save(
    target: str | os.PathLike[str] | IO[bytes],
    image: ArrayLike | Handle | Photo | Image.Image,
    like: Photo | Metadata | None = None,
    format: str | None = None,
    quality: int | None = None,
    strip: bool = False,
) -> Command[tuple[str, ...]]:
    """A command that encodes `image`, as it is now, on a worker thread.

    Its result has a line for each thing that the file could not hold. A path is replaced whole or
    not at all. A binary file need not seek, gets nothing unless encoding succeeds, and must stay
    open until the command ends.

    `like` gives the metadata, which is otherwise that of `image`, and `strip` drops all of it but
    the colour profile. `format` defaults to the target's suffix, and for a file without one to the
    photo's format. `quality` is from 1 to 100; lossless formats ignore it.
    """
    try:
        if not isinstance(target, str | os.PathLike):
            check_binary_file(target, "write", "the target must be a path or")
        if not isinstance(like, Photo | Metadata | None):
            raise ArgumentError(f"like must be a Photo or its Metadata, not {type(like).__name__}")
        if not isinstance(strip, bool | np.bool_):
            raise ArgumentError(f"strip must be True or False, not {strip!r}")
        chosen = _choose_format(target, format, like, image)
        level = _checked_quality(chosen.quality if quality is None else quality)
        snapshot = _take_snapshot(image, partial(check_layout, format=chosen))
    except Error as error:
        raise named("save", error) from None
    given = like.metadata if isinstance(like, Photo) else like

    def write_to(file: IO[bytes]) -> tuple[str, ...]:
        photo = snapshot.to_photo()
        metadata = given or photo.metadata
        if strip:
            metadata = Metadata(icc_profile=metadata.icc_profile, png_colour=metadata.png_colour)
        return (*photo.warnings, *encode(file, photo.pixels, metadata, chosen, level))

    return WorkerCommand("save", _writer_of(target, write_to), snapshot.read, holds_exit=True)


class _Snapshot(NamedTuple):
    """An image that its owner's later changes do not reach."""

    to_photo: Callable[[], Photo]
    read: Command[Any] | None = None


def _take_snapshot(image: Any, check: Callable[[Shape, DType], None]) -> _Snapshot:
    if isinstance(image, Handle):
        spec = handles.spec_of(image)
        check(spec.shape, spec.dtype)
        read = handles.read("read", image)
        return _Snapshot(lambda: Photo(read.result()), read)
    if isinstance(image, Image.Image):
        check((image.height, image.width), np.dtype(np.int32 if image.mode == "I" else np.uint8))
        copy = image.copy()
        copy.info = stated_info(image)
        return _Snapshot(lambda: photo_from_pillow(copy, Losses()))
    if isinstance(image, Command):
        raise ArgumentError("a command is not an image; pass its .output, or await it first")
    if isinstance(image, str | os.PathLike):
        raise ArgumentError("the image is a path; the target comes first")
    photo = image if isinstance(image, Photo) else Photo(hostdata.view_of(image))
    check(photo.pixels.shape, photo.pixels.dtype)
    own = replace(photo, pixels=photo.pixels.copy(), warnings=())
    return _Snapshot(lambda: own)


def _writer_of(
    target: str | os.PathLike[str] | IO[bytes], write_to: Callable[[IO[bytes]], tuple[str, ...]]
) -> Callable[[], tuple[str, ...]]:
    if isinstance(target, str | os.PathLike):
        name = os.fsdecode(target)
        path = Path(name).absolute()

        def replace_path() -> tuple[str, ...]:
            with naming(name), replacing(path) as file:
                return write_to(file)

        return replace_path

    def write_file() -> tuple[str, ...]:
        warnings = write_to(contents := io.BytesIO())
        write_whole(target, contents.getvalue())
        return warnings

    return write_file


def _choose_format(target: object, format: object, *models: object) -> Format:
    if format is not None:
        return format_called(format)
    if isinstance(target, str | os.PathLike):
        return format_of_name(target)
    name = getattr(target, "name", None)
    if isinstance(name, str | PurePath) and PurePath(name).suffix.lower() in KNOWN_SUFFIXES:
        return format_of_name(name)
    for model in models:
        if isinstance(model, Photo) and model.format:
            return format_called(model.format)
    raise ArgumentError("the file has no suffix to go by, so pass a format, such as format='png'")


def _checked_quality(quality: Any) -> int:
    if not (_is_integer(quality) and 1 <= quality <= 100):
        raise ArgumentError(f"quality must be an integer from 1 to 100, not {quality!r}")
    return int(quality)


def _checked_fit(fit: Any) -> tuple[int, int] | None:
    match fit:
        case None:
            return None
        case [height, width] if all(_is_integer(side) and side > 0 for side in fit):
            return int(height), int(width)
    raise ArgumentError(f"load: fit must be (height, width), two integers from 1, not {fit!r}")


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)
