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
from wgrt.ops.convolution import conv2d
from wgrt.ops.image import blur, grayscale, lut, resize, sharpen
from wgrt.ops.indexing import concatenate, take
from wgrt.ops.layout import reshape, transpose
from wgrt.ops.linalg import matmul
from wgrt.ops.normalization import layer_norm, softmax
from wgrt.ops.reduction import argmax, argmin, dot, reduce_max, reduce_mean, reduce_min, reduce_sum

__all__ = [
    "abs",
    "add",
    "argmax",
    "argmin",
    "blur",
    "cast",
    "clip",
    "concatenate",
    "conv2d",
    "copy",
    "div",
    "dot",
    "exp",
    "gelu",
    "grayscale",
    "layer_norm",
    "log",
    "lut",
    "matmul",
    "maximum",
    "minimum",
    "mul",
    "neg",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "relu",
    "reshape",
    "resize",
    "scalar_mul",
    "sharpen",
    "sigmoid",
    "softmax",
    "sqrt",
    "sub",
    "take",
    "tanh",
    "transpose",
]
