"""`.cube` files, in Adobe's dialect and in Resolve's.

Lines are taken in batches. A batch of nothing but well-formed rows is converted by NumPy in one
call; any other is read line by line, which is where keywords and errors are found.
"""

import contextlib
import re
from typing import NamedTuple, TextIO

import numpy as np

from wgrt.errors import FormatError, LimitError
from wgrt.lut.contents import (
    FLOAT32_MAX,
    MAX_CUBE_SIDE,
    MAX_CURVE_ROWS,
    MAX_WARNINGS,
    PADDING,
    UNIT_DOMAIN,
    Contents,
    Domain,
    Table,
    cube_from_rows,
    is_increasing,
)

_BATCH_CHARACTERS = 1 << 16
# Old Windows programs print NaN and infinity as -1.#IND, 1.#QNAN and 1.#INF.
_COMMENT = re.compile(r"(?<!1[.,])#")
_KEYWORD_LINE = re.compile(r"(?!(?:nan|inf|infinity)\b)([a-z]\w*)[\s:=]*(.*)", re.I | re.A)
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.I | re.A)
_SIZE_LIMITS = {"LUT_1D_SIZE": MAX_CURVE_ROWS, "LUT_3D_SIZE": MAX_CUBE_SIDE}
_VALUE_COUNTS = {
    "LUT_1D_SIZE": 1,
    "LUT_3D_SIZE": 1,
    "LUT_1D_INPUT_RANGE": 2,
    "LUT_3D_INPUT_RANGE": 2,
    "DOMAIN_MIN": 3,
    "DOMAIN_MAX": 3,
}


def read_cube(file: TextIO) -> tuple[Contents, list[str]]:
    """Return the file's tables, and a warning for each line that was ignored."""
    parser = _Parser()
    while lines := file.readlines(_BATCH_CHARACTERS):
        parser.feed(lines)
    return parser.finish(), parser.ignored


class _Setting(NamedTuple):
    values: list[float]
    line: int


class _Parser:
    def __init__(self) -> None:
        self.ignored: list[str] = []
        self._title = ""
        self._settings: dict[str, _Setting] = {}
        self._curve_rows = 0
        self._cube_side = 0
        self._batches: list[Table] = []
        self._rows_read = 0
        self._line = 0

    @property
    def _rows_declared(self) -> int:
        return self._curve_rows + self._cube_side**3

    def feed(self, lines: list[str]) -> None:
        batch = _plain_rows(lines)
        if batch is not None and self._rows_read + len(batch) <= self._rows_declared:
            self._line += len(lines)
            self._rows_read += len(batch)
        else:
            rows = [row for line in lines if (row := self._read_line(line))]
            batch = np.array(rows, np.float32).reshape(-1, 3)
        self._batches.append(batch)

    def finish(self) -> Contents:
        if not self._rows_declared:
            raise FormatError("not a LUT in a known format: no LUT_3D_SIZE or LUT_1D_SIZE")
        if self._rows_read < self._rows_declared:
            raise FormatError(
                f"line {self._line}: the file ends after {self._rows_read:,} of the "
                f"{self._describe_rows()}"
            )
        curve, cube = np.split(np.concatenate(self._batches), [self._curve_rows])
        return Contents(
            curve=curve if len(curve) else None,
            cube=cube_from_rows(cube, self._cube_side) if len(cube) else None,
            curve_domain=self._domain("1D"),
            cube_domain=self._domain("3D"),
            title=self._title,
        )

    def _read_line(self, line: str) -> list[float] | None:
        """Return the line's row, if it is one."""
        self._line += 1
        line = line.strip(PADDING)
        content = _COMMENT.split(line, 1)[0].strip()
        if not content:
            return None
        if match := _KEYWORD_LINE.fullmatch(line):
            self._read_keyword(match[1].upper(), match[2])
            return None
        if not self._rows_declared:
            raise self._error(
                f"expected LUT_3D_SIZE or LUT_1D_SIZE before {_quote(content)}; "
                "is this a .cube file?"
            )
        row = self._numbers(content, 3, "a row")
        self._rows_read += 1
        if self._rows_read > self._rows_declared:
            raise self._error(f"a row beyond the {self._describe_rows()}")
        return row

    def _read_keyword(self, keyword: str, rest: str) -> None:
        if keyword == "TITLE":
            self._title = _title(rest)
        elif keyword in _VALUE_COUNTS:
            values = self._numbers(rest.partition("#")[0], _VALUE_COUNTS[keyword], keyword)
            earlier = self._settings.get(keyword)
            if earlier is None:
                self._settings[keyword] = _Setting(values, self._line)
                if keyword in _SIZE_LIMITS:
                    self._set_size(keyword, values[0])
            elif earlier.values != values:
                raise self._error(f"{keyword} has another value on line {earlier.line}")
        elif 0 < self._rows_read < self._rows_declared:
            raise self._error(f"expected a row of 3 numbers, not {_quote(f'{keyword} {rest}')}")
        elif len(self.ignored) < MAX_WARNINGS:
            self.ignored.append(f"line {self._line}: unknown keyword {_quote(keyword)} is ignored")

    def _set_size(self, keyword: str, size: float) -> None:
        if size < 2 or not size.is_integer():
            raise self._error(f"{keyword} must be a whole number of 2 or more, not {size:g}")
        if size > _SIZE_LIMITS[keyword]:
            raise LimitError(
                f"line {self._line}: {keyword} {size:.0f} is past the limit "
                f"of {_SIZE_LIMITS[keyword]:,}"
            )
        # The cube's size may follow the curve's rows; no size may follow the cube's.
        if self._rows_read > self._curve_rows:
            raise self._error(f"{keyword} comes after rows of the 3-D table")
        if keyword == "LUT_1D_SIZE":
            self._curve_rows = int(size)
        else:
            self._cube_side = int(size)

    def _numbers(self, text: str, count: int, subject: str) -> list[float]:
        # A comma is a decimal mark, unless it ends a field or is the only separator there is.
        fields = [field.rstrip(",") for field in text.replace(";", " ").split()]
        fields = [field for field in fields if field]
        if len(fields) == 1 and fields[0].count(",") == count - 1:
            fields = fields[0].split(",")
        if len(fields) != count:
            noun = "number" if count == 1 else "numbers"
            raise self._error(
                f"{subject} needs {count} {noun}, with spaces between numbers, not {_quote(text)}"
            )
        values = []
        for field in fields:
            if not _NUMBER.fullmatch(field):
                raise self._error(f"{_quote(field)} is not a finite number")
            values.append(float(field.replace(",", ".")))
            if abs(values[-1]) > FLOAT32_MAX:
                raise self._error(f"{_quote(field)} is too large for float32")
        return values

    def _domain(self, kind: str) -> Domain:
        """The domain of the "1D" or the "3D" table."""
        range_keyword = f"LUT_{kind}_INPUT_RANGE"
        input_range = self._settings.get(range_keyword)
        if f"LUT_{kind}_SIZE" not in self._settings:
            if input_range:
                self.ignored.append(
                    f"line {input_range.line}: {range_keyword} is ignored, "
                    f"since there is no LUT_{kind}_SIZE"
                )
            return UNIT_DOMAIN

        bounds = list(UNIT_DOMAIN)
        lines = []
        if input_range:
            bounds = [(value, value, value) for value in input_range.values]
            lines.append(input_range.line)
        # DOMAIN_MIN and DOMAIN_MAX describe the file's input, so they belong to its first table.
        is_first = kind == "1D" or not self._curve_rows
        for end, keyword in enumerate(("DOMAIN_MIN", "DOMAIN_MAX")):
            if is_first and (setting := self._settings.get(keyword)):
                red, green, blue = setting.values
                if input_range and bounds[end] != (red, green, blue):
                    raise FormatError(
                        f"line {setting.line}: {keyword} contradicts {range_keyword} "
                        f"on line {input_range.line}"
                    )
                bounds[end] = (red, green, blue)
                lines.append(setting.line)
        low, high = bounds
        if not is_increasing((low, high)):
            raise FormatError(
                f"line {max(lines)}: the domain's minimum {low} is not below its maximum {high}"
            )
        return low, high

    def _describe_rows(self) -> str:
        sizes = {"LUT_1D_SIZE": self._curve_rows, "LUT_3D_SIZE": self._cube_side}
        causes = " and ".join(f"{keyword} {size}" for keyword, size in sizes.items() if size)
        return f"{self._rows_declared:,} rows called for by {causes}"

    def _error(self, cause: str) -> FormatError:
        return FormatError(f"line {self._line}: {cause}")


def _plain_rows(lines: list[str]) -> Table | None:
    """The lines as an (N, 3) array, or None if any of them needs a closer look."""
    text = "".join(lines)
    spaced = text.replace(";", " ").replace(", ", " ").replace(",", ".")
    if "1.#" in spaced:
        return None
    # NumPy warns about a batch without rows, so it is given one more.
    for batch, delimiter in (("0 0 0\n" + spaced, None), ("0,0,0\n" + text, ",")):
        with contextlib.suppress(ValueError):
            rows = np.loadtxt(batch.split("\n"), delimiter=delimiter, comments="#", ndmin=2)[1:]
            if (np.abs(rows) <= FLOAT32_MAX).all():
                return rows.astype(np.float32)
    return None


def _title(text: str) -> str:
    quoted = re.fullmatch(r"""\s*["'“„](.*?)["'”“]\s*(#.*)?""", text)
    title = (quoted[1] if quoted else text.strip()).encode(errors="surrogateescape")
    try:
        return title.decode()
    except UnicodeDecodeError:
        return title.decode("cp1252", "replace")


def _quote(text: str) -> str:
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")
