"""Splits a user's WGSL into tokens, and points at places in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, count

from wgrt.errors import Error, LimitError, ShaderError
from wgrt.plan import Listing

MAX_SOURCE_BYTES = 2**20
# Compilers recurse, and a stack overflow in one ends the process.
MAX_NESTING = 64
LOOPS = ("loop", "for", "while")

# `>` always stands alone, since `>>` may close two template lists.
_TOKEN = re.compile(
    r"""(?P<blank>[\s\u200e\u200f]+|//[^\n\v\f\r\x85\u2028\u2029]*)
    |(?P<comment>/\*)
    |0[xX][0-9a-fA-F.]+(?:[pP][+-]?[0-9]+)?\w*
    |\.?[0-9][0-9.]*(?:[eE][+-]?[0-9]+)?\w*
    |[^\W\d]\w*
    |<<=?|->|&&|\|\||\+\+|--|[-+*/%&|^<=!]=
    |[-+*/%&|^~<>=!@()\[\]{}.,:;]
    |(?P<stray>.)""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

# The characters from one offset up to another, and what replaces them.
Edit = tuple[int, int, str]


def is_name(text: str) -> bool:
    return text[:1].isalpha() or text[:1] == "_"


def unused_prefix(source: str) -> str:
    """For names that cannot clash with any in `source`."""
    taken = set(re.findall(r"wgrt\d+_", source))
    return next(f"wgrt{number}_" for number in count() if f"wgrt{number}_" not in taken)


class Tokens:
    """`texts` ends with an empty token. `partners` leads from each bracket to its other half."""

    def __init__(self, listing: Listing, *, is_generated: bool = False) -> None:
        self.listing = listing
        self.texts: list[str] = []
        self.starts: list[int] = []
        self.partners: dict[int, int] = {}
        if not is_generated:
            check_size(len(listing.text.encode(errors="replace")))
        self._line_starts = [0, *accumulate(len(line) + 1 for line in listing.lines)]
        if unreadable := re.search("[\0\ud800-\udfff]", listing.text):
            raise self._error_at(unreadable.start(), f"WGSL cannot hold {unreadable[0]!r}")
        self._split(listing.text)
        self._pair(len(self.texts) if is_generated else MAX_NESTING)

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.texts[index])

    def line_of(self, index: int) -> int:
        return bisect_right(self._line_starts, self.starts[index])

    def touches_next(self, index: int) -> bool:
        return self.starts[index + 1] == self.end(index)

    def text(self, first: int, stop: int) -> str:
        return self.listing.text[self.starts[first] : self.end(stop - 1)]

    def error(self, index: int, problem: str, kind: type[Error] = ShaderError) -> Error:
        return self._error_at(self.starts[index], problem, kind)

    def syntax_error(self, index: int, wanted: str) -> Error:
        found = repr(self.texts[index][:40]) if self.texts[index] else "the end"
        return self.error(index, f"expected {wanted}, found {found}")

    def expect(self, index: int, text: str) -> int:
        """The index after `index`, where `text` must be."""
        if self.texts[index] != text:
            raise self.syntax_error(index, repr(text))
        return index + 1

    def name(self, index: int) -> str:
        if not is_name(self.texts[index]):
            raise self.syntax_error(index, "a name")
        return self.texts[index]

    def outermost(self, first: int, stop: int) -> Iterator[int]:
        """The indexes in a range, without those inside brackets."""
        while first < stop:
            yield first
            first = max(first, self.partners.get(first, first)) + 1

    def blank(self, first: int, stop: int) -> Edit:
        """Removes tokens, and leaves all others on their lines and columns."""
        return self.starts[first], self.end(stop - 1), re.sub(".", " ", self.text(first, stop))

    def apply_edits(self, edits: Iterable[Edit]) -> str:
        parts, done = [], 0
        for start, stop, text in sorted(edits, key=lambda edit: edit[:2]):
            parts += [self.listing.text[done:start], text]
            done = stop
        return "".join(parts) + self.listing.text[done:]

    def _error_at(self, offset: int, problem: str, kind: type[Error] = ShaderError) -> Error:
        line = bisect_right(self._line_starts, offset)
        column = offset - self._line_starts[line - 1] + 1
        return kind(self.listing.report(line, column, problem))

    def _split(self, text: str) -> None:
        offset = 0
        while match := _TOKEN.match(text, offset):
            offset = match.end()
            if match.lastgroup is None:
                self.texts.append(match[0])
                self.starts.append(match.start())
            elif match.lastgroup == "comment":
                offset = self._after_comment(match.start())
            elif match.lastgroup == "stray":
                hint = "; WGSL has no preprocessor" if match[0] == "#" else ""
                raise self._error_at(match.start(), f"unexpected character {match[0]!r}{hint}")
        self.starts.append(self.end(-1) if self.texts else 0)
        self.texts.append("")

    def _after_comment(self, start: int) -> int:
        depth = 0
        for mark in _COMMENT_MARK.finditer(self.listing.text, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        raise self._error_at(start, "this comment is not closed")

    def _pair(self, deepest: int) -> None:
        opened: list[int] = []
        for index, text in enumerate(self.texts):
            if text in _CLOSERS:
                opened.append(index)
                if len(opened) > deepest:
                    raise self.error(index, f"brackets nest past the limit of {MAX_NESTING}")
            elif text in (")", "]", "}"):
                if not opened:
                    raise self.error(index, f"this {text!r} closes nothing")
                first = opened.pop()
                self.expect(index, _CLOSERS[self.texts[first]])
                self.partners[first], self.partners[index] = index, first
        if opened:
            raise self.error(opened[-1], f"this {self.texts[opened[-1]]!r} is not closed")


def check_size(nbytes: int) -> None:
    if nbytes > MAX_SOURCE_BYTES:
        raise LimitError(f"{nbytes:,} bytes of WGSL are past the limit of 1 MiB")
