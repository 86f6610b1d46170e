"""Evaluates the constant expressions and the types of a module.

A Python number stands for an abstract value and a NumPy one for a concrete value, which gives
WGSL's conversions. A vector or an array is a NumPy array, and a struct is a dict.
"""

import copy
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from wgrt.errors import Error, LimitError
from wgrt.language import layout
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import Node
from wgrt.language.layout import SCALARS, Sequence, Struct, Type
from wgrt.language.tokens import Tokens

# Compilers count a type's bytes in 32 bits.
_MAX_TYPE_BYTES = 2**31 - 1
_MAX_FLOAT = float(np.finfo(np.float64).max)
_SUFFIXES = {"f": "f32", "h": "f16", "i": "i32", "u": "u32", "lf": "f64", "li": "i64", "lu": "u64"}
_NUMBER = re.compile(r"(0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?|[\d.]+(?:[eE][+-]?\d+)?)(l?[fhiu])?")
_SHAPED = re.compile(r"(?:vec([234])|mat([234])x([234]))([fhiu])?")


def _is_float(*values: Any) -> bool:
    return any(np.asarray(value).dtype.kind == "f" for value in values)


def _remainder(a: Any, b: Any) -> Any:
    return abs(a) % abs(b) * (1 - 2 * (a < 0)) if np.any(a < 0) else a % abs(b)


def _quotient(a: Any, b: Any) -> Any:
    return a / b if _is_float(a, b) else (a - _remainder(a, b)) // b


def _places(count: Any) -> int:
    if not 0 <= count < 64:
        raise ValueError
    return int(count)


_UNARY: dict[str, Callable[..., Any]] = {"-": operator.neg, "!": np.logical_not, "~": operator.inv}
_BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _quotient, "%": _remainder,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "&&": operator.and_, "||": operator.or_,
    "<<": lambda a, b: a << _places(b), ">>": lambda a, b: a >> _places(b),
    "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs, "min": np.minimum, "max": np.maximum, "clamp": np.clip, "sign": np.sign,
    "ceil": np.ceil, "floor": np.floor, "round": np.rint, "trunc": np.trunc,
    "sqrt": np.sqrt, "pow": np.float_power, "exp2": np.exp2, "log2": np.log2,
    "exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos, "radians": np.radians,
    "dot": np.dot, "all": np.all, "any": np.any,
    "select": lambda no, yes, condition: np.asarray(np.where(condition, yes, no))[()],
    "countOneBits": lambda x: type(x)((int(x) % 2**32).bit_count()),
    "countLeadingZeros": lambda x: type(x)(32 - (int(x) % 2**32).bit_length()),
    "countTrailingZeros": lambda x: type(x)((int(x) & -int(x)).bit_length() - 1 if x else 32),
    "firstLeadingBit": lambda x: type(x)(max(int(x), ~int(x)).bit_length() - 1),
    "firstTrailingBit": lambda x: type(x)((int(x) & -int(x)).bit_length() - 1),
}  # fmt: skip


def _literal(text: str) -> Any:
    match = _NUMBER.fullmatch(text)
    if match is None:
        raise ValueError
    digits, suffix = match[1].lower(), match[2]
    value: float
    if digits.startswith("0x"):
        value = float.fromhex(digits) if "." in digits or "p" in digits else int(digits, 16)
    else:
        value = int(digits) if digits.isdigit() else float(digits)
    return SCALARS[_SUFFIXES[suffix]].type(value) if suffix else value


@contextmanager
def _reporting_errors(tokens: Tokens, node: Node) -> Iterator[None]:
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except Error:
        raise
    except (ArithmeticError, ValueError, TypeError, LookupError, RecursionError):
        raise tokens.error(node.at, "this is not a valid constant") from None


def fold_constant(tokens: Tokens, node: Node, operands: list[Any]) -> Any:
    """The value of a number, or of an operator on constants."""
    with _reporting_errors(tokens, node):
        if node.kind == "number":
            value = _literal(node.text)
        else:
            value = (_UNARY if node.kind == "unary" else _BINARY)[node.text](*operands)
        if type(value) in (int, float) and not abs(value) <= (
            2**63 if type(value) is int else _MAX_FLOAT
        ):
            raise OverflowError
        return value


def scalar_name(value: Any) -> str:
    """The type that `value` has once it is concrete."""
    dtype = np.asarray(value).dtype
    if dtype.kind == "b":
        return "bool"
    return f"{dtype.kind}{min(dtype.itemsize * 8, 32)}"


class Scope:
    """The module's values and types, given the values of some of its overrides."""

    def __init__(self, module: Module, overrides: Mapping[str, Any] | None = None) -> None:
        self._declarations = module.declarations
        self._tokens = module.tokens
        self._values = ChainMap(dict(overrides or {}))
        self._types: dict[str, Type] = {}

    def value(self, node: Node) -> Any:
        with _reporting_errors(self._tokens, node):
            return self._value(node)

    def integer(self, node: Node, what: str, least: int) -> int:
        value = self.value(node)
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
            raise self._tokens.error(node.at, f"{what} is an integer from {least}, not {value}")
        return int(value)

    def attribute(self, declaration: Declaration, name: str, least: int) -> int | None:
        attribute = declaration.attributes.get(name)
        if attribute is None:
            return None
        if len(attribute.arguments) != 1:
            raise self._tokens.error(attribute.first, f"@{name} takes one integer")
        return self.integer(attribute.arguments[0], f"@{name}", least)

    def constant(self, declaration: Declaration) -> Any:
        """The value of a `const` or an `override`."""
        if declaration.name not in self._values:
            self.define(declaration)
        return self._values[declaration.name]

    def define(self, declaration: Declaration) -> None:
        if declaration.value is None:
            raise self._tokens.error(declaration.at, f"{declaration.name!r} has no value")
        value = self.value(declaration.value)
        kind = self.type(declaration.type) if declaration.type else None
        if kind is None and declaration.keyword == "override":
            kind = layout.scalar(scalar_name(value))
        if kind is not None and len(kind.scalars) == 1 and not any(layout.structs_in(kind)):
            with _reporting_errors(self._tokens, declaration.value):
                value = np.array(value, SCALARS[min(kind.scalars)])[()]
        self._values[declaration.name] = value

    def inner(self) -> "Scope":
        """The scope of a function, to `define` its own consts in."""
        inner: Scope = copy.copy(self)
        inner._values = self._values.new_child()
        return inner

    def type(self, node: Node) -> Type:
        try:
            kind = self._type(node)
        except RecursionError:
            raise self._tokens.error(node.at, "this type nests too deeply") from None
        if kind.size > _MAX_TYPE_BYTES:
            problem = f"{kind.name} is past the limit of 2 GiB for a type"
            raise self._tokens.error(node.at, problem, LimitError)
        return kind

    def _value(self, node: Node) -> Any:
        if node.kind == "name":
            if node.text in self._values:
                return self._values[node.text]
            declaration = self._declarations.get(node.text)
            if declaration is not None and declaration.keyword in ("const", "override"):
                return self.constant(declaration)
            if node.text in ("true", "false"):
                return node.text == "true"
            raise self._tokens.error(node.at, f"{node.text!r} is not a const or an override")
        operands = [self.value(operand) for operand in node.operands]
        if node.kind in ("number", "unary", "binary"):
            return fold_constant(self._tokens, node, operands)
        if node.kind == "index":
            return operands[0][operands[1]]
        if node.kind == "member":
            if isinstance(operands[0], dict):
                return operands[0][node.text]
            picked = operands[0][["xyzwrgba".index(letter) % 4 for letter in node.text]]
            return picked if len(picked) > 1 else picked[0]
        return self._call(node, operands)

    def _call(self, node: Node, operands: list[Any]) -> Any:
        name, declaration = node.text, self._declarations.get(node.text)
        if declaration is None:
            if name in _FUNCTIONS:
                return _FUNCTIONS[name](*operands)
            if name == "array" and not node.template:
                return np.array(operands)
            if name in ("vec2", "vec3", "vec4") and not node.template:
                return np.resize(np.hstack(operands), int(name[3]))
        if declaration or name in SCALARS or name == "array" or _SHAPED.fullmatch(name):
            kind = self.type(node._replace(kind="name"))
            if isinstance(kind, Struct):
                return {m.name: each for m, each in zip(kind.members, operands, strict=True)}
            dtype = SCALARS[min(kind.scalars)]
            if not isinstance(kind, Sequence):
                return dtype.type(*operands)
            if kind.name.startswith("vec"):
                return np.resize(np.hstack(operands or [0]), kind.count or 0).astype(dtype)
            if kind.is_array:
                return np.array(operands).astype(dtype)
        raise self._tokens.error(node.at, f"wgrt cannot evaluate {name}() here; write its value")

    def _type(self, node: Node) -> Type:
        name, template = node.text, node.template
        declaration = self._declarations.get(name)
        if node.kind != "name" or (declaration and declaration.keyword not in ("struct", "alias")):
            raise self._tokens.error(node.at, f"{name!r} is not a type")
        if declaration is not None:
            if name not in self._types:
                aliased = declaration.type
                self._types[name] = self.type(aliased) if aliased else self._struct(declaration)
            return self._types[name]
        if name in SCALARS:
            return layout.scalar(name)
        if name == "array":
            if len(template) not in (1, 2):
                raise self._tokens.error(node.at, "an array is array<TYPE> or array<TYPE, COUNT>")
            count = self.integer(template[1], "an array's length", 1) if template[1:] else None
            return layout.array(self._sized_type(template[0]), count)
        shaped = _SHAPED.fullmatch(name)
        if shaped is None and name != "atomic":
            raise self._tokens.error(node.at, f"unknown type {name!r}")
        if len(template) != (0 if shaped and shaped[4] else 1):
            raise self._tokens.error(node.at, f"{name} takes one scalar type, as in {name}<u32>")
        element = self.type(template[0]) if template else layout.scalar(_SUFFIXES[name[-1]])
        if element.name not in SCALARS:
            raise self._tokens.error(node.at, f"{name} holds scalars, not {element.name}")
        if shaped is None:
            return replace(element, name=f"atomic<{element.name}>", is_atomic=True)
        if shaped[1]:
            return layout.vector(element, int(shaped[1]))
        return layout.matrix(element, int(shaped[2]), int(shaped[3]))

    def _sized_type(self, node: Node) -> Type:
        kind = self.type(node)
        if layout.runtime_array(kind):
            raise self._tokens.error(node.at, "a runtime-sized array can only end a binding")
        return kind

    def _struct(self, declaration: Declaration) -> Struct:
        fields = []
        for member in declaration.members:
            assert member.type is not None
            kind = self.type(member.type)
            if member is not declaration.members[-1] or isinstance(kind, Struct):
                self._sized_type(member.type)
            align = self.attribute(member, "align", 1) or kind.align
            if align.bit_count() != 1:
                raise self._tokens.error(member.at, f"@align is a power of two, not {align}")
            size = self.attribute(member, "size", kind.size) or kind.size
            fields.append((member.name, kind, align, size))
        return layout.struct(declaration.name, fields)
