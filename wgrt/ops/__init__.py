"""The built-in kernels. Calling one submits it and returns its output at once."""

from wgrt.ops.attention import attention
from wgrt.ops.convolution import conv2d
from wgrt.ops.elementwise import cast, clip, copy, scalar_mul
from wgrt.ops.elementwise.gelus import gelu
from wgrt.ops.elementwise.table import (
    abs,
    add,
    div,
    equal,
    exp,
    greater,
    greater_equal,
    less,
    less_equal,
    log,
    maximum,
    minimum,
    mul,
    neg,
    not_equal,
    relu,
    sigmoid,
    sqrt,
    sub,
    tanh,
    where,
)
from wgrt.ops.image import adjust, blur, composite, convert, grayscale, lut, resize, sharpen
from wgrt.ops.image.neighbourhoods import bilateral, convolve, dilate, erode, median
from wgrt.ops.image.warping import rotate, warp
from wgrt.ops.image.yuv import from_yuv, to_yuv
from wgrt.ops.indexing import concatenate, take
from wgrt.ops.layout import pad, reshape, transpose
from wgrt.ops.linalg import matmul
from wgrt.ops.normalization import layer_norm, softmax
from wgrt.ops.pooling import avg_pool2d, max_pool2d
from wgrt.ops.reduction import argmax, argmin, dot, reduce_max, reduce_mean, reduce_min, reduce_sum

__all__ = [
    "abs",
    "add",
    "adjust",
    "argmax",
    "argmin",
    "attention",
    "avg_pool2d",
    "bilateral",
    "blur",
    "cast",
    "clip",
    "composite",
    "concatenate",
    "conv2d",
    "convert",
    "convolve",
    "copy",
    "dilate",
    "div",
    "dot",
    "equal",
    "erode",
    "exp",
    "from_yuv",
    "gelu",
    "grayscale",
    "greater",
    "greater_equal",
    "layer_norm",
    "less",
    "less_equal",
    "log",
    "lut",
    "matmul",
    "max_pool2d",
    "maximum",
    "median",
    "minimum",
    "mul",
    "neg",
    "not_equal",
    "pad",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "relu",
    "reshape",
    "resize",
    "rotate",
    "scalar_mul",
    "sharpen",
    "sigmoid",
    "softmax",
    "sqrt",
    "sub",
    "take",
    "tanh",
    "to_yuv",
    "transpose",
    "warp",
    "where",
]
