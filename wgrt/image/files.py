"""Paths and binary files, whatever is in them."""

import contextlib
import inspect
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from wgrt.errors import ArgumentError, DTypeError, FormatError, LimitError, ShapeError


def check_binary_file(file: object, method: str, expected: str) -> None:
    """Refuses, without touching it, what has no blocking `method` for bytes."""
    function = getattr(file, method, None)
    if not callable(function):
        found = type(file).__name__
    elif inspect.iscoroutinefunction(function):
        found = "an async one"
    elif isinstance(getattr(file, "encoding", None), str) or isinstance(file, io.TextIOBase):
        found = "one in text mode; open it with 'b', or pass its .buffer"
    elif getattr(file, "closed", False) is True:
        found = "one that is closed"
    elif _only_use_of(file) not in (method, None):
        found = f"one that is not open to {method}"
    else:
        return
    raise ArgumentError(f"{expected} a binary file, not {found}")


def _only_use_of(file: object) -> str | None:
    """A subclass of `io`'s classes that defines only `read` or `write` denies doing either."""
    reads, writes = (getattr(file, name, lambda: False)() for name in ("readable", "writable"))
    return None if reads == writes else "read" if reads else "write"


def read_up_to(file: IO[bytes], count: int) -> bytes:
    """An unbuffered pipe or socket gives only what has arrived."""
    data = b""
    while len(data) < count and (more := file.read(count - len(data))):
        data += more
    return data


def write_whole(file: IO[bytes], data: bytes) -> None:
    if isinstance(file, io.RawIOBase) and file.writable():  # It may take only a part.
        buffered = io.BufferedWriter(file)
        buffered.write(data)
        buffered.detach()
    else:
        file.write(data)
        if hasattr(file, "flush"):
            file.flush()


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Makes the block's errors speak of the file as the caller did."""
    try:
        yield
    except (DTypeError, FormatError, LimitError, ShapeError) as error:
        raise type(error)(f"{name}: {error}") from error.__cause__
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, name) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file that can seek, whose contents take the place of `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # A pipe or a device must stay one.
        yield (contents := io.BytesIO())
        path.write_bytes(contents.getbuffer())
        return
    target = Path(os.path.realpath(path))  # So must a symbolic link.
    # Not `tempfile`, whose files only their owner may read.
    temporary = target.with_name(f".wgrt-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            replaces = target.exists()
            if replaces:
                with contextlib.suppress(OSError):  # Memory cards and shares may have no modes.
                    shutil.copymode(target, temporary)
            yield file
            if replaces:  # A power cut must not cost both the old file and the new.
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):  # Windows does not delete a read-only file.
            temporary.chmod(0o600)
        with contextlib.suppress(OSError):
            temporary.unlink()
