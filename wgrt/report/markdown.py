"""Puts text from anywhere into Markdown: as plain text, and without what names the user."""

import contextlib
import getpass
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache

# Terminal colours, control characters, and what turns text round or is not Unicode.
_UNPRINTABLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# Words and figures, in which Markdown finds no markup and GitHub no link.
_HARMLESS = re.compile(r"(?:[A-Za-z0-9 ,;()³-]|(?<=\d)\.(?=\d)|(?<=[a-z])_(?=[a-z])|/s\b|: )*")


@cache
def _private_patterns() -> list[tuple[re.Pattern[str], str]]:
    folders = {os.path.expanduser("~"), tempfile.gettempdir(), sys.prefix, *sys.path}
    with contextlib.suppress(OSError):
        folders.add(os.getcwd())
    folders = {each for each in folders if os.path.isabs(each)}
    folders |= {os.path.realpath(each) for each in folders}
    names = {platform.node(): "<host>", platform.node().partition(".")[0]: "<host>"}
    # A container's user may have no name.
    with contextlib.suppress(OSError, KeyError, ImportError):
        names[getpass.getuser()] = "<user>"

    patterns = []
    for folder in sorted(folders, key=len, reverse=True):
        if os.path.dirname(folder) != folder:
            # Either slash, and the doubled backslashes of a repr.
            words = map(_also_escaped, re.split(r"[\\/]+", folder))
            patterns.append((r"[\\/]+".join(words) + r"(?![^\W_])", "<folder>"))
    for name in sorted(filter(None, names), key=len, reverse=True):
        patterns.append((rf"(?<![^\W_])(?<!<){_also_escaped(name)}(?![^\W_])", names[name]))
    flags = re.IGNORECASE if sys.platform == "win32" else re.NOFLAG
    return [(re.compile(pattern, flags), mask) for pattern, mask in patterns]


def _also_escaped(word: str) -> str:
    """A pattern for `word`, also as a crash's traceback writes it: in ASCII."""
    in_ascii = word.encode("ascii", "backslashreplace").decode()
    return f"(?:{re.escape(word)}|{re.escape(in_ascii)})"


def _clean(text: str) -> str:
    text = _UNPRINTABLE.sub("", text)
    for pattern, mask in _private_patterns():
        text = pattern.sub(mask, text)
    return text


def inline(text: str) -> str:
    """For a table's cell or the middle of a line."""
    text = " ".join(_clean(text).split())
    if _HARMLESS.fullmatch(text):
        return text
    # Nothing escapes these two alike in every renderer.
    return "`{}`".format(text.replace("`", "'").replace("|", "¦"))


def block(lines: Iterable[str]) -> str:
    text = _clean("\n".join(lines)).strip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([inline(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
