"""`Generator`, and how a seed becomes its state."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, final

import numpy as np
import numpy.typing as npt

from wgrt.core import creation
from wgrt.core.device import Device
from wgrt.core.handles import allocation_of, parts_of
from wgrt.core.kernel import Kernel
from wgrt.dtypes import I64, U32, DType, accumulator_of, as_dtype
from wgrt.errors import ArgumentError, DTypeError
from wgrt.ops import random as kernels
from wgrt.ops import rules
from wgrt.ops.defaults import DEFAULT_FLOAT
from wgrt.ops.random.bits import STATE_WORDS
from wgrt.spec import as_shape
from wgrt.xp import placing
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.indexing import take
from wgrt.xp.operands import naming_errors
from wgrt.xp.random import parameters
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


def _float_dtype(dtype: npt.DTypeLike) -> DType:
    if (own := as_dtype(dtype)).kind != "f":
        raise DTypeError(f"dtype must be float16, float32 or float64, not {own}")
    return own


@final
class Generator:
    """Random arrays on one device. `default_rng` makes one.

    Its state is on the device too, so nothing blocks, and a pipeline draws anew on each run. Draws
    run in the order of their calls, even across streams. One that is cancelled or fails does not
    harm the later ones. Parameters that are on the device are not checked.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: Seed = None, *, device: Device | None = None) -> None:
        values, engine = _first_state(seed), placing.engine_for(device)
        # What a trace makes starts afresh on each run, which repeats the numbers.
        if placing.is_traced(engine) and seed is not None:
            state = creation.array(values)
        else:
            # No scope's cancellation reaches this channel.
            state = creation.upload_array(engine, engine.service_channel, values)
        self._adopt(as_array(state))

    @naming_errors
    def random(self, size: Size = None, dtype: npt.DTypeLike = DEFAULT_FLOAT) -> Array:
        """Floats from 0 up to, but without, 1."""
        return self._draw(kernels.random, (), size, _float_dtype(dtype))

    @naming_errors
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: npt.DTypeLike = DEFAULT_FLOAT,
    ) -> Array:
        """Floats from `low` up to, but without, `high`. The bounds broadcast."""
        dtype = _float_dtype(dtype)
        low = parameters.reals(low, "low", dtype, self._state)
        high = parameters.reals(high, "high", dtype, self._state)
        parameters.check_real_bounds(low, high, dtype)
        return self._draw(kernels.uniform, (low, high), size, dtype)

    @naming_errors
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: npt.DTypeLike = DEFAULT_FLOAT,
    ) -> Array:
        """Floats with the mean `loc` and the standard deviation `scale`, which broadcast."""
        dtype = _float_dtype(dtype)
        loc = parameters.reals(loc, "loc", accumulator_of(dtype), self._state)
        scale = parameters.reals(scale, "scale", accumulator_of(dtype), self._state)
        parameters.check_scale(scale)
        return self._draw(kernels.normal, (loc, scale), size, dtype)

    @naming_errors
    def standard_normal(self, size: Size = None, dtype: npt.DTypeLike = DEFAULT_FLOAT) -> Array:
        """`normal` with a mean of 0 and a standard deviation of 1."""
        return self.normal(size=size, dtype=dtype)

    @naming_errors
    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: npt.DTypeLike = I64,
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, or from 0 up to `low`. `endpoint` includes the end.

        The bounds broadcast. Where bounds on the device leave no integer, the result is `low`.
        """
        dtype, endpoint = as_dtype(dtype), rules.flag(endpoint, "endpoint")
        if dtype.kind not in "biu":
            raise DTypeError(f"dtype must be an integer type or bool, not {dtype}")
        first = parameters.integers(0 if high is None else low, "low", self._state)
        end = parameters.integers(low if high is None else high, "high", self._state)
        if size is None or all(as_shape(size)):
            parameters.check_integer_bounds(first, end, endpoint, dtype)
        if isinstance(end, int) and not endpoint:
            # The end itself may be past what 64 bits hold.
            end, endpoint = end - 1, True
        are_numbers = isinstance(first, int) and isinstance(end, int)
        is_narrow = end - first < 2**32 if are_numbers else dtype.itemsize <= 4
        return self._draw(kernels.integers, (first, end), size, dtype, endpoint, is_narrow)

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

    def __copy__(self) -> "Generator":
        """As in NumPy, only a deep copy goes on by itself."""
        return self

    def __deepcopy__(self, memo: Any) -> "Generator":
        twin: Generator = object.__new__(Generator)
        twin._adopt(self._state.copy())
        return twin

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Generator's state is on its device, and cannot be pickled; send a seed")

    def _adopt(self, state: Array) -> None:
        self._state = state
        allocation_of(state).is_counter = True

    def _draw(self, kernel: Kernel, values: Sequence[Any], size: Size, *options: Any) -> Array:
        shape = None if size is None else as_shape(size)
        return as_array(kernel(self._state, *map(parameters.as_input, values), shape, *options))

    def _order(self, length: int) -> Array:
        return argsort(kernels.random_bits(self._state, length))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            is_numpy_s = not name.startswith("_") and hasattr(np.random.Generator, name)
            lacks = f"NumPy's Generator has {name!r}, and wgrt's does not"
            raise AttributeError(
                f"{lacks}; it has random, uniform, normal, standard_normal, integers and "
                "permutation"
                if is_numpy_s
                else f"'Generator' object has no attribute {name!r}"
            )


@naming_errors
def default_rng(seed: "Seed | Generator" = None, *, device: Device | None = None) -> Generator:
    """A generator on `device`, by default the current one. A generator is returned as it is.

    A seed gives the same random bits on every device. They are not NumPy's.
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    given: Generator = seed
    if placing.engine_for(device, given._state) is not parts_of(given._state)[0]:
        raise ArgumentError(f"{given!r} is not on {device!r}, and a generator cannot move")
    return given
