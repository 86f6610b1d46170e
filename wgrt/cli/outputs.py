"""Decides which files `wgrt filter` reads, and where each one's result goes."""

import glob
import itertools
import os
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wgrt.errors import ArgumentError
from wgrt.image import IMAGE_SUFFIXES, check_writable


class Task(NamedTuple):
    source: Path
    target: Path
    # Why the target is not named as the source is, or why this must not be done at all.
    note: str = ""
    refusal: str = ""


def _identity(path: Path) -> object:
    """Equal for two paths to one file, through links and a file system that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.abspath(path)
    return status.st_dev, status.st_ino


def _fold_name(name: str) -> str:
    """Equal for two names that some file systems take to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _files_in(path: Path) -> list[Path]:
    if sys.platform == "win32" and not path.exists():
        # Its shells leave "*.jpg" to the program.
        return sorted(map(Path, glob.glob(str(path)))) or [path]
    if not path.is_dir():
        return [path]
    # macOS leaves "._photo.jpg" beside "photo.jpg" on shared drives.
    files = [f for f in path.iterdir() if _is_image(f) and f.name[0] != "." and not f.is_dir()]
    return sorted(files) or [path]


def tasks(
    inputs: Sequence[Path], output: str, others: Sequence[Path], overwrite: bool
) -> list[Task]:
    """`others` are further files that are read, such as LUTs, and so are protected like inputs."""
    files = {os.path.abspath(file): file for path in inputs for file in _files_in(path)}
    sources, out = list(files.values()), Path(output)
    is_folder = out.is_dir() or output.endswith(("/", os.sep))
    is_one_file = len(sources) == 1 and not inputs[0].is_dir()
    if is_one_file and not is_folder and out.suffix:
        check_writable(out)
        planned = [Task(sources[0], out)]
    elif not is_folder and (out.exists() or _is_image(out)):
        raise ArgumentError(f"{out}: the output for a folder or several files must be a folder")
    else:
        planned = _into_folder(sources, out)
    protected = set() if overwrite else {_identity(path) for path in (*sources, *others)}
    return [
        task._replace(refusal=f"would overwrite the input {task.target}; pass --overwrite")
        if task.target.exists() and _identity(task.target) in protected
        else task._replace(refusal="the folder holds no images" if task.source.is_dir() else "")
        for task in planned
    ]


def _into_folder(sources: Sequence[Path], folder: Path) -> list[Task]:
    names = {s: s.name if _is_image(s) else f"{s.stem}.png" for s in sources}
    reserved = {_fold_name(name) for name in names.values()}
    taken: set[str] = set()
    planned = {}
    # A file that is filtered in place keeps its name, so that no other result replaces it.
    for source in sorted(sources, key=lambda s: _identity(folder / names[s]) != _identity(s)):
        wanted = name = names[source]
        if _fold_name(name) in taken and _identity(folder / name) != _identity(source):
            stem, suffix = os.path.splitext(name)
            numbered = (f"{stem}-{number}{suffix}" for number in itertools.count(2))
            name = next(each for each in numbered if _fold_name(each) not in reserved)
            reserved.add(_fold_name(name))
        taken.add(_fold_name(name))
        note = f"written as {name}, since another input is named {wanted}" if name != wanted else ""
        planned[source] = Task(source, folder / name, note)
    return [planned[source] for source in sources]
