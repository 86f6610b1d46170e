"""`Generator`, and how a seed becomes its state."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, final

import numpy as np
import numpy.typing as npt

from wgrt.core import creation
from wgrt.core.device import Device, current_engine
from wgrt.dtypes import F32, I64, U32, U64
from wgrt.errors import ArgumentError
from wgrt.ops import random as kernels
from wgrt.ops import rules
from wgrt.ops.random.bits import STATE_WORDS
from wgrt.runtime import context
from wgrt.xp.array import Array, ArrayLike, as_array
from wgrt.xp.indexing import take
from wgrt.xp.operands import naming_errors, to_operands
from wgrt.xp.sorting import argsort

Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | None"
Size: TypeAlias = int | Sequence[int] | None


def _first_state(seed: Seed) -> npt.NDArray[np.uint32]:
    """The seed picks the key and the counter's second word."""
    try:
        mixed = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    except (TypeError, ValueError):
        raise ArgumentError(
            f"a seed is None, an integer from 0 up, a list of them or a SeedSequence, not {seed!r}"
        ) from None
    state = np.zeros(STATE_WORDS, U32)
    state[[4, 5, 1]] = mixed.generate_state(3)
    return state


@final
class Generator:
    """Random arrays on one device. `default_rng` makes one.

    Its state is on the device too, so nothing blocks, and a pipeline draws anew on each run.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: Seed = None) -> None:
        state = _first_state(seed)
        if seed is None and context.current.get().tracer is not None:
            # What a trace makes starts afresh on each run, which would repeat the numbers.
            engine = current_engine()
            self._state = as_array(creation.upload_array(engine, engine.service_channel, state))
        else:
            self._state = as_array(state)

    def random(self, size: Size = None, dtype: npt.DTypeLike = F32) -> Array:
        """Floats from 0 up to, but without, 1."""
        return as_array(kernels.random(self._state, size, dtype))

    @naming_errors
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: npt.DTypeLike = F32,
    ) -> Array:
        """Floats from `low` up to, but without, `high`. The bounds broadcast."""
        return as_array(kernels.uniform(*self._with_state(low, high), size=size, dtype=dtype))

    @naming_errors
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: npt.DTypeLike = F32,
    ) -> Array:
        """Floats with the mean `loc` and the standard deviation `scale`, which broadcast."""
        return as_array(kernels.normal(*self._with_state(loc, scale), size=size, dtype=dtype))

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: npt.DTypeLike = I64,
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, or from 0 up to `low`. `endpoint` includes the end."""
        low, high = (0, low) if high is None else (low, high)
        return as_array(kernels.integers(self._state, low, high, size, dtype, endpoint))

    @naming_errors
    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """A copy of `x` that is shuffled along `axis`, or a shuffled `arange(x)` for an integer."""
        if isinstance(x, int | np.integer):
            return self._order(rules.integer(x, "x", least=0))
        values = as_array(x, self._state)
        axis = rules.axis_of(axis, values.shape)
        return take(values, self._order(values.shape[axis]), axis=axis)

    def __repr__(self) -> str:
        return f"<wgrt.xp.random.Generator on {self._state.device.adapter.name}>"

    def _with_state(self, *parameters: ArrayLike) -> list[Any]:
        return to_operands(Array, [self._state, *parameters])

    def _order(self, length: int) -> Array:
        return argsort(self.integers(2**64, size=length, dtype=U64))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            is_numpy_s = not name.startswith("_") and hasattr(np.random.Generator, name)
            lacks = f"NumPy's Generator has {name!r}, and wgrt's does not"
            raise AttributeError(
                f"{lacks}; it has random, uniform, normal, integers and permutation"
                if is_numpy_s
                else f"'Generator' object has no attribute {name!r}"
            )


@naming_errors
def default_rng(seed: "Seed | Generator" = None, *, device: Device | None = None) -> Generator:
    """A generator on `device`, by default the current one. A generator is returned as it is.

    A seed gives the same random bits on every device. They are not NumPy's.
    """
    if isinstance(seed, Generator):
        return seed
    if not isinstance(device, Device | None):
        raise ArgumentError(f"device must be a wgrt.Device, not {device!r}")
    with contextlib.nullcontext() if device is None else device.use():
        return Generator(seed)
