"""How long a formula takes to compile. Drivers inline every call."""

import re
from functools import lru_cache

from wgrt.planning.tensor import Apply, Formula, nodes

_OPERATION = re.compile(r"\w\(|[-+*/]")
_COSTLY = re.compile(r"\b(?:exp|log|tanh|sigmoid|gelu|pow|sin|cos)")
_SOFT_CALL = re.compile(r"\b(\w+)_F64\(")
# What each function of software f64 inlines, in additions and multiplications.
_SOFT_OPERATIONS = {
    "add": 1, "sub": 1, "mul": 1, "mul_add": 2, "div": 2, "sqrt": 2,
    "exp": 5, "sigmoid": 8, "tanh": 8, "log": 10, "gelu": 14,
}  # fmt: skip


def additions(formula: Formula) -> int:
    """Its size, roughly in 32-bit additions."""
    return sum(_additions(node.template) for node in nodes(formula) if isinstance(node, Apply))


def soft_operations(formula: Formula) -> int:
    """How many operations of software f64 it has. FXC's time grows faster than their number."""
    applied = (node for node in nodes(formula) if isinstance(node, Apply))
    return sum(_soft_operations(node.template, node.definitions) for node in applied)


@lru_cache(256)
def _additions(template: str) -> int:
    operations = max(len(_OPERATION.findall(template)), 1) + 3 * len(_COSTLY.findall(template))
    return operations * (8 if "64" in template else 1)


@lru_cache(256)
def _soft_operations(template: str, definitions: str) -> int:
    return sum(_SOFT_OPERATIONS.get(name, 0) for name in _SOFT_CALL.findall(template + definitions))
