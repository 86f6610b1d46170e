"""The `Lut` type."""

import io
import os
import warnings
from typing import IO, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from wgrt.errors import ArgumentError, DTypeError, FormatError, LimitError, ShapeError
from wgrt.lut.contents import (
    FLOAT32_MAX,
    MAX_CUBE_SIDE,
    MAX_CURVE_ROWS,
    Contents,
    Domain,
    Layout,
    Rgb,
    Table,
    is_increasing,
)

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


class Lut:
    """A colour look-up table: a curve per channel, a cube, or a curve followed by a cube.

    `table` is `(N, N, N, 3)` indexed `[r, g, b]`, or `(N, 3)`; it is copied. `domain` gives the
    inputs that its first and last entries stand for, as `(low, high)`: numbers or RGB triples.

    A `Lut` never changes, and equals only itself.
    """

    __slots__ = ("__weakref__", "_contents")

    def __init__(self, table: ArrayLike, *, domain: ArrayLike = (0, 1), title: str = "") -> None:
        entries, bounds = _checked_table(table), _checked_domain(domain)
        if entries.ndim == 2:
            self.__setstate__(Contents(curve=entries, curve_domain=bounds, title=title))
        else:
            self.__setstate__(Contents(cube=entries, cube_domain=bounds, title=title))

    @classmethod
    def load(cls, path: Source, *, layout: Layout | None = None) -> Self:
        """Read a LUT from a path, bytes or a binary file, which is left open.

        The contents tell the formats apart: `.cube`, a picture, and with OpenColorIO installed
        `.3dl`, `.clf`, `.csp` and `.spi3d`. They also tell a picture's `layout`, if none is given.
        `bytes` are a path if they are one line that ends in the suffix of such a file.

        Raises `FormatError` or `LimitError` naming the file and the cause, or `OSError`.
        Whatever is ignored in the file is reported through `warnings`.
        """
        # This brings in Pillow, which importing wgrt should not pay for.
        from wgrt.lut.files import HEAD_BYTES, looks_like_path, read_lut

        if layout not in (None, *get_args(Layout)):
            raise ArgumentError(f"Lut.load: layout must be in {get_args(Layout)}, not {layout!r}")
        if isinstance(path, bytes) and looks_like_path(path):
            path = os.fsdecode(path)
        name, raw = _open(path)
        prefix = f"{name}: " if name else ""
        with io.BufferedReader(raw, HEAD_BYTES) as file:
            try:
                contents, ignored = read_lut(file, name, layout)
            except (FormatError, LimitError) as error:
                raise type(error)(f"{prefix}{error}") from None
        for message in ignored:
            warnings.warn(f"{prefix}{message}", stacklevel=2)
        lut = cls.__new__(cls)
        lut.__setstate__(contents)
        return lut

    @property
    def curve(self) -> Table | None:
        """The 1-D table, `(N, 3)` and read-only. It is applied before the cube."""
        return self._contents.curve

    @property
    def cube(self) -> Table | None:
        """The 3-D table, `(N, N, N, 3)` indexed `[r, g, b]` and read-only."""
        return self._contents.cube

    @property
    def curve_domain(self) -> Domain:
        """The RGB inputs that the curve's first and last rows stand for."""
        return self._contents.curve_domain

    @property
    def cube_domain(self) -> Domain:
        """The RGB inputs that the cube's first and last corners stand for."""
        return self._contents.cube_domain

    @property
    def title(self) -> str:
        """The file's `TITLE` or name for itself, or an empty string."""
        return self._contents.title

    def __getstate__(self) -> Contents:
        return self._contents

    def __setstate__(self, contents: Contents) -> None:
        self._contents = contents._replace(
            curve=_frozen_copy(contents.curve), cube=_frozen_copy(contents.cube)
        )

    def __repr__(self) -> str:
        parts = [repr(self.title)] if self.title else []
        if self.curve is not None:
            parts.append(f"curve={len(self.curve)}")
        if self.cube is not None:
            parts.append("cube={0}x{0}x{0}".format(len(self.cube)))
        return f"<Lut {' '.join(parts)}>"


def _open(source: Source) -> tuple[str, io.FileIO | io.BytesIO]:
    """The name for messages, which may be empty, and a file that is ours to close."""
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        return name, io.FileIO(name)
    if isinstance(source, bytes | bytearray | memoryview):
        return "", io.BytesIO(source)
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise ArgumentError(
            f"Lut.load takes a path, bytes or a binary file, not {type(source).__name__}"
        )
    label = getattr(source, "name", "")
    return label if isinstance(label, str) else "", io.BytesIO(source.read())


def _frozen_copy(table: Table | None) -> Table | None:
    # Backed by bytes, an array cannot be made writeable again, so uploads can be cached.
    if table is None:
        return None
    return np.frombuffer(table.tobytes(), np.float32).reshape(table.shape)


def _checked_table(table: ArrayLike) -> Table:
    if isinstance(table, str | os.PathLike):
        raise ArgumentError(f"Lut takes an array; to read a file, use Lut.load({str(table)!r})")
    try:
        array = np.asarray(table)
    except ValueError as error:
        raise ShapeError(f"Lut: the table is not a regular array: {error}") from None
    if array.dtype.kind not in "fiu":
        raise DTypeError(f"Lut: the table must hold real numbers, not {array.dtype}")
    if array.dtype in (np.uint8, np.uint16):
        raise DTypeError(
            f"Lut: a table's white is 1.0, so divide this {array.dtype} one "
            f"by {np.iinfo(array.dtype).max}"
        )
    side = len(array) if array.ndim else 0
    if side < 2 or array.shape not in ((side, 3), (side, side, side, 3)):
        raise ShapeError(
            f"Lut: the table must be (N, N, N, 3) or (N, 3) with N of 2 or more, not {array.shape}"
        )
    limit = MAX_CURVE_ROWS if array.ndim == 2 else MAX_CUBE_SIDE
    if side > limit:
        raise LimitError(f"Lut: a table of shape {array.shape} is past the limit of N = {limit:,}")
    with np.errstate(over="ignore"):
        entries = array.astype(np.float32, copy=False)
    finite = np.isfinite(entries)
    if not finite.all():
        index = [int(i) for i in np.unravel_index(finite.argmin(), array.shape)]
        raise ArgumentError(f"Lut: table{index} is {array[*index]}, not a finite float32")
    return entries


def _checked_domain(domain: ArrayLike) -> Domain:
    refusal = ArgumentError(
        "Lut: domain must be (low, high), both finite numbers or both RGB triples, "
        f"with low below high, not {domain!r}"
    )
    try:
        low, high = np.asarray(domain, np.float64)
        bounds: Domain = (_as_rgb(low), _as_rgb(high))
    except (TypeError, ValueError):
        raise refusal from None
    if not (np.abs(bounds) <= FLOAT32_MAX).all() or not is_increasing(bounds):
        raise refusal
    return bounds


def _as_rgb(bound: ArrayLike) -> Rgb:
    red, green, blue = np.broadcast_to(bound, 3).tolist()
    return red, green, blue
