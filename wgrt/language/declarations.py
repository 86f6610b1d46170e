"""Parses the top level of a WGSL module, and finds which declarations use which."""

import graphlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wgrt.language.expressions import Node, parse, parse_list, parse_type
from wgrt.language.tokens import Tokens

_DIRECTIVES = ("enable", "requires", "diagnostic", "const_assert")


class Attribute(NamedTuple):
    arguments: tuple[Node, ...]
    # Its tokens.
    first: int
    stop: int


@dataclass(eq=False)
class Declaration:
    """Something with a name: at the top level, in a struct, or among a function's parameters."""

    keyword: str
    name: str
    # The token of its name, and the one after its last.
    at: int
    stop: int = 0
    attributes: dict[str, Attribute] = field(default_factory=dict)
    # A variable's address space and access mode.
    space: tuple[str, ...] = ()
    type: Node | None = None
    value: Node | None = None
    # A struct's members, or a function's parameters.
    members: list["Declaration"] = field(default_factory=list)
    # The tokens at which it names other top-level declarations.
    mentions: list[int] = field(default_factory=list)
    # The tokens of the keywords that declare a function's own values.
    locals: list[int] = field(default_factory=list)
    # The tokens at which a function names its own values and its parameters.
    local_names: list[int] = field(default_factory=list)


class Module:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        # The token of each enabled extension.
        self.enables: dict[str, int] = {}
        self.declarations: dict[str, Declaration] = {}
        self.assertions: list[Declaration] = []
        firsts, index = {}, 0
        while tokens.texts[index]:
            if tokens.texts[index] == ";":
                index += 1
            elif tokens.texts[index] in _DIRECTIVES:
                first, index = index, self._directive(index)
                if tokens.texts[first] == "const_assert":
                    self.assertions.append(Declaration("const_assert", "", first, index))
                    firsts[self.assertions[-1]] = first
            else:
                found = self._declaration(index)
                if self.declarations.setdefault(found.name, found) is not found:
                    raise tokens.error(found.at, f"{found.name!r} is declared twice")
                firsts[found], index = index, found.stop
        for declaration, first in firsts.items():
            self._find_mentions(declaration, first)
        # How often each declaration names each other one.
        self.uses = {
            name: Counter(tokens.texts[index] for index in declaration.mentions)
            for name, declaration in self.declarations.items()
        }
        try:
            # Each name comes after those that it uses.
            self.order = list(graphlib.TopologicalSorter(self.uses).static_order())
        except graphlib.CycleError as error:
            name = error.args[1][0]
            raise tokens.error(
                self.declarations[name].at, f"{name!r} uses itself, and WGSL has no recursion"
            ) from None

    def reachable(self, names: Iterable[str]) -> set[str]:
        """`names` and all that they use."""
        pending = list(names)
        found = set(pending)
        while pending:
            new = self.uses[pending.pop()].keys() - found
            found |= new
            pending += new
        return found

    def struct(self, name: str) -> Declaration | None:
        """The struct that `name` is, or is an alias of."""
        found = self.declarations.get(name)
        while found is not None and found.keyword == "alias" and found.type:
            found = self.declarations.get(found.type.text)
        return found if found and found.keyword == "struct" else None

    def variable(self, index: int) -> Declaration:
        """The `var`, `let`, `const`, `override` or `alias` whose keyword is at `index`."""
        tokens, texts = self.tokens, self.tokens.texts
        keyword, index = texts[index], index + 1
        space: tuple[Node, ...] = ()
        if keyword == "var" and texts[index] == "<":
            space, index = parse_list(tokens, index, ">")
        found = Declaration(keyword, tokens.name(index), index, space=tuple(n.text for n in space))
        index += 1
        if keyword == "alias":
            found.type, index = parse_type(tokens, tokens.expect(index, "="))
        else:
            if texts[index] == ":":
                found.type, index = parse_type(tokens, index + 1)
            if texts[index] == "=" or keyword == "const" or found.type is None:
                found.value, index = parse(tokens, tokens.expect(index, "="))
        found.stop = tokens.expect(index, ";")
        return found

    def _directive(self, first: int) -> int:
        texts = self.tokens.texts
        for index in self.tokens.outermost(first, len(texts)):
            if texts[index] in (";", "", "@", "fn", "var", "struct"):
                break
        if texts[first] == "enable":
            self.enables.update((texts[at], at) for at in range(first + 1, index, 2))
        return self.tokens.expect(index, ";")

    def _declaration(self, index: int) -> Declaration:
        tokens, texts = self.tokens, self.tokens.texts
        attributes, index = self._attributes(index)
        keyword = texts[index]
        if keyword in ("var", "const", "override", "alias"):
            found = self.variable(index)
        elif keyword in ("struct", "fn"):
            found = Declaration(keyword, tokens.name(index + 1), index + 1)
            found.members, index = self._members(index + 2, "(" if keyword == "fn" else "{")
            if keyword == "fn":
                if texts[index] == "->":
                    found.type, index = parse_type(tokens, self._attributes(index + 1)[1])
                index = self._attributes(index)[1]
                tokens.expect(index, "{")
                index = tokens.partners[index] + 1
            elif not found.members:
                raise tokens.error(found.at, "a struct needs a member")
            found.stop = index
        else:
            raise tokens.syntax_error(index, "fn, var, const, override, struct or alias")
        found.attributes = attributes
        return found

    def _attributes(self, index: int) -> tuple[dict[str, Attribute], int]:
        tokens, attributes = self.tokens, {}
        while tokens.texts[first := index] == "@":
            name, index = tokens.name(first + 1), first + 2
            arguments: tuple[Node, ...] = ()
            if tokens.texts[index] == "(":
                arguments, index = parse_list(tokens, index, ")")
            if name in attributes and name != "diagnostic":
                raise tokens.error(first, f"@{name} is given twice")
            attributes[name] = Attribute(arguments, first, index)
        return attributes, index

    def _members(self, opening: int, bracket: str) -> tuple[list[Declaration], int]:
        tokens, members = self.tokens, {}
        index = tokens.expect(opening, bracket)
        closing = tokens.partners[opening]
        while index != closing:
            attributes, index = self._attributes(index)
            member = Declaration("member", tokens.name(index), index, attributes=attributes)
            member.type, index = parse_type(tokens, tokens.expect(index + 1, ":"))
            member.stop = index
            if member.name in members:
                raise tokens.error(member.at, f"{member.name!r} is declared twice")
            members[member.name] = member
            if index != closing:
                index = tokens.expect(index, ",")
        return list(members.values()), closing + 1

    def _find_mentions(self, declaration: Declaration, first: int) -> None:
        texts, partners = self.tokens.texts, self.tokens.partners
        last = declaration.stop - 1
        body = partners[last] if declaration.keyword == "fn" else last
        # For each local name, the token at which it stops hiding a top-level one.
        hidden: dict[str, int] = {}
        # A local comes into scope only after its own statement, and a parameter in the body.
        coming = {member.name: last for member in declaration.members}
        scope_ends = [last]
        named = {declaration.at, *(member.at for member in declaration.members)}
        for index in range(first, last):
            text = texts[index]
            while scope_ends[-1] < index:
                scope_ends.pop()
            if text == ";" or index == body:
                hidden.update({name: max(end, hidden.get(name, 0)) for name, end in coming.items()})
                coming.clear()
            elif text == "{":
                scope_ends.append(partners[index])
            elif text == "for" and texts[index + 1] == "(":
                scope_ends.append(partners.get(partners[index + 1] + 1, index))
            elif text in ("let", "var", "const") and index > body:
                at = index + (4 if texts[index + 1] == "<" else 1)
                coming[texts[min(at, last)]] = scope_ends[-1]
                named.add(at)
                declaration.locals.append(index)
            elif texts[index - 1] in (".", "@") or texts[index - 2 : index] == ["builtin", "("]:
                continue
            elif index in named or hidden.get(text, -1) >= index:
                if declaration.keyword == "fn" and index != declaration.at:
                    declaration.local_names.append(index)
            elif text in self.declarations:
                declaration.mentions.append(index)
