"""A custom kernel's options: `outputs`, `threads`, `workgroups` and `sampler`."""

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from wgrt.errors import ArgumentError
from wgrt.language.reflection import Resource
from wgrt.plan import Sampler
from wgrt.spec import Shape, Spec

Outputs: TypeAlias = Spec | Sequence[Spec] | Callable[..., Spec | Sequence[Spec]] | None
Extent: TypeAlias = int | Sequence[int] | Callable[..., int | Sequence[int]] | None
# A filter, edges, or both.
_Sampling: TypeAlias = str | Sequence[str]
Samplers: TypeAlias = _Sampling | dict[str, _Sampling] | None
# The name of `threads` or `workgroups`, and its value.
GridOption: TypeAlias = tuple[str, Any] | None

_FILTERS = ("linear", "nearest")
_EDGES = {"clamp": "clamp-to-edge", "repeat": "repeat", "mirror": "mirror-repeat"}


def one_extent(options: Mapping[str, Any]) -> GridOption:
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise ArgumentError("give threads= or workgroups=, not both")
    return given[0] if given else None


def as_grid(option: str, value: Any) -> Shape:
    try:
        lengths = tuple(map(operator.index, value if np.iterable(value) else [value]))
    except TypeError:
        lengths = ()
    if not 1 <= len(lengths) <= 3 or min(lengths) < 0:
        raise ArgumentError(f"{option} is a count, (x, y) or (x, y, z), not {value!r}")
    return lengths


def call_option(
    option: str, function: Callable[..., Any], specs: list[Spec], values: dict[str, Any]
) -> Any:
    """Calls `function` with the specs, and with those of the parameters that it takes."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    if all(each.kind is not each.VAR_KEYWORD for each in parameters):
        values = {name: value for name, value in values.items() if name in signature.parameters}
    try:
        signature.bind(*specs, **values)
    except TypeError as error:
        raise ArgumentError(
            f"{option} is called with {len(specs)} specs and then parameters by name: {error}"
        ) from None
    return function(*specs, **values)


def default_samplers(resources: Sequence[Resource]) -> dict[str, Sampler]:
    clamp = _EDGES["clamp"]
    return {
        name: Sampler(group, binding, "linear", (clamp, clamp, clamp))
        for name, (group, binding, access), _, _ in resources
        if access == "sampler"
    }


def changed_samplers(samplers: dict[str, Sampler], option: Any) -> dict[str, Sampler]:
    """`option` is the value of `sampler=`, which changes only what it speaks of."""
    if option is None:
        return samplers
    if not samplers:
        raise ArgumentError("sampler= is given, and the shader uses no sampler")
    settings = option if isinstance(option, dict) else dict.fromkeys(samplers, option)
    for name in settings:
        if name not in samplers:
            raise ArgumentError(f"sampler= names {name!r}; the shader has {', '.join(samplers)}")
    return {name: _changed(each, settings.get(name, ())) for name, each in samplers.items()}


def _changed(sampler: Sampler, setting: Any) -> Sampler:
    words = list(setting) if isinstance(setting, tuple | list) else [setting]
    filters = [word for word in words if isinstance(word, str) and word in _FILTERS]
    edges = [_EDGES[word] for word in words if isinstance(word, str) and word in _EDGES]
    if len(filters) + len(edges) < len(words) or len(filters) > 1 or len(edges) > 3:
        raise ArgumentError(
            "sampler is a filter ('linear' or 'nearest'), an edge ('clamp', 'repeat' or 'mirror') "
            f"or both, as in ('nearest', 'repeat'), not {setting!r}"
        )
    x, y, z = [*edges, edges[-1], edges[-1]][:3] if edges else sampler.edges
    return sampler._replace(filter=filters[0] if filters else sampler.filter, edges=(x, y, z))
