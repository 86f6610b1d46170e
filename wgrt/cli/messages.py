"""The lines that the commands print on standard error."""

import sys
from pathlib import Path

from tqdm import tqdm


def say(line: str) -> None:
    tqdm.write(f"wgrt: {line}", file=sys.stderr)


def describe(error: BaseException, path: Path | str | None = None) -> str:
    """One line that names the file and the cause."""
    message = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        path, message = Path(error.filename) if error.filename else path, error.strerror
    return message if path is None or message.startswith(str(path)) else f"{path}: {message}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
