"""Apply filters, in the order given, to image files."""

import argparse
import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any

from tqdm import tqdm

import wgrt
import wgrt.image
from wgrt.cli import backups, filters, outputs, values
from wgrt.cli.inputs import LeftOut
from wgrt.cli.messages import count_of, describe, say
from wgrt.cli.outputs import Occupant, Task
from wgrt.image.formats import SIGNATURE_BYTES

# Each worker holds one decoded photo. More than this only takes more memory.
_MAX_WORKERS = 8


class _StoreOutput(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: Any = None) -> None:
        options.output, options.output_is_first = value, options.inputs is None


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s IN... -o OUT [options] [filters]"
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IN", help="image files or folders, or - for standard input")
    add(
        "-o",
        "--output",
        action=_StoreOutput,
        required=True,
        metavar="OUT",
        help="a file, a folder, or - for standard output",
    )
    add("--recursive", action="store_true", help="take subfolders too, and keep their tree")
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--overwrite", action="store_true", help="let a result replace an input")
    existing("--skip-existing", action="store_true", help="leave out a file whose result exists")
    add("--format", help="of the results, such as jpeg, png, webp or avif")
    add("--quality", type=values.quality, help="from 1 to 100; lossless formats ignore it")
    add("--strip", action="store_true", help="drop all metadata but the colour profile")
    add("--linear", action="store_true", help="mix pixels and expose them in linear light")
    add("--profile", action="store_true", help="print where the time went")
    filters.declare(parser)


def run(options: argparse.Namespace) -> int:
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.showwarning = lambda message, *details, **more: say(f"warning: {message}")
    steps, left_out = filters.steps_of(options.filters), LeftOut()
    tasks = outputs.plan(options, filters.files_of(steps), left_out)
    # Converting alone needs no device.
    pipeline = filters.make_pipeline(steps, options.linear) if steps else None
    fit = filters.first_fit(steps, options.linear)
    piped = _read_standard_input() if any(task.source is None for task in tasks) else b""
    process = partial(_process, options, pipeline, fit, piped)
    with wgrt.profile() if options.profile else contextlib.nullcontext() as report:
        done = _process_all(process, backups.set_inputs_aside(tasks))
    for line in (_describe_replaced(done, options.output), left_out.describe()):
        if line:
            say(line)
    if report is not None:
        print(report, file=sys.stderr if options.output == outputs.STANDARD_STREAM else sys.stdout)
    return 0 if len(done) == len(tasks) else 1


def _read_standard_input() -> bytes:
    """For the main thread: Ctrl-C does not reach a worker that waits here, and exit then aborts."""
    head = sys.stdin.buffer.read(SIGNATURE_BYTES)
    # What is no image may have no end.
    return head + sys.stdin.buffer.read() if wgrt.image.looks_like_image(head) else head


def _process(
    options: argparse.Namespace,
    pipeline: wgrt.Pipeline | None,
    fit: tuple[int, int] | None,
    piped: bytes,
    task: Task,
) -> list[str]:
    """Filters one file, and returns its warnings."""
    if task.refusal:
        raise wgrt.ArgumentError(task.refusal)
    photo = wgrt.image.load(task.source or piped, fit).result()
    image = photo if pipeline is None else pipeline(photo.pixels)
    if task.target:
        task.target.parent.mkdir(parents=True, exist_ok=True)
    with backups.keeping_target(task, photo.frames):
        losses = wgrt.image.save(
            task.target or sys.stdout.buffer,
            image,
            like=photo,
            format=options.format,
            quality=options.quality,
            strip=options.strip,
        ).result()
    return [*photo.warnings, *losses, *filter(None, [task.note])]


def _process_all(process: Callable[[Task], list[str]], tasks: Sequence[Task]) -> list[Task]:
    """Returns the tasks that succeeded. Each warning and failure is a line."""
    done = []
    with contextlib.ExitStack() as stack:
        # While one worker waits for the GPU, the others decode and encode.
        pool = ThreadPoolExecutor(min((os.cpu_count() or 1) + 1, _MAX_WORKERS))
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = {pool.submit(process, task): task for task in tasks}
        finished = tqdm(as_completed(futures), total=len(tasks), unit="image", disable=None)
        for future in stack.enter_context(finished):
            # A failure's traceback holds its photo, so the future is let go.
            task = futures.pop(future)
            name = task.source or "standard input"
            try:
                for warning in future.result():
                    say(f"{name}: warning: {warning}")
            except BrokenPipeError:
                raise
            except (wgrt.Error, OSError, MemoryError) as error:
                say(describe(error, name))
            else:
                done.append(task)
    return done


def _describe_replaced(done: Sequence[Task], output: str) -> str:
    match [task for task in done if task.replaces is Occupant.OTHER_FILE]:
        case []:
            return ""
        case [task]:
            return f"replaced {task.target}"
        case tasks:
            return f"replaced {count_of(len(tasks), 'file')} in {output}"
