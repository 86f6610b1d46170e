"""`.3dl`, `.clf`, `.csp` and `.spi3d` files, which OpenColorIO parses into a chain of steps."""

import contextlib
import re
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import PyOpenColorIO as ocio

from wgrt.errors import FormatError, LimitError
from wgrt.lut.contents import MAX_WARNINGS, PADDING, Contents
from wgrt.lut.ocio_steps import Step, make_processor, tabulate

# Enough for OpenColorIO's largest cube, of side 129, at 120 characters a row.
MAX_CHARACTERS = 1 << 28
MAX_STEPS = 64

# OpenColorIO has one log for the whole process.
_log_lock = threading.Lock()


def read_with_ocio(file: TextIO, suffix: str) -> tuple[Contents, list[str]]:
    """Return the tables that do what the file does, and warnings."""
    text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a {suffix} file is past the limit of {MAX_CHARACTERS:,} characters")
    text = _clean(text, suffix)
    _check_is_safe(text)
    try:
        with _capturing_log() as log:
            steps, title = _parse(text, suffix)
        if len(steps) > MAX_STEPS:
            raise LimitError(f"{len(steps):,} steps are past the limit of {MAX_STEPS}")
        ignored = [_warning_of(entry) for entry in log[:MAX_WARNINGS]]
        ignored += _check_3dl(text, steps) if suffix == ".3dl" else []
        contents, inexact = tabulate(steps)
    except (ocio.Exception, ocio.ExceptionMissingFile, UnicodeDecodeError) as error:
        raise FormatError(f"OpenColorIO cannot read this {suffix} file: {_cause(error)}") from None
    return contents._replace(title=title), ignored + inexact


def _clean(text: str, suffix: str) -> str:
    """The same lines, without what OpenColorIO's parsers refuse or misread in silence."""
    lines = (line.strip(PADDING) for line in text.replace("\xa0", " ").split("\n"))
    text = "\n".join(lines).lstrip("\n") + "\n"
    if suffix == ".clf":
        # The text is decoded already, whatever encoding it declares.
        return re.sub(r"\A<\?xml[^>]*>", "", text)
    if suffix == ".spi3d":
        text = re.sub(r"\n+", "\n", text)
    if suffix == ".csp":
        # After anything but a bare "1D" or "3D", its parser skips the table.
        text = re.sub(r"(?i)\A(.*\n+[13]D).*", r"\1", text)
    # They read "0,5" as 0.
    return re.sub(r"(?<=\d),(?=\d)", ".", text).upper()


def _check_is_safe(text: str) -> None:
    """For every format, since OpenColorIO tries all its parsers on a file that one refuses."""
    text = text.upper()
    if re.search(r"<(!ENTITY|([^\s<>:]+:)?REFERENCE)\s", text):
        raise FormatError("it has a Reference or an XML entity, and a LUT must stand alone")
    # Its parser would look for the end for ever.
    if "CSPLUTV100" in text and text.rfind("BEGIN METADATA") > text.rfind("\nEND METADATA"):
        raise FormatError("BEGIN METADATA has no END METADATA")


@contextlib.contextmanager
def _capturing_log() -> Iterator[list[str]]:
    """Gives the warnings that OpenColorIO would print, which is all it says of what it skips."""
    entries: list[str] = []
    with _log_lock:
        level = ocio.GetLoggingLevel()
        try:
            ocio.SetLoggingLevel(ocio.LOGGING_LEVEL_WARNING)
            ocio.SetLoggingFunction(entries.append)
            yield entries
        finally:
            # It does not tell which function it had.
            ocio.ResetToDefaultLoggingFunction()
            ocio.SetLoggingLevel(level)


def _warning_of(entry: str) -> str:
    """Names the line in place of the temporary file."""
    entry = re.sub(r".*lut\.clf\((\d+)\)", r"line \1", entry.strip(), count=1)
    return f"OpenColorIO skipped a part: {entry[:300]}"


def _parse(text: str, suffix: str) -> tuple[list[Step], str]:
    # OpenColorIO reads only paths, and caches each one's contents for the life of the process.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"lut{suffix}")
        path.write_text(text, "utf-8", "replace", newline="\n")
        try:
            group = make_processor([ocio.FileTransform(str(path))]).createGroupTransform()
        except ocio.Exception as error:
            raise ocio.Exception(str(error).replace(str(path), "the file")) from None
        finally:
            ocio.ClearAllCaches()
    return list(group), group.getFormatMetadata().getName()


def _check_3dl(text: str, steps: list[Step]) -> list[str]:
    """Its parser skips every line that it cannot read, and guesses the depth from the values."""
    if not steps or not isinstance(steps[-1], ocio.Lut3DTransform):
        raise FormatError("a .3dl file needs rows of 3 whole numbers, with spaces between them")
    guessed = steps[-1].getFileOutputBitDepth().name.removeprefix("BIT_DEPTH_UINT")
    declared = re.search(r"(?m)^MESH[ \t]+\d+[ \t]+(\d+)", text)
    if declared and declared[1] != guessed:
        return [
            f"Mesh declares {declared[1]} bits, but by their size the rows are read as {guessed}"
        ]
    return []


def _cause(error: Exception) -> str:
    """What the format's own parser said, without the account of the other formats tried."""
    cause = str(error).rpartition("failed with:")[2]
    return " ".join(cause.split())[:300]
