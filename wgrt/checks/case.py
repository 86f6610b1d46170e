"""One call of a kernel with its right answer, and how to run it in each of its variants."""

import dataclasses
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wgrt.core import arguments, registry
from wgrt.core.buffer import Buffer
from wgrt.core.creation import array
from wgrt.core.device import Device, engine_of
from wgrt.dtypes import DType, as_dtype, dtype_name
from wgrt.ops.elementwise import copy
from wgrt.planning.target import Chooser
from wgrt.spec import Array, Shape


@dataclass(frozen=True)
class Random:
    """Seeded uniform values: by default -1 to 1 for floats, and the whole range for integers."""

    shape: Shape
    dtype: str = "f32"
    low: float | None = None
    high: float | None = None

    def values(self, generator: np.random.Generator) -> Array:
        dtype = as_dtype(self.dtype)
        is_integer = dtype.kind in "iu"
        least, most = (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_integer else (-1, 1)
        low, high = (
            least if self.low is None else self.low,
            most if self.high is None else self.high,
        )
        if is_integer:
            return np.asarray(generator.integers(int(low), int(high), self.shape, dtype, True))
        values = generator.uniform(low, high, self.shape)
        if dtype.kind == "c":
            return np.asarray(values + 1j * generator.uniform(low, high, self.shape), dtype)
        return np.asarray(values > (low + high) / 2 if dtype.kind == "b" else values, dtype)

    def __repr__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class Call:
    """Inputs are `Random`, arrays or plain values, also inside lists."""

    kernel: str
    inputs: Sequence[Any]
    params: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, np.ndarray):
                return f"{dtype_name(value.dtype)}[{','.join(map(str, value.shape))}]"
            return repr(value).replace(" ", "")

        params = (f"{name}={shown(value)}" for name, value in self.params.items())
        return f"{self.kernel}({','.join([*map(shown, self.inputs), *params])})"

    def values(self) -> list[Any]:
        generator = np.random.default_rng(zlib.crc32(str(self).encode()))
        values: list[Any] = arguments.replace_all(
            list(self.inputs), Random, lambda r: r.values(generator)
        )
        return values

    def run(self, inputs: Sequence[Any], out: Buffer | None = None) -> Buffer:
        result: Buffer = registry.builtins[self.kernel](*inputs, out=out, **self.params)
        return result


@dataclass(frozen=True)
class Expected:
    """`values` may be wider than `dtype`. Each result may be off by its `allowed`."""

    values: Array
    dtype: DType
    allowed: Array | float = 0.0

    def mismatch(self, actual: Array) -> str | None:
        values = np.asarray(self.values)
        if (actual.shape, actual.dtype) != (values.shape, self.dtype):
            return f"got {actual.dtype} {actual.shape}, expected {self.dtype} {values.shape}"
        with np.errstate(all="ignore"):
            rounded = values.astype(self.dtype) if self.dtype.kind in "fc" else values
            is_right = (actual == rounded) | (np.isnan(actual) & np.isnan(values))
            if np.any(self.allowed):
                is_close = np.abs(widen(actual) - values) <= self.allowed
                is_right |= is_close & np.isfinite(values)
        if is_right.all():
            return None
        at = tuple(map(int, np.argwhere(~is_right)[0]))
        return f"{(~is_right).sum()} wrong; at {at}: got {actual[at]}, expected {values[at]}"


@dataclass(frozen=True)
class Case(Call):
    """`reference` takes the inputs as arrays, and the parameters."""

    reference: Callable[..., Expected] = field(kw_only=True)
    # For a case of the arithmetic alone, which its kernel's variants share.
    needs_one_variant: bool = field(default=False, kw_only=True)
    # For one that says little about a driver which others do not. `wgrt selftest --all` runs it.
    is_extra: bool = field(default=False, kw_only=True)

    def variants(self, device: Device) -> Iterator[str]:
        return variants(device, only_default=self.needs_one_variant)

    def expected(self, values: Sequence[Any]) -> Expected:
        with np.errstate(all="ignore"):
            return self.reference(*values, **self.params)


@dataclass(frozen=True)
class Scenario(Case):
    """A case of a kernel that writes in place, has several results, or is one of several calls.

    `steps` takes the inputs as buffers, which it leaves as they are, and the parameters.
    """

    steps: Callable[..., Buffer] = field(kw_only=True)

    def run(self, inputs: Sequence[Any], out: Buffer | None = None) -> Buffer:
        result = self.steps(*inputs, **self.params)
        return result if out is None else copy(result, out=out)


def widen(values: Array) -> Array:
    """As f64 or c128, in which references are computed."""
    return np.asarray(values, np.complex128 if np.iscomplexobj(values) else np.float64)


def rounding(values: Array, dtype: DType, ulps: float) -> Array:
    """`ulps` units in the last place. Drivers may flush subnormals, except those of f16."""
    info = np.finfo(dtype)
    floor = float(info.smallest_subnormal if dtype.itemsize == 2 else info.tiny)
    allowed: Array = np.maximum(np.abs(widen(values)) * float(info.eps) * ulps, floor)
    return allowed


def upload(values: Sequence[Any]) -> list[Any]:
    buffers: list[Any] = arguments.replace_all(list(values), np.ndarray, array)
    return buffers


@contextmanager
def choosing(device: Device, chooser: Chooser) -> Iterator[None]:
    """Makes `device` current, with `chooser` picking its variants."""
    engine = engine_of(device)
    with device.use(), engine.planning_for(dataclasses.replace(engine.target, chooser=chooser)):
        yield


def variants(device: Device, only_default: bool = False) -> Iterator[str]:
    """Forces each variant that the loop's body turns out to have, the defaults first."""
    pending: list[dict[str, str]] = [{}]
    seen: set[tuple[str, str]] = set()
    for forced in pending[:1] if only_default else pending:

        def chooser(
            family: str, bucket: str, names: Sequence[str], forced: dict[str, str] = forced
        ) -> str:
            chosen = forced[family] if forced.get(family) in names else names[0]
            seen.add((family, chosen))
            for name in names:
                if (family, name) not in seen:
                    seen.add((family, name))
                    pending.append({**forced, family: name})
            return chosen

        with choosing(device, chooser):
            yield ", ".join(f"{family}: {name}" for family, name in forced.items()) or "default"
