"""Refuses WGSL that would overflow a compiler's stack, or keep it busy for ever.

Neither can be caught or interrupted. naga's stack of 8 MiB overflows by 30,000 chained operators,
and lavapipe takes seconds to compile an array of only 8 KiB in an invocation's own memory.
"""

import contextlib
from collections.abc import Iterable

from wgrt.errors import LimitError, ShaderError
from wgrt.language import aliases
from wgrt.language.constants import Scope
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import TAKES_TEMPLATE, parse_type
from wgrt.language.layout import Sequence, Struct, Type, runtime_array
from wgrt.language.tokens import MAX_NESTING, Tokens

MAX_OPERATORS = 1024
MAX_CHAIN = 256
MAX_INLINED_TOKENS = 2**21
# Four times what WGSL promises.
MAX_VALUE_BYTES = 2**15
_OPERATORS = {*"+-*/%&|^~!<>.[", "<<", "&&", "||", "==", "!=", "<=", "--", "++"}


def check_tokens(tokens: Tokens) -> None:
    # `operators` bounds the depth of the current item's tree, and `deepest` that of earlier items
    # in the same brackets. `outer` keeps the counts from outside each open bracket.
    outer = [(0, 0, 0)]
    operators = deepest = elses = templates = 0
    for index, text in enumerate(tokens.texts):
        before = tokens.texts[index - 1]
        operators += text in _OPERATORS
        if text in ("(", "[", "{"):
            outer.append((operators, deepest, elses))
            deepest = 0
        elif text in (")", "]", "}"):
            operators = 0 if text == "}" else max(operators, deepest)
            _, deepest, elses = outer.pop()
        elif text in (",", ";"):
            operators, deepest = outer[-1][0], max(operators, deepest)
        elif text == "if":
            elses = elses + 1 if before == "else" else outer[-1][2]
        elif text == "<" and TAKES_TEMPLATE.fullmatch(before):
            templates += 1
        elif text == ">" and templates:
            templates -= 1
        if operators > MAX_OPERATORS:
            problem = f"one expression is past the limit of {MAX_OPERATORS:,} chained operators"
            raise tokens.error(index, f"{problem}; split it with let")
        if elses > MAX_CHAIN:
            raise tokens.error(index, f"else-ifs are past the limit of {MAX_CHAIN}; use switch")
        if templates > MAX_NESTING:
            raise tokens.error(index, f"types nest past the limit of {MAX_NESTING}")


def check_module(module: Module) -> None:
    check_tokens(module.tokens)
    depths: dict[str, int] = {}
    lengths: dict[str, int] = {}
    for name in module.order:
        declaration, uses = module.declarations[name], module.uses[name]
        depths[name] = 1 + max(map(depths.__getitem__, uses), default=0)
        # Drivers inline every call.
        lengths[name] = declaration.stop - declaration.at
        for other, count in uses.items():
            if module.declarations[other].keyword == declaration.keyword in ("fn", "const"):
                lengths[name] += count * lengths[other]
        if depths[name] > MAX_CHAIN:
            problem = f"{name} ends a chain of declarations that is past the limit of {MAX_CHAIN}"
            raise module.tokens.error(declaration.at, problem)
        if lengths[name] > MAX_INLINED_TOKENS:
            problem = f"{name}, once inlined, is past the limit of {MAX_INLINED_TOKENS:,} tokens"
            raise module.tokens.error(declaration.at, problem)
    aliases.spelled_out(module)


def check_values(module: Module, names: Iterable[str]) -> None:
    """Checks the size of what the named declarations keep in an invocation's own memory."""
    scope = Scope(module)
    for name in sorted(names):
        declaration = module.declarations[name]
        if declaration.keyword in ("fn", "const") or declaration.space == ("private",):
            for index, kind in _values(module, declaration, scope):
                if kind.size > MAX_VALUE_BYTES and not runtime_array(kind):
                    problem = (
                        f"this puts {kind.size:,} bytes in each invocation's own memory, past the "
                        f"limit of {MAX_VALUE_BYTES:,}; keep them in a storage buffer"
                    )
                    raise module.tokens.error(index, problem, LimitError)


def _values(module: Module, holder: Declaration, scope: Scope) -> list[tuple[int, Type]]:
    """The types that `holder` writes out, and those of the parts of variables that it copies."""
    tokens, texts = module.tokens, module.tokens.texts
    mentions, locals_ = set(holder.mentions), set(holder.locals)
    scope, found, index = scope.inner(), [], holder.at
    while index < holder.stop:
        text, after = texts[index], index + 1
        named = module.declarations[text] if index in mentions else None
        # What cannot be made out here is the compiler's to report.
        with contextlib.suppress(ShaderError):
            if index in locals_ and text == "const":
                scope.define(module.variable(index))
            elif named and named.keyword == "var":
                if named.type and texts[index - 1] != "&" and named.space != ("workgroup",):
                    found.append((index, _part(tokens, after, scope.type(named.type))))
            elif (named and named.keyword in ("struct", "alias")) or (
                text in ("array", "ptr") and texts[after] == "<"
            ):
                node, after = parse_type(tokens, index)
                if text != "ptr":
                    found.append((index, scope.type(node)))
        index = after
    return found


def _part(tokens: Tokens, index: int, kind: Type) -> Type:
    """The type of what the indexes and members from `index` on pick out of a `kind`."""
    while True:
        if tokens.texts[index] == "[" and isinstance(kind, Sequence):
            kind, index = kind.element, tokens.partners[index] + 1
        elif tokens.texts[index] == "." and isinstance(kind, Struct):
            types = {member.name: member.type for member in kind.members}
            if tokens.texts[index + 1] not in types:
                raise tokens.syntax_error(index + 1, "a member")
            kind, index = types[tokens.texts[index + 1]], index + 2
        else:
            return kind
