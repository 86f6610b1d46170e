"""Parses WGSL expressions. A type is written like one, and is parsed as one."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wgrt.language.tokens import MAX_NESTING, Tokens, is_name

TAKES_TEMPLATE = re.compile(
    r"array|atomic|binding_array|bitcast|ptr|vec[234]|mat[234]x[234]|texture_\w+|coop_mat\w+"
)
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}


class Node(NamedTuple):
    kind: Literal["number", "name", "call", "unary", "binary", "member", "index"]
    # The literal, the name or the operator.
    text: str
    # The index of that token.
    at: int
    operands: tuple["Node", ...] = ()
    template: tuple["Node", ...] = ()


def parse(tokens: Tokens, first: int) -> tuple[Node, int]:
    """The expression that starts at token `first`, and the index after it."""
    parser = _Parser(tokens, first)
    return parser.binary(0, ")"), parser.at


def parse_type(tokens: Tokens, first: int) -> tuple[Node, int]:
    parser = _Parser(tokens, first)
    return parser.name(), parser.at


def parse_list(tokens: Tokens, first: int, closer: str) -> tuple[tuple[Node, ...], int]:
    """The expressions after the opening bracket at `first`, and the index after `closer`."""
    parser = _Parser(tokens, first)
    return parser.items(closer), parser.at


def postorder(root: Node) -> Iterator[Node]:
    """Each node after its operands. A long sum is too deep a tree to recurse over."""
    pending, backwards = [root], []
    while pending:
        backwards.append(pending.pop())
        pending += backwards[-1].operands
    return reversed(backwards)


class _Parser:
    def __init__(self, tokens: Tokens, first: int) -> None:
        self._tokens, self._texts = tokens, tokens.texts
        self._depth = 0
        self.at = first

    def binary(self, least: int, closer: str) -> Node:
        node = self._unary()
        while True:
            at, sign = self.at, self._texts[self.at]
            width = 1
            if sign == ">":
                if closer == ">":
                    return node
                if self._tokens.touches_next(at) and self._texts[at + 1] in (">", "="):
                    sign, width = sign + self._texts[at + 1], 2
            if _PRECEDENCE.get(sign, -1) < least:
                return node
            self.at += width
            node = Node("binary", sign, at, (node, self.binary(_PRECEDENCE[sign] + 1, closer)))

    def items(self, closer: str) -> tuple[Node, ...]:
        nodes = []
        self.at += 1
        while self._texts[self.at] != closer:
            nodes.append(self.binary(0, closer))
            if self._texts[self.at] != ",":
                break
            self.at += 1
        self.at = self._tokens.expect(self.at, closer)
        return tuple(nodes)

    def name(self) -> Node:
        at, text = self.at, self._tokens.name(self.at)
        self.at += 1
        if self._texts[self.at] == "<" and TAKES_TEMPLATE.fullmatch(text):
            return Node("name", text, at, template=self.items(">"))
        return Node("name", text, at)

    def _unary(self) -> Node:
        at, text = self.at, self._texts[self.at]
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._tokens.error(at, f"this nests past the limit of {MAX_NESTING}")
        if text in ("-", "!", "~", "*", "&"):
            self.at += 1
            node = Node("unary", text, at, (self._unary(),))
        else:
            node = self._postfix(self._primary())
        self._depth -= 1
        return node

    def _primary(self) -> Node:
        at, text = self.at, self._texts[self.at]
        if is_name(text):
            node = self.name()
            if self._texts[self.at] == "(":
                return node._replace(kind="call", operands=self.items(")"))
            return node
        if text == "(":
            return self._parse_until(")")
        if not text.lstrip(".")[:1].isdigit():
            raise self._tokens.syntax_error(at, "an expression")
        self.at += 1
        return Node("number", text, at)

    def _postfix(self, node: Node) -> Node:
        while self._texts[at := self.at] in (".", "["):
            if self._texts[at] == ".":
                node = Node("member", self._tokens.name(at + 1), at + 1, (node,))
                self.at += 2
            else:
                node = Node("index", "[", at, (node, self._parse_until("]")))
        return node

    def _parse_until(self, closer: str) -> Node:
        self.at += 1
        node = self.binary(0, closer)
        self.at = self._tokens.expect(self.at, closer)
        return node
