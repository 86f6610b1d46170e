"""How long a formula takes to compile. Drivers inline every call."""

import re
from functools import lru_cache

from wgrt.dtypes import F16, F64
from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.planning.target import Target
from wgrt.planning.tensor import Apply, Formula, nodes
from wgrt.wgsl import loader

_OPERATION = re.compile(r"\w\(|[-+*/]")
_COSTLY = re.compile(r"\b(?:exp|log|tanh|sigmoid|gelu|pow|sin|cos)")
_F16_ROUNDING = "f32_from_f16_bits(f16_bits_from_f32(x))"


def additions(formula: Formula) -> int:
    """Its size, roughly in 32-bit additions."""
    return sum(_additions(node.template) for node in nodes(formula) if isinstance(node, Apply))


def is_slow_to_compile(formula: Formula, target: Target) -> bool:
    """Whether `inlined_size` must be watched. FXC's time grows as its square, or faster."""
    has_soft_f64 = not target.native_f64 and any(node.dtype == F64 for node in nodes(formula))
    return target.may_use_fxc or has_soft_f64


def inlined_size(formula: Formula) -> int:
    """The operators in one copy of it, with all 64-bit arithmetic in software."""
    return sum(
        _inlined_size(node.template, node.definitions, node.dtype == F16)
        for node in nodes(formula)
        if isinstance(node, Apply)
    )


@lru_cache(256)
def _additions(template: str) -> int:
    operations = max(len(_OPERATION.findall(template)), 1) + 3 * len(_COSTLY.findall(template))
    return operations * (8 if "64" in template else 1)


@lru_cache(256)
def _inlined_size(template: str, definitions: str, is_f16: bool) -> int:
    code = f"{template} {loader.without_comments(definitions)} {_F16_ROUNDING * is_f16}"
    return loader.inlined_size(ALL_IN_SOFTWARE, code) + 1
