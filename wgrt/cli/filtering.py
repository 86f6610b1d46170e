"""Apply filters, in the order given, to image files."""

import argparse
import contextlib
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from tqdm import tqdm

import wgrt
from wgrt import ops
from wgrt.cli import outputs
from wgrt.image import read_image, write_image

# Each worker holds one decoded photo. More than this only takes more memory.
_MAX_WORKERS = 8


class _AppendFilter(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: Any = None) -> None:
        options.filters = [*options.filters, (self.dest, value)]


def _size(text: str) -> tuple[int | None, int | None]:
    match = re.fullmatch(r"([1-9]\d*)?[xX]([1-9]\d*)?", text)
    if match is None or not any(match.groups()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 800x600, 800x or x600")
    width, height = (int(side) if side else None for side in match.groups())
    return width, height


def declare(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(filters=[])
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IN", help="image files or folders")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a file or a folder")
    parser.add_argument("--overwrite", action="store_true", help="let a result replace an input")
    parser.add_argument("--profile", action="store_true", help="print where the time went")
    filters = parser.add_argument_group("filters")

    def add(flag: str, help: str, **details: Any) -> None:
        filters.add_argument(flag, action=_AppendFilter, help=help, **details)

    add("--blur", "Gaussian blur, in pixels", type=float, metavar="SIGMA")
    add("--sharpen", "unsharp mask; 0.5 is mild", type=float, metavar="AMOUNT")
    add("--lut", "grade with a .cube file or a Hald image", type=Path, metavar="FILE")
    add("--grayscale", "Rec. 601 luma", nargs=0)
    add("--resize", "to WIDTHxHEIGHT; leave one out to keep the shape", type=_size, metavar="SIZE")


def _resize(image: wgrt.Buffer, size: tuple[int | None, int | None]) -> wgrt.Buffer:
    (old_height, old_width), (width, height) = image.shape[:2], size
    scale = width / old_width if width else (height or 0) / old_height
    width, height = width or round(old_width * scale), height or round(old_height * scale)
    return ops.resize(image, size=(max(height, 1), max(width, 1)))


_FILTERS: dict[str, Callable[[wgrt.Buffer, Any], wgrt.Buffer]] = {
    "blur": lambda image, sigma: ops.blur(image, sigma=sigma),
    "sharpen": lambda image, amount: ops.sharpen(image, amount=amount),
    "lut": lambda image, table: ops.lut(image, table),
    "grayscale": lambda image, _: ops.grayscale(image),
    "resize": _resize,
}


def describe(error: BaseException, path: Path | None = None) -> str:
    """One line that names the file and the cause."""
    message = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        path, message = Path(error.filename) if error.filename else path, error.strerror
    return message if path is None or message.startswith(str(path)) else f"{path}: {message}"


def _say(line: str) -> None:
    tqdm.write(f"wgrt: {line}", file=sys.stderr)


def _pipeline(steps: Sequence[tuple[str, Any]]) -> wgrt.Pipeline:
    @wgrt.pipeline
    def filter(image: wgrt.Buffer) -> wgrt.Buffer:
        for name, value in steps:
            image = _FILTERS[name](image, value)
        return image

    return filter


def _process(task: outputs.Task, pipeline: wgrt.Pipeline) -> list[str]:
    """Filters one file, and returns its warnings."""
    if task.refusal:
        raise wgrt.ArgumentError(task.refusal)
    photo = read_image(task.source)
    pixels = pipeline(photo.pixels).numpy()
    task.target.parent.mkdir(parents=True, exist_ok=True)
    losses = write_image(task.target, pixels, photo.metadata)
    return [*photo.warnings, *losses, *filter(None, [task.note])]


def run(options: argparse.Namespace) -> int:
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.showwarning = lambda message, *details, **more: _say(f"warning: {message}")
    tables = [value for name, value in options.filters if name == "lut"]
    tasks = outputs.tasks(options.inputs, options.output, tables, options.overwrite)
    steps = [(name, wgrt.Lut.load(v) if name == "lut" else v) for name, v in options.filters]
    # Planning alone finds a bad parameter, once and not once per file. Sizes depend on the file.
    trial = _pipeline([step for step in steps if step[0] != "resize"])
    wgrt.Pipeline().add(trial, wgrt.zeros((1, 1, 3), "u8"))
    pipeline, failures = _pipeline(steps), 0
    with contextlib.ExitStack() as stack:
        report = stack.enter_context(wgrt.profile()) if options.profile else None
        # While one worker waits for the GPU, the others decode and encode.
        pool = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MAX_WORKERS))
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = {pool.submit(_process, task, pipeline): task.source for task in tasks}
        finished = tqdm(as_completed(futures), total=len(tasks), unit="image", disable=None)
        for future in stack.enter_context(finished):
            try:
                for warning in future.result():
                    _say(f"{futures[future]}: warning: {warning}")
            except (wgrt.Error, OSError, MemoryError) as error:
                failures += 1
                _say(describe(error, futures.pop(future)))
    if report is not None:
        print(report)
    return 1 if failures else 0
