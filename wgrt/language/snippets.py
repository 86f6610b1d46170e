"""Turns a user's expression, and the definitions that it calls, into a function for any shader."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from wgrt.language import complexity, constants, diagnostics, floats, loops, rewriting, wide
from wgrt.language.aliases import without_aliases
from wgrt.language.declarations import Module
from wgrt.language.expressions import parse, postorder
from wgrt.language.tokens import LOOPS, Tokens
from wgrt.plan import Listing

# In user text, `T` is the type that the expression is computed in.
_CONVERTS = re.compile(r"f32|vec|mat|bitcast|unpack|ldexp")
_ALIAS = "\nalias T = {};"


class Snippet:
    # Declarations that follow the user's own, and that they and the expression may use.
    _provided = ""

    def __init__(self, role: str, expression: str, names: Sequence[str], definitions: str) -> None:
        self._tokens = tokens = Tokens(Listing(f"<{role}>", expression))
        self.names, self._definitions = tuple(names), definitions
        complexity.check_tokens(tokens)
        self._root, stop = parse(tokens, 0)
        if tokens.texts[stop]:
            raise tokens.syntax_error(stop, "an operator or the end of the expression")
        module = self._module("f32")
        known = {*names, *module.declarations, "true", "false"}
        for node in postorder(self._root):
            if node.kind == "name" and node.text not in known:
                raise tokens.error(
                    node.at, f"unknown name {node.text!r}; it has {', '.join(names)}"
                )
        called = {n.text for n in postorder(self._root)} & module.declarations.keys()
        self._called = called
        used = map(module.declarations.__getitem__, module.reachable(called))
        words = {text for each in used for text in module.tokens.texts[each.at : each.stop]}
        # As in `x * 0.5`. Where the expression converts by itself, its inputs stay as they are.
        nodes = list(postorder(self._root))
        converts = any(
            n.kind == "call" and (n.text in called - {"T"} or _CONVERTS.match(n.text))
            for n in nodes
        )
        numbers = [
            constants.fold_constant(tokens, node, []) for node in nodes if node.kind == "number"
        ]
        self.needs_floats = not converts and any(
            constants.scalar_name(n)[0] == "f" for n in numbers
        )
        self.has_loop = not words.isdisjoint(LOOPS)
        is_guarded = any(node.text in ("&&", "||") for node in nodes)
        self.loops_follow_data = self.has_loop and (
            is_guarded or loops.is_steered_by_arguments(module, called)
        )
        self._functions: dict[tuple[object, ...], tuple[str, str]] = {}

    def function(self, kind: str, result: str, vectors: Mapping[str, str] = {}) -> tuple[str, str]:
        """The name and the WGSL of a function from values of type `kind` to one of `result`.

        `vectors` has the types of those values that are not of `kind`.
        """
        key = kind, result, *vectors.items()
        if key not in self._functions:
            types = {name: vectors.get(name, kind) for name in self.names}
            self._functions[key] = self._function(kind, result, types)
        return self._functions[key]

    def _module(self, kind: str) -> Module:
        return _parse_definitions(self._definitions, self._provided, kind)

    def _function(self, kind: str, result: str, types: Mapping[str, str]) -> tuple[str, str]:
        identity = (self._tokens.listing, types, self._definitions, kind, result)
        digest = hashlib.sha256(repr(identity).encode()).digest()
        suffix = diagnostics.SUFFIX + "".join(chr(ord("a") + byte % 26) for byte in digest[:12])
        name = f"custom_{kind}{suffix}"
        parameters = ", ".join(f"{each}{suffix}: {own}" for each, own in types.items())
        head = f"fn {name}({parameters}) -> {result}"
        if kind in wide.RULES:
            module = self._module(kind.lower())
            names = {each: each + suffix for each in self.names}
            body = wide.translate(self._tokens, self._root, names, module, kind)
            return name, f"{head} {{\n{body}\n}}\n"
        module = self._module(kind)
        declared = {i for d in module.declarations.values() for i in (d.at, *d.mentions)}
        declared.update(at for each in module.assertions for at in each.mentions)
        definitions = _add_suffix(module.tokens, declared, suffix)
        texts, own = self._tokens.texts, {*self.names, *module.declarations}
        named = {
            index
            for index, text in enumerate(texts)
            if text in (module.declarations if texts[index + 1 : index + 2] == ["("] else own)
            and texts[index - 1] != "."
        }

        def text_of(first: int, stop: int) -> str:
            return "".join(
                texts[at] + suffix * (at in named) + " " * (not self._tokens.touches_next(at))
                for at in range(first, stop)
            ).rstrip()

        translation = floats.Translation(self._tokens, types, module, text_of)
        statements = translation.statements(self._root, result)
        body = "\n".join(statement.code for statement in statements)
        lines = without_aliases(f"{definitions}\n{head} {{ {body} }}").split("\n")
        count = definitions.count("\n") + 1
        numbers = [self._tokens.line_of(statement.at) for statement in statements]
        text = diagnostics.mark_lines(lines[:count], range(1, count + 1), module.tokens.listing)
        text += diagnostics.mark_lines(lines[count:], numbers, self._tokens.listing)
        # The space means nothing to WGSL, and keeps the loader from unrolling a user's loop.
        return name, text.replace("@unroll", "@ unroll")


def declared_in(definitions: str) -> Collection[str]:
    return Module(Tokens(Listing("<definitions>", definitions))).declarations.keys()


@lru_cache(64)
def _parse_definitions(definitions: str, provided: str, kind: str) -> Module:
    # Parsed alone first, so that an unfinished definition is not blamed on the alias.
    alone = Module(Tokens(Listing("<definitions>", definitions)))
    definitions = alone.tokens.apply_edits(rewriting.zeroed_in_loops(alone))
    appendix = provided + _ALIAS.format(kind)
    own = Module(Tokens(Listing("", appendix))).declarations
    if taken := next((each for each in alone.declarations.values() if each.name in own), None):
        raise alone.tokens.error(taken.at, f"{taken.name!r} is taken; rename it")
    module = Module(Tokens(Listing("<definitions>", definitions + appendix)))
    for each in module.declarations.values():
        if each.keyword in ("var", "override") or each.attributes.keys() - {"must_use"}:
            problem = "definitions hold plain functions, consts, structs and aliases"
            raise module.tokens.error(each.at, problem)
    complexity.check_module(module)
    complexity.check_values(module, module.declarations)
    return module


def _add_suffix(tokens: Tokens, indexes: Collection[int], suffix: str) -> str:
    """The text without its comments, and with `suffix` on the tokens at `indexes`."""
    parts, done = [], 0
    for index, text in enumerate(tokens.texts):
        gap = tokens.listing.text[done : tokens.starts[index]]
        parts += [re.sub(r"[^\n]+", " ", gap), text, suffix * (index in indexes)]
        done = tokens.end(index)
    return "".join(parts)
