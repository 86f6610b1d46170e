"""Reads the shaders in this folder, which are WGSL with a header and a few additions.

The header says all that a file expects, besides the functions of `math/`, `quotient` and
`image/pixel`, which every shader may call. `tests/test_shader_files.py` holds each file to it.

    #import layout/walk      another file, once; `#import lanes S=x` gives a copy with x for S
    #type T                  letters that stand for a name, as a word or part of one: `add_T`
    #const THREADS, RUN      u32 or bool; each new value is a new compile
    #param rows, by: Divisor fields of the uniform `params`, u32 unless a type follows
    #input x                 what it loads and stores: see `Launch` in `planning/operations.py`
    #output y
    #needs fetch_b           declarations from a file or a formula that the planner picks

- `if NAME { ... } else { ... }` on a bool of `#const` is decided before compiling, and only what
  `main` can then reach is kept. So the other branch may name inputs that a launch does not have.
- `@unroll for (var i = 0u; i < BOUND; i++) { ... }` becomes a block per turn, with `i` a const.
  Drivers keep an array in registers only if every index is a constant.
- `@unroll_if_quick` is the same, except where its body is software f64 that is slow to compile.
  There it stays a loop, with a bound that keeps the compiler from unrolling it.

Their aliases are written out before naga sees them; `language/aliases.py` says why.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple

# What a shader may call on an input or output. Formulas have `load`, `store` and their fours.
ACCESSORS = "load[24]?|store_run|store[24]?|raw4|raw_run|unpacked|atomic_add|atomic_max"

_ACCESS = re.compile(rf"\b({ACCESSORS})_(\w+)\(")
_IMPORT = re.compile(r"^#import (.+)\n", re.MULTILINE)
_HEADER = re.compile(r"^#(\w+) (.+)", re.MULTILINE)
_SWITCH = re.compile(r"\bif (!?)(\w+) \{")
_COMMENT = re.compile(r"//.*")
_UNROLL = re.compile(r"@unroll\s+for \(var (\w+) = ([^;]+); \1 < ([^;]+); \1\+\+\) \{")
_UNROLL_IF_QUICK = re.compile(r"@unroll_if_quick (for \([^;]+; [^;]+)")
_DECLARATION = re.compile(
    r"^(?=(?:@compute .*)?(?:fn|const|struct|alias|var<\w+>) (\w+))", re.MULTILINE
)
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


class Program(NamedTuple):
    """A shader's own text, and as much of its header as that uses."""

    text: str
    constants: list[str]
    # With their types.
    params: dict[str, str]
    # With the accessors that are called on each.
    inputs: dict[str, tuple[str, ...]]
    outputs: dict[str, tuple[str, ...]]


@cache
def with_imports(*names: str) -> tuple[str, ...]:
    found = list(dict.fromkeys(names))
    for name in found:
        found += [each for each in _IMPORT.findall(read(name)) if each not in found]
    return tuple(found)


@cache
def load(*names: str) -> str:
    """The named files and all that they import, with their headers as comments."""
    texts = (_IMPORT.sub("", read(name)) for name in with_imports(*names))
    return _HEADER.sub(r"// \1 \2", "\n".join(texts))


def header(directive: str, *names: str) -> list[str]:
    """What the named files list after `#directive`."""
    lines = (line for name in names for line in _HEADER.findall(read(name)))
    return [item for own, items in lines if own == directive for item in items.split(", ")]


@lru_cache(1024)
def program(
    names: tuple[str, ...],
    types: tuple[tuple[str, str], ...],
    switches: tuple[tuple[str, bool], ...],
) -> Program:
    text, files = specialize(names, switches, ("main",), types), with_imports(*names)
    words, fields, called = (
        set(_WORD.findall(text)),
        re.findall(r"params\.(\w+)", text),
        calls(text),
    )
    params = (item.partition(": ") for item in header("param", *files))
    return Program(
        text,
        [name for name in dict.fromkeys(header("const", *files)) if name in words],
        {name: kind or "u32" for name, _, kind in params if name in fields},
        {name: called[name] for name in header("input", *files) if name in called},
        {name: called[name] for name in header("output", *files) if name in called},
    )


@lru_cache(1024)
def specialize(
    names: tuple[str, ...],
    switches: tuple[tuple[str, bool], ...],
    roots: tuple[str, ...],
    types: tuple[tuple[str, str], ...] = (),
) -> str:
    """The declarations that `roots` need, once each `if` on one of `switches` is decided."""
    text = _decide(with_types(without_comments(load(*names)), dict(types)), dict(switches))
    return _reachable(_parse(re.sub(r"(?m)^(@compute .*)\n", r"\1 ", text)), roots)


def _decide(source: str, switches: Mapping[str, bool]) -> str:
    while test := next((each for each in _SWITCH.finditer(source) if each[2] in switches), None):
        end = _closing_brace(source, test.end())
        # Without an `else` it stays an `if`, since naga refuses statements after a sure `return`.
        branches = [f"if true {source[test.end() - 1 : end + 1]}", ""]
        if source.startswith("} else {", end):
            middle, end = end + len("} else "), _closing_brace(source, end + len("} else {"))
            branches = [branches[0].removeprefix("if true "), source[middle : end + 1]]
        is_taken = switches[test[2]] != bool(test[1])
        source = source[: test.start()] + branches[0 if is_taken else 1] + source[end + 1 :]
    return source


@lru_cache(1024)
def calls(source: str) -> dict[str, tuple[str, ...]]:
    """For each name, the accessors that `source` calls on it."""
    found: dict[str, tuple[str, ...]] = {}
    for call, name in dict.fromkeys(_ACCESS.findall(source)):
        found[name] = (*found.get(name, ()), call)
    return found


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
    return _reachable(_declarations(library), _WORD.findall(source))


def declares(library: tuple[str, ...], name: str) -> bool:
    return name in _declarations(library)


def _reachable(declarations: Mapping[str, tuple[str, set[str]]], roots: Iterable[str]) -> str:
    used: set[str] = set()
    pending = declarations.keys() & roots
    while pending:
        used |= pending
        pending = (
            declarations.keys() & {word for n in pending for word in declarations[n][1]} - used
        )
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
    return {k: v for name in with_imports(*library) for k, v in _own_declarations(name).items()}


@cache
def _own_declarations(name: str) -> dict[str, tuple[str, set[str]]]:
    return _parse(without_comments(_HEADER.sub("", read(name))))


def _parse(source: str) -> dict[str, tuple[str, set[str]]]:
    """Each declaration's text, and the words in it."""
    _, *pieces = _DECLARATION.split(source)
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return {name: (text, set(_WORD.findall(text))) for name, text in pairs}


def unroll(source: str, is_quick: bool = True) -> str:
    """Expands `@unroll`. Bounds are arithmetic, `min` and `max` on consts and outer counters."""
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
    raise ValueError("a block is not closed")


def _evaluate(expression: str, constants: Mapping[str, str]) -> int:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name) if name in constants:
                return _evaluate(constants[name], constants)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[left, right]):
                return (min if name == "min" else max)(value(left), value(right))
        raise ValueError(f"the @unroll bound {expression!r} is not constant arithmetic")

    return value(ast.parse(re.sub(r"\b(\d+)u\b", r"\1", expression), mode="eval").body)
