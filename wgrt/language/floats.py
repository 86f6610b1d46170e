"""Makes the f32 arithmetic in a user's expression that of the built-in kernels.

WGSL's own is open to fast-math: `x != x` is false for NaN, and `tanh` loses small arguments. So
where the operands are known to be f32 scalars, an operator or function becomes a call of `math/`.
All else, vectors included, stays as it was written.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from wgrt.errors import ShaderError
from wgrt.language import constants, operators
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import Node, parse_type, postorder
from wgrt.language.tokens import LOOPS, Tokens

# Mixing two gives the later one. The first two are WGSL's abstract types.
_NUMBERS = ("integer", "float", "i32", "u32", "f32")
_SCALARS = ("f32", "i32", "u32", "bool")
_CONCRETE = {"integer": "i32", "float": "f32"}
_COMPARISONS = {"<", ">", "<=", ">=", "==", "!=", "&&", "||", "!"}
# Built-ins that give a scalar of their arguments' type, and have no rule in `operators`.
_KEEP_TYPE = """
    abs acos asin atan atan2 ceil clamp cos countLeadingZeros countOneBits countTrailingZeros
    degrees firstLeadingBit firstTrailingBit floor fma fract max min mix quantizeToF16 radians
    reverseBits round select sign sin smoothstep tan trunc
""".split()  # noqa: SIM905


class Statement(NamedTuple):
    code: str
    # The token that it comes of.
    at: int


class _Value(NamedTuple):
    # None where it is not known to be a scalar.
    type: str | None
    # Its first and last token.
    first: int
    last: int
    # The name that `statements` give it. None for a constant, which stays as it was written.
    name: str | None = None
    statements: tuple[Statement, ...] = ()
    has_loop: bool = False


class Translation:
    """`inputs` maps names to their types.

    `text_of(first, stop)` gives the text of tokens, with their names in the shader.
    """

    def __init__(
        self,
        tokens: Tokens,
        inputs: Mapping[str, str],
        module: Module,
        text_of: Callable[[int, int], str],
    ) -> None:
        self._tokens, self._inputs = tokens, inputs
        self._module, self._scope, self._text_of = module, constants.Scope(module), text_of
        self._inferred_types: dict[str, str | None] = {}

    def statements(self, root: Node, result: str) -> list[Statement]:
        """The body of a function that returns `root` as the type `result`.

        Only a scalar is converted, since a vector's constructor would take a scalar in silence.
        """
        value = self._evaluate(root)
        # The compiler's message about another type has this name in it.
        last = f"let expression: {result} = {self._code(value)}; return expression;"
        if result in _SCALARS:
            code = self._conversion(result, value) or f"{result}({self._code(value)})"
            last = f"return {code};"
        return [*value.statements, Statement(last, root.at)]

    def _evaluate(self, root: Node) -> _Value:
        stack: list[_Value] = []
        for node in postorder(root):
            first = len(stack) - len(node.operands)
            stack[first:] = [self._value(node, stack[first:])]
        return stack[0]

    def _value(self, node: Node, operands: list[_Value]) -> _Value:
        first, last = self._span(node, operands)
        if node.kind == "name" and node.text in self._inputs:
            declared = self._inputs[node.text]
            scalar = declared if declared in _SCALARS else None
            return _Value(scalar, first, last, self._text_of(node.at, node.at + 1))
        kind = self._type(node, operands)
        has_loop = self._calls_loop(node) or any(each.has_loop for each in operands)
        if all(each.name is None for each in operands):
            return _Value(kind, first, last, has_loop=has_loop)
        name = f"wgrt_step{node.at}"
        if node.text in ("&&", "||") and operands[1].has_loop:
            statements = self._short_circuit(name, node, *operands)
        else:
            code = self._replacement(node, operands) or self._original(node, operands)
            earlier = (statement for each in operands for statement in each.statements)
            statements = (*earlier, Statement(f"let {name} = {code};", node.at))
        return _Value(_CONCRETE.get(kind or "", kind), first, last, name, statements, has_loop)

    def _short_circuit(
        self, name: str, node: Node, left: _Value, right: _Value
    ) -> tuple[Statement, ...]:
        """The left side may be what keeps the right side's loop from being endless."""
        test = name if node.text == "&&" else f"!{name}"
        opening = Statement(f"var {name}: bool = {self._code(left)}; if {test} {{", node.at)
        closing = Statement(f"{name} = {self._code(right)}; }}", node.at)
        return *left.statements, opening, *right.statements, closing

    def _replacement(self, node: Node, operands: list[_Value]) -> str | None:
        if node.kind == "call" and len(operands) == 1 and self._scalar(node.text):
            return self._conversion(self._scalar(node.text), operands[0])
        rule = operators.F32.get((node.text, "T" * len(operands)))
        if rule is None or not self._is_built_in(node) or _common_type(operands) != "f32":
            return None
        if any(each.type in ("i32", "u32") for each in operands):
            return None
        # A constant is hidden too, or `x * 0.0` would be zero for NaN.
        code = rule[1].format(
            *(each.name or f"fenced_f32({self._code(each)})" for each in operands), T="f32"
        )
        return f"fenced_f32({code})" if rule[0] == "T" else code

    def _conversion(self, kind: str | None, value: _Value) -> str | None:
        is_rounded = {kind, value.type} in ({"f32", "i32"}, {"f32", "u32"})
        return f"{kind}_from_{value.type}({value.name})" if is_rounded and value.name else None

    def _original(self, node: Node, operands: list[_Value]) -> str:
        codes = [self._code(each) for each in operands]
        if node.kind == "call":
            return f"{self._text_of(node.at, self._opening(node))}({', '.join(codes)})"
        shapes = {"unary": "{sign}{0}", "binary": "{0} {sign} {1}", "index": "{0}[{1}]"}
        return shapes.get(node.kind, "{0}.{sign}").format(*codes, sign=node.text)

    def _code(self, value: _Value) -> str:
        return value.name or f"({self._text_of(value.first, value.last + 1)})"

    def _type(self, node: Node, operands: list[_Value]) -> str | None:
        is_constant = all(each.name is None for each in operands)
        if is_constant and node.kind in ("number", "name", "member", "index"):
            return self._constant_type(node)
        if node.kind == "call" and (kind := self._scalar(node.text) or self._return_type(node)):
            return kind
        if node.kind == "call" and self._is_built_in(node) and operands:
            if node.text in ("length", "distance", "determinant"):
                return "float" if is_constant else "f32"
            if node.text == "ldexp":
                return operands[0].type
        if not self._is_built_in(node) or any(each.type is None for each in operands):
            return None
        if node.text in _COMPARISONS:
            return "bool"
        if node.text in ("<<", ">>"):
            return operands[0].type
        if node.kind != "call" or node.text in _KEEP_TYPE:
            return _common_type(operands[:2] if node.text == "select" else operands)
        kind = _common_type(operands) if (node.text, "T" * len(operands)) in operators.F32 else None
        return "float" if kind == "integer" else kind

    def _constant_type(self, node: Node) -> str | None:
        """Of a number, a const, or a part of a const."""
        declaration = self._module.declarations.get(node.text) if node.kind == "name" else None
        if declaration is not None and declaration.type is not None:
            return self._scalar(declaration.type.text)
        try:
            is_number = node.kind == "number"
            value = (
                constants.fold_constant(self._tokens, node, [])
                if is_number
                else self._scope.value(node)
            )
        except ShaderError:
            return self._infer_type(declaration) if declaration else None
        if not np.isscalar(value):
            return None
        dtype = np.asarray(value).dtype
        # 64 bits stand for an abstract value.
        abstract = {"f": "float", "i": "integer"}.get(dtype.kind) if dtype.itemsize == 8 else None
        return constants.scalar_name(value) if dtype.itemsize in (1, 4) else abstract

    def _infer_type(self, const: Declaration) -> str | None:
        """For a value that only the compiler can work out."""
        if const.value is not None and const.name not in self._inferred_types:
            inner: Translation = Translation(self._module.tokens, {}, self._module, self._text_of)
            inner._inferred_types = self._inferred_types
            self._inferred_types[const.name] = inner._evaluate(const.value).type
        return self._inferred_types.get(const.name)

    def _return_type(self, call: Node) -> str | None:
        function = self._module.declarations.get(call.text)
        if function is None:
            is_bitcast = call.text == "bitcast" and len(call.template) == 1
            return self._scalar(call.template[0].text) if is_bitcast else None
        has_result = function.keyword == "fn" and function.type is not None
        return self._scalar(function.type.text) if has_result and function.type else None

    def _scalar(self, name: str) -> str | None:
        """The scalar type that `name` is, or is an alias of."""
        while (found := self._module.declarations.get(name)) is not None:
            if found.keyword != "alias" or found.type is None:
                return None
            name = found.type.text
        return name if name in _SCALARS else None

    def _is_built_in(self, node: Node) -> bool:
        if node.kind == "call":
            return node.text not in self._module.declarations
        return node.kind == "binary" or (node.kind == "unary" and node.text in "-!~")

    def _calls_loop(self, node: Node) -> bool:
        module = self._module
        if node.kind != "call" or node.text not in module.declarations:
            return False
        used = map(module.declarations.__getitem__, module.reachable([node.text]))
        return any(text in LOOPS for d in used for text in module.tokens.texts[d.at : d.stop])

    def _opening(self, call: Node) -> int:
        return parse_type(self._tokens, call.at)[1]

    def _span(self, node: Node, operands: list[_Value]) -> tuple[int, int]:
        """With the brackets around it."""
        partners = self._tokens.partners
        first = min([node.at, *(each.first for each in operands)])
        last = max([node.at, *(each.last for each in operands)])
        if node.kind in ("call", "index"):
            last = partners[self._opening(node) if node.kind == "call" else node.at]
        while self._tokens.texts[first - 1] == "(" and partners[first - 1] == last + 1:
            first, last = first - 1, last + 1
        return first, last


def _common_type(values: list[_Value]) -> str | None:
    kinds = {each.type for each in values}
    if len(kinds) == 1 or not kinds <= {*_NUMBERS}:
        return kinds.pop() if len(kinds) == 1 else None
    return next((kind for kind in reversed(_NUMBERS) if kind in kinds), None)
