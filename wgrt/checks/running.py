"""Runs cases in each of their variants, and says which gave the wrong answer."""

from collections.abc import Sequence
from typing import NamedTuple

from wgrt.checks.case import Case, Expected, upload
from wgrt.core.device import device
from wgrt.errors import DeviceLostError, Error
from wgrt.scheduler.command import Command
from wgrt.spec import Array

# How many cases are submitted before the first is waited for, so that they compile together.
AHEAD = 8


class Verdict(NamedTuple):
    case: Case
    variant: str
    problem: str | None

    def __str__(self) -> str:
        return f"{self.case} [{self.variant}]: {self.problem}"


class _Submitted(NamedTuple):
    expected: Expected
    # For each variant, the read of its result or why it could not be submitted.
    reads: list[tuple[str, Command[Array] | Error]]


class Checker:
    """Checks `cases` on the current device. They are to be asked for in order."""

    def __init__(self, cases: Sequence[Case], ahead: int = AHEAD) -> None:
        self._cases, self._ahead = cases, ahead
        self._submitted: dict[int, _Submitted] = {}

    def verdicts(self, index: int) -> list[Verdict]:
        """One for each variant. A lost device is raised, as it spoils the later cases too."""
        for later in range(index, min(index + self._ahead, len(self._cases))):
            if later not in self._submitted:
                self._submitted[later] = _submit(self._cases[later])
        expected, reads = self._submitted.pop(index)
        return [Verdict(self._cases[index], name, _problem(read, expected)) for name, read in reads]


def _submit(case: Case) -> _Submitted:
    values = case.values()
    submitted, inputs = _Submitted(case.expected(values), []), upload(values)
    for variant in case.variants(device()):
        try:
            submitted.reads.append((variant, case.run(inputs).read()))
        except Error as error:
            submitted.reads.append((variant, error))
    return submitted


def _problem(read: Command[Array] | Error, expected: Expected) -> str | None:
    try:
        if isinstance(read, Error):
            raise read
        return expected.mismatch(read.result())
    except DeviceLostError:
        raise
    except Error as error:
        return f"{type(error).__name__}: {error}"
