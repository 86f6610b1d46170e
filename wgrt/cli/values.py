"""Sizes, places and shares as they are typed. Width comes before height, and x before y."""

import re
from argparse import ArgumentTypeError
from typing import NamedTuple

_SIDE = r"([1-9]\d{0,17})"
# For each named place, how far across and down it is.
PLACES = {
    "top-left": (0.0, 0.0),
    "top": (0.5, 0.0),
    "top-right": (1.0, 0.0),
    "left": (0.0, 0.5),
    "center": (0.5, 0.5),
    "right": (1.0, 0.5),
    "bottom-left": (0.0, 1.0),
    "bottom": (0.5, 1.0),
    "bottom-right": (1.0, 1.0),
}


class Size(NamedTuple):
    width: int | None
    height: int | None


class Box(NamedTuple):
    width: int
    height: int
    # Of its top left, as (x, y). Without one it is centred.
    corner: tuple[int, int] | None


class Ratio(NamedTuple):
    width: int
    height: int


class Length(NamedTuple):
    number: float
    is_percentage: bool = False

    def in_pixels(self, whole: int) -> int:
        return round(self.number * whole / 100 if self.is_percentage else self.number)


def size(text: str) -> Size:
    match = re.fullmatch(f"{_SIDE}?[xX]{_SIDE}?", text)
    if match is None or not any(match.groups()):
        raise ArgumentTypeError(f"{text!r} is not a size such as 800x600, 800x or x600")
    return Size(*(int(side) if side else None for side in match.groups()))


def region(text: str) -> Box | Ratio:
    if match := re.fullmatch(f"{_SIDE}:{_SIDE}", text):
        return Ratio(int(match[1]), int(match[2]))
    if match := re.fullmatch(rf"{_SIDE}[xX]{_SIDE}(?:\+(\d+)\+(\d+))?", text):
        corner = (int(match[3]), int(match[4])) if match[3] else None
        return Box(int(match[1]), int(match[2]), corner)
    raise ArgumentTypeError(f"{text!r} is not a region such as 800x600+40+20, 800x600 or 16:9")


def position(text: str) -> str | tuple[int, int]:
    if match := re.fullmatch(r"(-?\d{1,9}),(-?\d{1,9})", text):
        return int(match[1]), int(match[2])
    if (name := text.lower().replace("centre", "center")) in PLACES:
        return name
    raise ArgumentTypeError(f"{text!r} is neither X,Y nor one of {', '.join(PLACES)}")


def length(text: str) -> Length:
    if not re.fullmatch(r"\d{1,9}|\d{1,3}(\.\d+)?%", text):
        raise ArgumentTypeError(f"{text!r} is not a length such as 40, in pixels, or 2.5%")
    return Length(float(text.removesuffix("%")), text.endswith("%"))


def width(text: str) -> Length:
    if not (value := length(text)).number:
        raise ArgumentTypeError("a width must be above 0")
    return value


def opacity(text: str) -> float:
    return _share(text, 1)


def strength(text: str) -> float:
    return _share(text, 2)


def _share(text: str, most: int) -> float:
    # The upper bound catches a percentage that lacks its sign.
    if match := re.fullmatch(r"(\d+\.?\d*|\.\d+)(%?)", text):
        share = float(match[1]) / (100 if match[2] else 1)
        if share <= most:
            return share
    raise ArgumentTypeError(f"{text!r} is not from 0 to {most}, or from 0% to {100 * most}%")


def quality(text: str) -> int:
    if not (re.fullmatch(r"\d{1,3}", text) and 1 <= int(text) <= 100):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100")
    return int(text)
