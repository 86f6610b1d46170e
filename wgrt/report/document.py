"""The report's text."""

from collections.abc import Iterator, Sequence

from wgrt.report import machine, markdown, selftest
from wgrt.report.parts import SELF_TEST
from wgrt.report.supervisor import Progress

_MOST_MESSAGE_LINES = 60


def summary(progress: Progress) -> str:
    if not progress.names and not progress.failures:
        return f"nothing was reached: {progress.stopped}"
    reached = f"{len(progress.results)} of {len(progress.names)} reached"
    counts = f"{reached}, {len(progress.failures)} failed"
    return f"{counts}; {progress.stopped}" if progress.stopped else counts


def render(verdict: str, parts: Sequence[Progress]) -> str:
    overview = [(each.part.title, f"{each.seconds:.0f}", summary(each)) for each in parts]
    paragraphs = [
        "# wgrt report",
        f"**{verdict}**",
        markdown.table(("part", "seconds", "outcome"), overview),
        markdown.block(machine.versions()),
    ]
    for progress in parts:
        if progress.results or progress.failures or progress.messages:
            paragraphs += _section(progress)
    return "\n\n".join(paragraphs) + "\n"


def _section(progress: Progress) -> Iterator[str]:
    part, results = progress.part, progress.results
    if part is SELF_TEST:
        # Its table counts the cases that were not reached, which can be a thousand.
        rows: Sequence[Sequence[str]] = selftest.rows_by_kernel(progress.names, results)
        not_reached = []
    else:
        rows = [row for result in results for row in result.rows]
        not_reached = progress.names[len(results) :]
    yield f"## {part.title}"
    if notes := [note for result in results for note in result.notes]:
        yield markdown.block(notes)
    if rows:
        yield from filter(None, [part.legend, markdown.table(part.columns, rows)])
    for title, lines in [
        ("Failures", progress.failures),
        ("Not reached", not_reached),
        ("Printed meanwhile", _shorten(progress.messages)),
    ]:
        if lines:
            yield from (f"### {title}", markdown.block(lines))


def _shorten(messages: str) -> list[str]:
    """A driver may say the same thing for every shader."""
    lines = list(dict.fromkeys(filter(str.strip, messages.splitlines())))
    left_out = len(lines) - _MOST_MESSAGE_LINES
    return [*lines[:_MOST_MESSAGE_LINES], f"and {left_out} more lines"] if left_out > 0 else lines
