"""Restates the compiler's errors in terms of what the user wrote."""

import difflib
import re
from collections.abc import Iterator, Sequence

from wgrt.plan import Listing, Shader

# Ends a line of a generated shader that holds a user's text, and says where that came from.
_MARK = re.compile(r"//from (.+?:\d+): (.*)")

# Ends each name from a user's text, to keep it apart from others in a fused shader.
SUFFIX = "_wgrt_"
_HEADLINE = re.compile(r"Shader (?:'.*?' parsing|validation) error: (.*)")
_PLACE = re.compile(r"┌─ \S*:(\d+):(\d+)")
_QUOTED_LINE = re.compile(r" *(\d+) │")
_LABEL = re.compile(r" +│[ │╭╰]*(\^+)[ │^]*(.*)")
_NOTE = re.compile(r"^ *= (?:note: )?(.*)", re.MULTILINE)
_SCALAR = re.compile(r"(?:Scalar\()?Scalar \{ kind: (\w)\w+, width: (\d) \}\)?")
_VECTOR = re.compile(r"Vector \{ size: (Bi|Tri|Quad), scalar: (\w+) \}")
_VECTOR_SIZES = {"Bi": 2, "Tri": 3, "Quad": 4}
_ARGUMENT = re.compile(r"Argument (\d+) value \[\d+\] doesn't match the type \[\d+\]")
_CONVERT = "does not have its parameter's type; convert it, as in i32(x) or f32(x)"
_EMPTY_LABELS = ("naga::", "see msg", "definition of", "invalid function call")
_MAX_NOTES = 4
_ABOUT_FXC = (
    "\n  The places are in the HLSL made of it. FXC refuses some valid WGSL, such as a store to a "
    "vector at a variable index: use an array there, or put DXC's dxcompiler.dll on the PATH."
)
# Comparing two lines takes the square of their length.
_MAX_COMPARED = 1000


def mark_lines(generated: Sequence[str], numbers: Sequence[int], listing: Listing) -> str:
    """The `generated` lines, each with the line of `listing` that it comes of."""
    originals = {n: " ".join(listing.lines[n - 1][:_MAX_COMPARED].split()) for n in set(numbers)}
    return "".join(
        f"{line} //from {listing.file}:{number}: {originals[number]}\n"
        for line, number in zip(generated, numbers, strict=True)
    )


def explain(message: str, shader: Shader) -> str:
    headline = _HEADLINE.search(message)
    if headline is None:
        cause = " ".join(message.partition("Caused by:")[2].split()[2:]) or message
        cause += _ABOUT_FXC if "FXC" in cause else ""
        return f"{shader.listing.file}: {cause}" if shader.listing else cause
    notes = [note for note in _NOTE.findall(message) if not re.match(r".*\] .*is invalid$", note)]
    allowed = [note.split(": ", 1)[1] for note in notes if note.startswith("allowed type: ")]
    if allowed:
        notes = [f"it takes {', '.join(kind for kind in allowed if 'Abstract' not in kind)}"]
    problem = _readable(headline[1])
    if notes and problem.endswith("is invalid"):
        problem = _readable(notes.pop())
    details = "".join(f"\n  {_readable(note)}" for note in notes[:_MAX_NOTES])
    lines = shader.source.split("\n")
    for line, column, label in _places(message):
        label = _readable(label)
        label = "" if label.startswith(_EMPTY_LABELS) or label in problem else f" ({label})"
        if shader.listing is not None and line <= len(shader.listing.lines):
            column = _original_column(shader.listing.lines[line - 1], lines[line - 1], column)
            return shader.listing.report(line, column, problem + label) + details
        if mark := _MARK.search(lines[min(line, len(lines)) - 1]):
            return f"{mark[1]}: {problem}{label}\n  {mark[2]}{details}"
    if shader.listing is not None:
        return f"{shader.listing.file}: {problem}{details}"
    # A built-in's own text has no fault that the compiler cannot place, so it is in a user's.
    files = dict.fromkeys(mark[1].rpartition(":")[0] for mark in _MARK.finditer(shader.source))
    if files and not _PLACE.search(message):
        return f"{' or '.join(files)}: {problem}{details}"
    return message.strip()


def _original_column(original: str, rewritten: str, column: int) -> int:
    if original != rewritten and len(original) + len(rewritten) < _MAX_COMPARED:
        matcher = difflib.SequenceMatcher(None, original, rewritten, autojunk=False)
        for change, old_start, _, start, stop in matcher.get_opcodes():
            if start < column <= stop:
                return old_start + (column - start if change == "equal" else 1)
    return min(column, len(original) + 1)


def _places(message: str) -> Iterator[tuple[int, int, str]]:
    """The lines and columns that `message` points at, with their labels, the likeliest first."""
    line, margin, labels = 0, 0, []
    for text in message.splitlines():
        if quoted := _QUOTED_LINE.match(text):
            line = int(quoted[1])
            # A label that spans lines is drawn in two more columns.
            margin = quoted.end() + (2 if "╭" in message else 0)
        elif label := _LABEL.match(text):
            labels.append((line, max(label.start(1) - margin, 1), label[2]))
    yield from reversed(labels)
    if place := _PLACE.search(message):
        yield int(place[1]), int(place[2]), ""


def _readable(text: str) -> str:
    def scalar(match: re.Match[str]) -> str:
        kind = {"F": "f", "U": "u", "S": "i"}.get(match[1])
        return f"{kind}{int(match[2]) * 8}" if kind else "bool"

    text = _SCALAR.sub(scalar, text)
    text = _VECTOR.sub(lambda match: f"vec{_VECTOR_SIZES[match[1]]}<{match[2]}>", text)
    text = re.sub(r"\[\d+\] \(of type ([\w<>]+)\)", r"\1", text)
    text = _ARGUMENT.sub(lambda match: f"argument #{int(match[1]) + 1} {_CONVERT}", text)
    return re.sub(rf"{SUFFIX}[a-z]+", "", text)[:400]
