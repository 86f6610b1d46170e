"""Translates a user's expression on 64-bit values into calls of `math/`.

Without the hardware such a value is a `vec2<u32>`, on which `a + b` compiles and means something
else. With it, `exp` and its like compile and give garbage. So every device gets the translation.
"""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wgrt.errors import DTypeError, Error
from wgrt.language import constants, operators
from wgrt.language.declarations import Module
from wgrt.language.expressions import Node, postorder
from wgrt.language.tokens import Tokens

RULES = {"F64": operators.F64, "I64": operators.INTEGERS, "U64": operators.INTEGERS}
_FORMATS = {"F64": "<d", "I64": "<q", "U64": "<Q"}


class _Value(NamedTuple):
    type: str
    code: str


def translate(
    tokens: Tokens, root: Node, names: Mapping[str, str], module: Module, kind: str
) -> str:
    """The statements of a function that returns `root`. `names` leads to its parameters."""
    rules, scope = RULES[kind], constants.Scope(module)
    lines: list[str] = []

    def refusal(node: Node, what: str) -> Error:
        has = " ".join(dict.fromkeys(name for name, _ in rules if name != "T"))
        problem = f"{what} is not available in {kind.lower()}, which has {has}"
        return tokens.error(node.at, f"{problem}; convert the inputs with .astype", DTypeError)

    def value_of(operand: Any, node: Node) -> _Value:
        if isinstance(operand, _Value):
            return operand
        if isinstance(operand, bool | np.bool_):
            return _Value("B", str(operand).lower())
        try:
            low, high = struct.unpack("<2I", struct.pack(_FORMATS[kind], operand))
        except (struct.error, TypeError, OverflowError):
            raise refusal(node, f"the constant {operand}") from None
        return _Value("T", f"{kind}_from_words(vec2({low}u | opaque_zero(), {high}u))")

    def apply(node: Node, operands: list[Any]) -> Any:
        is_constant = not any(isinstance(each, _Value) for each in operands)
        if node.kind == "name" and node.text in names:
            return _Value("T", names[node.text])
        if node.kind == "name":
            declaration = module.declarations.get(node.text)
            return scope.constant(declaration) if declaration else node.text == "true"
        if is_constant and node.kind in ("number", "unary", "binary"):
            return constants.fold_constant(tokens, node, operands)
        values = [value_of(each, node) for each in operands]
        is_own = node.kind == "call" and node.text != "T" and node.text in module.declarations
        rule = rules.get((node.text, "".join(value.type for value in values)))
        if rule is None or is_own or node.kind == "member":
            raise refusal(node, f"this {node.text!r}")
        code = rule[1].format(*(value.code for value in values), T=kind)
        code = f"fenced_F64({code})" if (kind, rule[0]) == ("F64", "T") else code
        lines.append(f"  let step{len(lines)} = {code};")
        return _Value(rule[0], f"step{len(lines) - 1}")

    stack: list[Any] = []
    for node in postorder(Node("call", "T", root.at, (root,))):
        first = len(stack) - len(node.operands)
        stack[first:] = [apply(node, stack[first:])]
    return "\n".join([*lines, f"  return {stack[0].code};"])
