"""Reads the shaders in this folder, which are WGSL with four additions.

- A line `#import math/f32` brings in that file, once. `#import math/integer T=i32` brings in a
  copy with that type for the letter.
- A one-letter type name stands for a type wherever it is a word or part of one: `add_T`.
- `@unroll for (var i = 0u; i < BOUND; i++) { ... }` becomes a block per turn, with `i` a const.
  Drivers keep an array in registers only if every index is a constant.
- `@unroll_if_quick` is the same, except where its body is software f64 that is slow to compile.
  There it stays a loop, with a bound that keeps the compiler from unrolling it.

Their aliases are written out before naga sees them; `aliases.py` says why.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib import resources

_IMPORT = re.compile(r"^#import (.+)\n", re.MULTILINE)
_COMMENT = re.compile(r"//.*")
_UNROLL = re.compile(r"@unroll\s+for \(var (\w+) = ([^;]+); \1 < ([^;]+); \1\+\+\) \{")
_UNROLL_IF_QUICK = re.compile(r"@unroll_if_quick (for \([^;]+; [^;]+)")
_DECLARATION = re.compile(r"^(?=(?:fn|const|struct|alias) (\w+))", re.MULTILINE)
_CALL = re.compile(r"(\w+)\(")
_OPERATOR = re.compile(r" [-+*/%&|^<>=!]*[-+*/%&|^<>] | [<>=!]= |\b(?:select|min|max|clamp)\(")
_WORD = re.compile(r"\w+")
_CONSTANT = re.compile(r"^const (\w+)(?:: u32)? = ([^;]+);", re.MULTILINE)
_ALIAS = re.compile(r"^alias (\w+) = ([^;]+);", re.MULTILINE)
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


@cache
def read(name: str) -> str:
    """The file that `name` opens with, and with the types that follow it."""
    file, *types = name.split()
    text = resources.files("wgrt.wgsl").joinpath(f"{file}.wgsl").read_text(encoding="utf-8")
    return with_types(text, dict(pair.split("=") for pair in types))


@cache
def load(*names: str) -> str:
    """The named files and all that they import."""
    texts: dict[str, str] = {}
    pending = list(names)
    while pending:
        name = pending.pop(0)
        if name not in texts:
            texts[name] = _IMPORT.sub("", read(name))
            pending += _IMPORT.findall(read(name))
    return "\n".join(texts.values())


def without_comments(source: str) -> str:
    return _COMMENT.sub("", source)


def with_types(source: str, types: Mapping[str, str]) -> str:
    for letter, name in types.items():
        source = re.sub(rf"(?<![A-Za-z0-9]){letter}(?![A-Za-z0-9])", name, source)
    return source


def with_aliases_replaced(source: str) -> str:
    """`source` has lost its comments, so a line that has one is a user's, and is left alone."""
    types = dict(_ALIAS.findall(source))
    if not types:
        return source
    pattern = re.compile(rf"^.*//.*|\b({'|'.join(types)})\b", re.MULTILINE)

    def written_out(text: str) -> str:
        return pattern.sub(lambda m: written_out(types[m[1]]) if m[1] else m[0], text)

    return written_out(_ALIAS.sub("", source))


def used_part(library: tuple[str, ...], source: str) -> str:
    """The declarations of the `library` files that `source` needs, without their comments."""
    declarations, used = _declarations(library), set[str]()
    pending = declarations.keys() & _WORD.findall(source)
    while pending:
        used |= pending
        pending = {name for each in pending for name in declarations[each][1]} - used
    return "".join(text for name, (text, _) in declarations.items() if name in used)


def inlined_size(library: tuple[str, ...], code: str) -> int:
    """The operators in `code`, and in the functions of `library` each time that it calls one."""
    calls = (name for name in _CALL.findall(code) if name in _declarations(library))
    return len(_OPERATOR.findall(code)) + sum(_function_size(library, name) for name in calls)


@cache
def _function_size(library: tuple[str, ...], name: str) -> int:
    return inlined_size(library, _declarations(library)[name][0].partition("{")[2])


@cache
def _declarations(library: tuple[str, ...]) -> dict[str, tuple[str, set[str]]]:
    """Each with its text, and the others that it names."""
    _, *pieces = _DECLARATION.split(without_comments(load(*library)))
    texts = dict(zip(pieces[::2], pieces[1::2], strict=True))
    return {name: (text, texts.keys() & _WORD.findall(text)) for name, text in texts.items()}


def unrolled(source: str, is_quick: bool = True) -> str:
    """Expands `@unroll`. Bounds are arithmetic on the module's consts and outer loop counters."""
    source = _UNROLL_IF_QUICK.sub(r"@unroll \1" if is_quick else r"\1 + opaque_zero()", source)
    return _unroll(source, dict(_CONSTANT.findall(source)))


def _unroll(source: str, constants: Mapping[str, str]) -> str:
    parts = []
    while loop := _UNROLL.search(source):
        counter, first, bound = loop.groups()
        end = _closing_brace(source, loop.end())
        parts.append(source[: loop.start()])
        for turn in range(_evaluate(first, constants), _evaluate(bound, constants)):
            body = _unroll(source[loop.end() : end], {**constants, counter: str(turn)})
            parts.append(f"{{ const {counter} = {turn}u;{body}}}\n")
        source = source[end + 1 :]
    return "".join(parts) + source


def _closing_brace(source: str, start: int) -> int:
    depth = 1
    for brace in re.finditer("[{}]", source[start:]):
        depth += 1 if brace.group() == "{" else -1
        if depth == 0:
            return start + brace.start()
    raise ValueError("an @unroll loop is not closed")


def _evaluate(expression: str, constants: Mapping[str, str]) -> int:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name) if name in constants:
                return _evaluate(constants[name], constants)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise ValueError(f"the @unroll bound {expression!r} is not constant arithmetic")

    return value(ast.parse(re.sub(r"\b(\d+)u\b", r"\1", expression), mode="eval").body)
