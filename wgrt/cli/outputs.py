"""Decides where each result of `wgrt filter` goes, and what it may replace."""

import contextlib
import itertools
import os
import shutil
import sys
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from wgrt.cli import inputs
from wgrt.cli.inputs import Input, LeftOut, identity, is_image
from wgrt.errors import ArgumentError
from wgrt.image import check_writable
from wgrt.image.formats import Format, format_called

STANDARD_STREAM = "-"


class Task(NamedTuple):
    # None is standard input, or standard output.
    source: Path | None
    target: Path | None
    # Why the target is not named as the source is, or why this must not be done at all.
    note: str = ""
    refusal: str = ""
    # Whether the target is a file that exists and is no input, and where that is to be kept.
    replaces: bool = False
    backup: Path | None = None


def plan(options: Namespace, others: Sequence[Path], left_out: LeftOut) -> list[Task]:
    """`others` are further files that are read, such as LUTs, and so are protected like inputs."""
    tasks = _place(options, left_out)
    sources = {identity(task.source) for task in tasks if task.source}
    read = sources | {identity(path) for path in others}
    planned = []
    for task in tasks:
        source, target = task.source, task.target
        if task.refusal or target is None or not os.path.isfile(target):
            planned.append(task)
        elif options.skip_existing and (source is None or os.path.exists(source)):
            left_out.add("file", "the result exists")
        elif identity(target) not in read:
            is_slip = options.output_is_first and _may_be_an_input(target, source)
            backup = _backup_name(target) if is_slip else None
            planned.append(task._replace(replaces=True, backup=backup))
        elif source and identity(target) in sources and identity(target) != identity(source):
            planned.append(task._replace(refusal=f"would overwrite another input, {target}"))
        elif not options.overwrite:
            refusal = f"would overwrite the input {target}; pass --overwrite"
            planned.append(task._replace(refusal=refusal))
        else:
            planned.append(task)
    return planned


def _place(options: Namespace, left_out: LeftOut) -> list[Task]:
    names, out = options.inputs, Path(options.output)
    format = None if options.format is None else format_called(options.format)
    if format is not None:
        check_writable(f"image{format.suffixes[0]}")
    is_folder = out.is_dir() or options.output.endswith(("/", os.sep))
    found, source = [], None
    if STANDARD_STREAM in names:
        if len(names) > 1:
            raise ArgumentError("standard input, -, must be the only input")
        _check_is_piped(sys.stdin, "standard input", "pipe an image into it")
    else:
        found = inputs.find(names, options.recursive, out, left_out)
        source = found[0].path
    is_one_file = not found or (len(found) == 1 and not os.path.isdir(names[0]))

    if options.output == STANDARD_STREAM:
        if not is_one_file:
            raise ArgumentError("standard output, -, takes one image, not a folder or several")
        _check_is_piped(sys.stdout, "standard output", "redirect it to a file or a program")
        return [Task(source, None)]
    if is_one_file and not is_folder and out.suffix:
        if format is None:
            check_writable(out)
        elif is_image(out) and out.suffix.lower() not in format.suffixes:
            raise ArgumentError(f"{out}: the suffix contradicts --format {options.format}")
        return [Task(source, out)]
    if not found:
        raise ArgumentError(f"{out}: standard input has no name, so the output must be a file or -")
    if not is_folder and (out.exists() or is_image(out)):
        hint = "; is the name after -o missing?" if options.output_is_first and out.exists() else ""
        raise ArgumentError(
            f"{out}: the output for a folder or several files must be a folder{hint}"
        )
    refused = [Task(each.path, out, refusal=each.refusal) for each in found if each.refusal]
    return refused + _into_folder([each for each in found if not each.refusal], out, format)


def _check_is_piped(stream: TextIO | None, name: str, remedy: str) -> None:
    if stream is None or stream.isatty():
        raise ArgumentError(f"{name} is {'a terminal' if stream else 'closed'}; {remedy}")


def _into_folder(found: Sequence[Input], folder: Path, format: Format | None) -> list[Task]:
    wanted = {each.path: folder / each.branch / _result_name(each.path, format) for each in found}
    reserved = set(map(_fold, wanted.values()))
    claims: Counter[str] = Counter()
    planned = {}
    # A file that is filtered in place keeps its name, so that no other result replaces it.
    in_place = {source for source, target in wanted.items() if identity(target) == identity(source)}
    for source in sorted(wanted, key=lambda source: source not in in_place):
        first = target = wanted[source]
        claims[_fold(first)] += 1
        note = ""
        if claims[_fold(first)] > 1 and source not in in_place:
            numbers = itertools.count(claims[_fold(first)])
            numbered = (first.with_stem(f"{first.stem}-{number}") for number in numbers)
            target = next(each for each in numbered if _fold(each) not in reserved)
            reserved.add(_fold(target))
            note = f"written as {target.name}, since another result is named {first.name}"
        planned[source] = Task(source, target, note)
    return [planned[source] for source in wanted]


def _result_name(source: Path, format: Format | None) -> str:
    if format is None:
        return source.name if is_image(source) else f"{source.stem}.png"
    has_format = source.suffix.lower() in format.suffixes
    return source.name if has_format else source.stem + format.suffixes[0]


def _fold(path: Path) -> str:
    """Equal for two paths that some file systems take to be the same."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _may_be_an_input(target: Path, source: Path | None) -> bool:
    """Whether the shell could have made `-o target source` of `-o *.jpg`."""
    if source is None or target.suffix.lower() != source.suffix.lower():
        return False
    return identity(target.parent) == identity(source.parent)


def _backup_name(target: Path) -> Path:
    # Never an earlier backup's, and not one that "*.jpg" finds.
    numbers = itertools.chain([""], itertools.count(2))
    names = (target.with_name(f"{target.name}.bak{number}") for number in numbers)
    return next(name for name in names if not os.path.lexists(name))


@contextlib.contextmanager
def making_room(task: Task) -> Iterator[None]:
    """Makes the target's folder, and its backup, which stays only if the block succeeds."""
    if task.target:
        task.target.parent.mkdir(parents=True, exist_ok=True)
    try:
        if task.target and task.backup:
            shutil.copy2(task.target, task.backup)
        yield
    except Exception:
        if task.backup:
            task.backup.unlink(missing_ok=True)
        raise
