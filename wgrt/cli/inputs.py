"""Finds the files that `wgrt filter` reads, and counts all that it passes over."""

import glob
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wgrt.cli.messages import count_of
from wgrt.errors import FormatError
from wgrt.image import check_writable
from wgrt.image.formats import KNOWN_SUFFIXES

_MAX_SUFFIXES_NAMED = 8


class Input(NamedTuple):
    path: Path
    # Its folder, from the one that was named.
    branch: Path = Path()
    # Why it is a folder that gives no image.
    refusal: str = ""


class LeftOut:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._suffixes: Counter[str] = Counter()

    def add(self, noun: str, reason: str) -> None:
        self._counts[noun, reason] += 1

    def add_other_type(self, suffix: str) -> None:
        self._suffixes[suffix.lower() or "no suffix"] += 1

    def describe(self) -> str:
        """One line, which is empty if nothing was left out."""
        parts = [f"{count_of(n, noun)} ({why})" for (noun, why), n in sorted(self._counts.items())]
        if self._suffixes:
            names = sorted(suffix for suffix, _ in self._suffixes.most_common(_MAX_SUFFIXES_NAMED))
            names += ["..."] if len(self._suffixes) > len(names) else []
            files = count_of(self._suffixes.total(), "file")
            parts.insert(0, f"{files} (not a type that is read: {', '.join(names)})")
        return f"left out {', '.join(parts)}" if parts else ""


def identity(path: Path) -> object:
    """Equal for two paths to one file, through links and a file system that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.abspath(path)
    return status.st_dev, status.st_ino


def is_image(path: Path) -> bool:
    return path.suffix.lower() in KNOWN_SUFFIXES


def find(names: Sequence[str], recursive: bool, output: Path, left_out: LeftOut) -> list[Input]:
    """Each file once. A subfolder that is the `output` holds results, and is not searched."""
    found: dict[str, Input] = {}
    for path in (path for name in names for path in _expand(Path(name))):
        inputs = [Input(path)]
        if path.is_dir():
            inputs = list(_search(path, recursive, identity(output), left_out))
        for each in inputs or [Input(path, refusal="the folder holds no images")]:
            found.setdefault(os.path.abspath(each.path), each)
    return list(found.values())


def _expand(path: Path) -> list[Path]:
    if sys.platform == "win32" and not path.exists():
        # Its shells leave "*.jpg" to the program.
        return sorted(map(Path, glob.glob(str(path)))) or [path]
    return [path]


def _missing_codec(suffix: str) -> str:
    """What must be installed for files of this image suffix, if anything."""
    try:
        check_writable(f"image{suffix}")
    except FormatError as error:
        return str(error)
    return ""


def _search(top: Path, recursive: bool, output: object, left_out: LeftOut) -> Iterator[Input]:
    folders = [top]
    for folder in folders:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            yield Input(folder, refusal=error.strerror or str(error))
            continue
        for path in paths:
            is_folder = os.path.isdir(path)
            if path.name.startswith("."):
                # Such as the "._photo.jpg" that macOS leaves beside "photo.jpg" on shared drives.
                left_out.add("subfolder" if is_folder else "file", "hidden")
            elif not is_folder and is_image(path):
                if lack := _missing_codec(path.suffix.lower()):
                    left_out.add("file", lack)
                else:
                    yield Input(path, folder.relative_to(top))
            elif not is_folder:
                left_out.add_other_type(path.suffix)
            elif identity(path) == output:
                continue
            elif not recursive:
                left_out.add("subfolder", "no --recursive")
            elif path.resolve() != folder.resolve() / path.name:
                # A symbolic link or one of Windows' junctions, which may lead in a circle.
                left_out.add("subfolder", "a link")
            else:
                folders.append(path)
