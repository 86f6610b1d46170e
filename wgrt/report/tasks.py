"""What a part of the report consists of, as its own process sees it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from wgrt.checks.case import Call

SomeCall = TypeVar("SomeCall", bound=Call)


class Result(NamedTuple):
    """`rows` go in the part's table, and `notes` beside it. Any of `failures` fails the report."""

    rows: Sequence[Sequence[str]] = ()
    failures: Sequence[str] = ()
    notes: Sequence[str] = ()


class Task(NamedTuple):
    name: str
    run: Callable[[], Result]


def kernel_of(call: Call) -> str:
    return call.kernel.removeprefix("_")


def breadth_first(calls: Iterable[SomeCall]) -> list[SomeCall]:
    """Every kernel's first call, then every kernel's second, and so on."""
    by_kernel: defaultdict[str, list[SomeCall]] = defaultdict(list)
    for call in calls:
        by_kernel[kernel_of(call)].append(call)
    turns = itertools.zip_longest(*by_kernel.values())
    return [call for turn in turns for call in turn if call is not None]


def milliseconds(seconds: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{seconds * 1e3:.0f}" if seconds >= 0.0999 else f"{seconds * 1e3:#.3g}"
