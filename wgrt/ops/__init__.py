"""The built-in kernels. Calling one submits it and returns its output at once."""

from wgrt.ops.arithmetic import (
    abs,
    add,
    cast,
    clip,
    copy,
    div,
    exp,
    gelu,
    log,
    maximum,
    minimum,
    mul,
    neg,
    relu,
    scalar_mul,
    sigmoid,
    sqrt,
    sub,
    tanh,
)
from wgrt.ops.convolution import *  # noqa: F403
from wgrt.ops.image import *  # noqa: F403
from wgrt.ops.indexing import *  # noqa: F403
from wgrt.ops.layout import *  # noqa: F403
from wgrt.ops.linalg import *  # noqa: F403
from wgrt.ops.normalization import *  # noqa: F403
from wgrt.ops.reduction import *  # noqa: F403

__all__ = [
    "abs",
    "add",
    "cast",
    "clip",
    "copy",
    "div",
    "exp",
    "gelu",
    "log",
    "maximum",
    "minimum",
    "mul",
    "neg",
    "relu",
    "scalar_mul",
    "sigmoid",
    "sqrt",
    "sub",
    "tanh",
]
