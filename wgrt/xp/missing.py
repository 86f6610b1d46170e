"""What to tell someone who asks `xp` for a name that only NumPy has."""

from typing import NoReturn

import numpy as np

# By NumPy's name, what does its job here.
_INSTEAD = {
    "absolute": "xp.abs",
    "amax": "xp.max",
    "amin": "xp.min",
    "append": "xp.concat",
    "arccos": "xp.acos",
    "arccosh": "xp.acosh",
    "arcsin": "xp.asin",
    "arcsinh": "xp.asinh",
    "arctan": "xp.atan",
    "arctan2": "xp.atan2",
    "arctanh": "xp.atanh",
    "argpartition": "xp.top_k",
    "around": "xp.round",
    "array": "xp.asarray(obj, copy=True)",
    "array_equal": "a.shape == b.shape and xp.all(a == b)",
    "ascontiguousarray": "x.copy()",
    "bitwise_not": "xp.bitwise_invert",
    "bool_": "xp.bool",
    "concatenate": "xp.concat",
    "conjugate": "xp.conj",
    "copy": "x.copy()",
    "cumprod": "xp.cumulative_prod",
    "cumsum": "xp.cumulative_sum",
    "digitize": "xp.searchsorted",
    "dot": "xp.matmul, xp.vecdot or x.dot(y)",
    "double": "xp.float64",
    "einsum": "xp.matmul or xp.tensordot",
    "fabs": "xp.abs",
    "fix": "xp.trunc",
    "flatnonzero": "xp.nonzero(x.ravel())[0]",
    "fliplr": "xp.flip(x, axis=1)",
    "flipud": "xp.flip(x, axis=0)",
    "hstack": "xp.concat(arrays, axis=1), or axis=0 for vectors",
    "identity": "xp.eye",
    "inner": "xp.tensordot(a, b, axes=(-1, -1))",
    "invert": "xp.bitwise_invert",
    "left_shift": "xp.bitwise_left_shift",
    "mod": "xp.remainder",
    "ndarray": "xp.Array",
    "outer": "xp.linalg.outer",
    "partition": "xp.top_k",
    "power": "xp.pow",
    "ravel": "x.ravel()",
    "right_shift": "xp.bitwise_right_shift",
    "rint": "xp.round",
    "swapaxes": "x.swapaxes",
    "transpose": "xp.permute_dims or x.T",
    "true_divide": "xp.divide",
    "unique": "xp.unique_values, xp.unique_counts, xp.unique_inverse or xp.unique_all",
    "vstack": "xp.stack or xp.concat",
}
_INSTEAD_IN_LINALG = {
    "LinAlgError": "xp.isnan on the result, since a shader cannot raise",
    "cond": "the ratio of the ends of xp.linalg.svdvals",
    "lstsq": "xp.linalg.pinv(a) @ b",
    "multi_dot": "the operator @",
}


def refuse(name: str) -> NoReturn:
    """The `__getattr__` of `wgrt.xp`."""
    # `dir`, since asking NumPy for a name can import a module or warn.
    is_numpy_s = name in dir(np) and not name.startswith("_")
    advice = _INSTEAD.get(name, f"np.{name}, and x.numpy() for an array's values, which blocks")
    _refuse("wgrt.xp", name, advice if is_numpy_s else None)


def refuse_in_random(name: str) -> NoReturn:
    """The `__getattr__` of `wgrt.xp.random`."""
    advice = "the methods of xp.random.default_rng(seed)"
    _refuse("wgrt.xp.random", name, advice if name in np.random.__all__ else None)


def refuse_in_linalg(name: str) -> NoReturn:
    """The `__getattr__` of `wgrt.xp.linalg`."""
    advice = _INSTEAD_IN_LINALG.get(name, f"np.linalg.{name}, which reads the values and blocks")
    _refuse("wgrt.xp.linalg", name, advice if name in np.linalg.__all__ else None)


def _refuse(module: str, name: str, advice: str | None) -> NoReturn:
    hint = "" if advice is None else f", which NumPy has; use {advice}"
    raise AttributeError(f"module {module!r} has no attribute {name!r}{hint}")
