"""Decides where each result of `wgrt filter` goes, and what it may replace."""

import enum
import itertools
import os
import sys
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from wgrt.cli import inputs
from wgrt.cli.inputs import LeftOut, identity, is_image
from wgrt.errors import ArgumentError
from wgrt.image import check_writable
from wgrt.image.formats import Format, format_called

STANDARD_STREAM = "-"


class Occupant(enum.Enum):
    """The file that is in a result's place."""

    NONE = enum.auto()
    ITS_INPUT = enum.auto()
    ANOTHER_INPUT = enum.auto()
    # An input that the shell made the output, since the name after -o was forgotten.
    PERHAPS_AN_INPUT = enum.auto()
    OTHER_FILE = enum.auto()


class Task(NamedTuple):
    # None is standard input, or standard output.
    source: Path | None
    target: Path | None
    # Why the target is not named as the source is, or why this must not be done at all.
    note: str = ""
    refusal: str = ""
    replaces: Occupant = Occupant.NONE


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
        elif identity(target) in read and not options.overwrite:
            refusal = f"would overwrite the input {target}; pass --overwrite"
            planned.append(task._replace(refusal=refusal))
        elif source and identity(target) == identity(source):
            planned.append(task._replace(replaces=Occupant.ITS_INPUT))
        elif identity(target) in sources:
            planned.append(task._replace(replaces=Occupant.ANOTHER_INPUT))
        elif options.output_is_first and _may_be_an_input(target, source):
            planned.append(task._replace(replaces=Occupant.PERHAPS_AN_INPUT))
        else:
            planned.append(task._replace(replaces=Occupant.OTHER_FILE))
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
    if is_one_file and not is_folder and (out.suffix or (format and out.exists())):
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
    wanted = {
        each.path: out / each.branch / _result_name(each.path, format)
        for each in found
        if not each.refusal
    }
    return refused + _name_apart(wanted, options.skip_existing)


def _check_is_piped(stream: TextIO | None, name: str, remedy: str) -> None:
    if stream is None or stream.isatty():
        raise ArgumentError(f"{name} is {'a terminal' if stream else 'closed'}; {remedy}")


def _name_apart(wanted: dict[Path, Path], skip_existing: bool) -> list[Task]:
    """`wanted` gives each source's target. Where several have the same, the later are numbered."""
    in_place = {source for source, target in wanted.items() if identity(target) == identity(source)}
    # What is skipped in place may be another's result from an earlier run, which it must find.
    planned = {source: Task(source, wanted[source]) for source in in_place if skip_existing}
    rivals = [source for source in wanted if source not in planned]
    reserved = {_fold(wanted[source]) for source in rivals}
    claims: Counter[str] = Counter()
    # A file that is filtered in place keeps its name, so that no other result replaces it.
    for source in sorted(rivals, key=lambda source: source not in in_place):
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
