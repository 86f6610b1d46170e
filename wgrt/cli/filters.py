"""The filters of `wgrt filter`: their flags, and the pipeline that they make."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_args

import wgrt
import wgrt.image
from wgrt import ops
from wgrt.cli import values
from wgrt.cli.messages import say
from wgrt.cli.values import Box, Length, Ratio, Size
from wgrt.core.buffer import Buffer
from wgrt.lut.contents import Layout

Filter: TypeAlias = Callable[[Buffer], Buffer]

# In the order in which `ops.adjust` applies them.
_TONES = ("exposure", "contrast", "saturation")


class Step(NamedTuple):
    name: str
    value: Any
    settings: dict[str, Any]


class _Append(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: Any = None) -> None:
        options.filters = [*options.filters, (self.dest, value)]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(filters=[])
    group = parser.add_argument_group("filters, which apply in the order given and may repeat")

    def add(flag: str, metavar: str, type: Callable[[str], Any], help: str) -> None:
        group.add_argument(flag, action=_Append, metavar=metavar, type=type, help=help)

    add("--crop", "REGION", values.region, "to WIDTHxHEIGHT+X+Y; WIDTHxHEIGHT or 16:9 is centred")
    add("--rotate", "DEGREES", float, "anticlockwise; the image grows so that nothing is cut off")
    add("--resize", "SIZE", values.size, "to WIDTHxHEIGHT; leave one out to keep the shape")
    add("--fit", "SIZE", values.size, "shrink to fit inside WIDTHxHEIGHT, keeping the shape")
    add("--blur", "SIGMA", float, "Gaussian blur, in pixels")
    add("--sharpen", "AMOUNT", float, "unsharp mask; 0.5 is mild")
    add("--exposure", "STOPS", float, "0 changes nothing; with --linear, as in a camera")
    add("--contrast", "FACTOR", float, "1 changes nothing")
    add("--saturation", "FACTOR", float, "1 changes nothing, and 0 leaves grey")
    group.add_argument("--grayscale", action=_Append, nargs=0, help="Rec. 601 luma")
    add("--lut", "FILE", Path, "grade with a .cube, .3dl, .clf, .csp or .spi3d file, or a picture")
    add("--overlay", "FILE", Path, "lay an image on top, such as a watermark")

    group = parser.add_argument_group("settings of the --lut or --overlay before them")
    add("--lut-strength", "SHARE", values.strength, "from 0 to 2, or as 50%%; by default 1")
    group.add_argument(
        "--lut-layout", action=_Append, choices=get_args(Layout), help="of a picture; else guessed"
    )
    add("--overlay-position", "PLACE", values.position, f"X,Y or {', '.join(values.PLACES)}")
    add("--overlay-margin", "LENGTH", values.length, "pixels, or %% of the image's shorter side")
    add("--overlay-width", "LENGTH", values.width, "pixels, or %% of the image's width")
    add("--overlay-opacity", "SHARE", values.opacity, "from 0 to 1, or as 50%%; by default 1")


def steps_of(flags: Sequence[tuple[str, Any]]) -> list[Step]:
    """Gives each setting to the last filter of its kind before it, or else to the first one."""
    steps: list[Step] = []
    waiting: dict[str, dict[str, Any]] = {}
    for flag, value in flags:
        name, _, setting = flag.partition("_")
        if setting:
            owners = [step.settings for step in steps if step.name == name]
            settings = owners[-1] if owners else waiting.setdefault(name, {})
            if setting in settings:
                raise wgrt.ArgumentError(
                    f"one --{name} has --{name}-{setting} twice; put each after its own --{name}"
                )
            settings[setting] = value
        elif name not in _TONES:
            steps.append(Step(name, value, waiting.pop(name, {})))
        elif steps and _can_also_adjust(steps[-1], name):
            steps[-1].settings[name] = value
        else:
            steps.append(Step("adjust", None, {name: value}))
    for name, settings in waiting.items():
        raise wgrt.ArgumentError(f"--{name}-{next(iter(settings))} needs --{name}")
    return steps


def _can_also_adjust(step: Step, tone: str) -> bool:
    """In one kernel, highlights that exposure takes past white are not clamped before contrast."""
    return step.name == "adjust" and set(step.settings) <= set(_TONES[: _TONES.index(tone)])


def files_of(steps: Sequence[Step]) -> list[Path]:
    return [step.value for step in steps if isinstance(step.value, Path)]


def first_fit(steps: Sequence[Step], linear: bool) -> tuple[int, int] | None:
    """The (height, width) that a decoder may shrink towards. It cannot do so in linear light."""
    return _bounds(steps[0].value) if steps and steps[0].name == "fit" and not linear else None


def make_pipeline(steps: Sequence[Step], linear: bool) -> wgrt.Pipeline:
    """Reads the files that the steps name, and refuses values that suit no image."""
    filters = [_make_filter(step, linear) for step in steps]
    # Planning alone finds a bad value, once and not once per file. Sizes depend on the file.
    pairs = zip(steps, filters, strict=True)
    trial = _chain([filter for step, filter in pairs if step.name not in ("resize", "crop")])
    wgrt.Pipeline().add(trial, wgrt.zeros((1, 1, 3), "u8"))
    return _chain(filters)


def _chain(filters: Sequence[Filter]) -> wgrt.Pipeline:
    @wgrt.pipeline
    def filter(image: Buffer) -> Buffer:
        for apply in filters:
            image = apply(image)
        return image

    return filter


def _make_filter(step: Step, linear: bool) -> Filter:
    name, value, settings = step
    if name == "lut":
        table = wgrt.Lut.load(value, layout=settings.get("layout"))
        return partial(ops.lut, table=table, strength=settings.get("strength", 1.0))
    if name == "overlay":
        if "margin" in settings and isinstance(settings.get("position"), tuple):
            raise wgrt.ArgumentError("--overlay-margin needs a named --overlay-position, not X,Y")
        photo = wgrt.image.load(value).result()
        for warning in photo.warnings:
            say(f"{value}: warning: {warning}")
        return partial(_overlay, overlay=wgrt.array(photo.pixels), linear=linear, **settings)
    filters: dict[str, Filter] = {
        "crop": lambda image: _crop(image, value),
        "rotate": lambda image: ops.rotate(image, value, True, filter="bicubic", linear=linear),
        "resize": lambda image: _resize(image, value, linear),
        "fit": lambda image: ops.resize(image, _bounds(value), fit=True, linear=linear),
        "blur": lambda image: ops.blur(image, value, linear=linear),
        "sharpen": lambda image: ops.sharpen(image, value, linear=linear),
        "adjust": lambda image: ops.adjust(image, **settings, linear=linear),
        "grayscale": lambda image: ops.grayscale(image),
    }
    return filters[name]


def _bounds(size: Size) -> tuple[int, int]:
    return size.height or sys.maxsize, size.width or sys.maxsize


def _resize(image: Buffer, size: Size, linear: bool) -> Buffer:
    (old_height, old_width), (width, height) = image.shape[:2], size
    scale = width / old_width if width else (height or 0) / old_height
    width, height = width or round(old_width * scale), height or round(old_height * scale)
    return ops.resize(image, (max(height, 1), max(width, 1)), linear=linear)


def _crop(image: Buffer, region: Box | Ratio) -> Buffer:
    height, width = image.shape[:2]
    if isinstance(region, Ratio):
        scale = min(width / region.width, height / region.height)
        region = Box(
            max(round(region.width * scale), 1), max(round(region.height * scale), 1), None
        )
    x, y = region.corner or ((width - region.width) // 2, (height - region.height) // 2)
    if x + region.width > width or y + region.height > height or min(x, y) < 0:
        corner = f"+{x}+{y}" if region.corner else ""
        raise wgrt.ShapeError(
            f"--crop {region.width}x{region.height}{corner} reaches outside the image, "
            f"which is {width}x{height} at that point"
        )
    return image[y : y + region.height, x : x + region.width]


def _overlay(
    image: Buffer,
    overlay: Buffer,
    linear: bool,
    position: str | tuple[int, int] = "top-left",
    margin: Length | None = None,
    width: Length | None = None,
    opacity: float = 1.0,
) -> Buffer:
    if width:
        overlay = _resize(overlay, Size(max(width.in_pixels(image.shape[1]), 1), None), linear)
    if isinstance(position, str):
        gap = margin.in_pixels(min(image.shape[:2])) if margin else 0
        across, down = values.PLACES[position]
        x = gap + int(across * (image.shape[1] - overlay.shape[1] - 2 * gap))
        y = gap + int(down * (image.shape[0] - overlay.shape[0] - 2 * gap))
    else:
        x, y = position
    return ops.composite(image, overlay, (y, x), opacity, linear=linear)
