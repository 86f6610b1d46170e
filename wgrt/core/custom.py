"""Plans one call of a user's shader: its outputs, its grid and its launch."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

from wgrt.core import custom_buffers, custom_limits, custom_textures
from wgrt.core.arguments import key_of
from wgrt.core.custom_options import (
    Extent,
    GridOption,
    Outputs,
    Samplers,
    as_grid,
    call_option,
    changed_samplers,
    default_samplers,
    one_extent,
)
from wgrt.core.custom_params import Parameters, match_arguments
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.language import layout, rewriting
from wgrt.language.reflection import Reflection, Resource
from wgrt.language.textures import TextureType
from wgrt.plan import Grid, Loops, Sampler, Shader
from wgrt.planning.builder import Builder, check_allocation
from wgrt.planning.delivery import Results
from wgrt.planning.operations import CustomLaunch, Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, Spec, ceil_div

# Gives an option's value for one call.
_Ask: TypeAlias = Callable[[str, Any], Any]

# Guesses at an invocation's work, which the driver thread corrects by timing it.
_TOKENS_PER_OPERATION = 8
_TURNS_PER_LOOP = 64
_MOST_SETUPS = 64


class _Setup(NamedTuple):
    """All of a call that neither its uniforms nor the places of its buffers change."""

    new_outputs: dict[str, Spec]
    grid: Grid
    # Of a workgroup.
    size: Grid
    is_split: bool
    # None if the grid is empty.
    shader: Shader | None
    transits: dict[str, custom_textures.Transit]


class ShaderPlanner:
    def __init__(
        self,
        reflection: Reflection,
        name: str,
        outputs: Outputs,
        inout: Sequence[str],
        extent: Mapping[str, Extent],
        sampler: Samplers,
    ) -> None:
        self._reflection, self._name, self._specs = reflection, name, outputs
        self.inputs = [r for r in reflection.resources if r.binding.access == "read"]
        self.outputs = [r for r in reflection.resources if r.binding.access == "read_write"]
        self.parameters = Parameters(reflection)
        self._loop_warning = custom_limits.LoopWarning(name, reflection.has_loop)
        self._inout, self._extent = inout, one_extent(extent)
        self._storage = self.inputs + self.outputs
        bound = [r for r in reflection.resources if r.is_used and r in self._storage]
        self._buffers = [resource.name for resource in bound if resource.is_buffer]
        self._samplers = changed_samplers(default_samplers(reflection.resources), sampler)
        # An input or a parameter of that name keeps it.
        keywords = [*self.parameters.defaults, *(resource.name for resource in self.inputs)]
        self._takes_sampler = bool(self._samplers) and "sampler" not in keywords
        self._setups: dict[Any, _Setup] = {}
        for each in inout:
            if each not in [output.name for output in self.outputs]:
                raise ArgumentError(f"inout names {each!r}; {self._outputs_are()}")
        if outputs is not None and not callable(outputs):
            self._specs_by_name(outputs)
        if self._extent is not None and not callable(self._extent[1]):
            as_grid(*self._extent)

    def plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        params = dict(params)
        extent = one_extent({name: params.pop(name, None) for name in ("threads", "workgroups")})
        samplers = self._samplers
        if self._takes_sampler and "sampler" in params:
            samplers = changed_samplers(samplers, params.pop("sampler"))
        names = [resource.name for resource in self.inputs]
        hint = f"; {self._outputs_are()}, passed as out=" if len(inputs) > len(names) else ""
        inputs, values = match_arguments(names, self.parameters.defaults, inputs, params, hint)
        tensors = dict(zip(names, inputs, strict=True)) | self._outs_by_name(out)
        for name, value in tensors.items():
            _check_is_tensor(name, value)
        setup = self._find_setup(builder.target, tensors, values, extent or self._extent, samplers)
        for name, spec in setup.new_outputs.items():
            tensors[name] = builder.new(spec.shape, spec.dtype)
            if name not in setup.transits:
                builder.add(Zero(tensors[name]))
        self._launch(builder, setup, tensors, values)
        results = tuple(tensors[output.name] for output in self.outputs)
        return results if len(results) > 1 else results[0] if results else None

    def _find_setup(
        self,
        target: Target,
        tensors: dict[str, Tensor],
        values: dict[str, Any],
        extent: GridOption,
        samplers: dict[str, Sampler],
    ) -> _Setup:
        # A user's function may depend on any parameter.
        if callable(self._specs) or (extent and callable(extent[1])):
            return self._set_up(target, tensors, values, extent, samplers)
        key = (
            target,
            extent and (extent[0], as_grid(*extent)),
            key_of(self.parameters.changed_overrides(values), []),
            *samplers.values(),
            *[(name, tensor.shape, tensor.dtype) for name, tensor in tensors.items()],
        )
        if (setup := self._setups.get(key)) is None:
            if len(self._setups) >= _MOST_SETUPS:
                self._setups.clear()
            setup = self._setups[key] = self._set_up(target, tensors, values, extent, samplers)
        return setup

    def _set_up(
        self,
        target: Target,
        tensors: dict[str, Tensor],
        values: dict[str, Any],
        extent: GridOption,
        samplers: dict[str, Sampler],
    ) -> _Setup:
        specs = {name: Spec(tensor.shape, tensor.dtype) for name, tensor in tensors.items()}
        given = (each for each in self._storage if each.name in specs)
        shapes = {each.name: _elements(each, specs[each.name]) for each in given}
        asked = [specs[name] for name in (*(each.name for each in self.inputs), *self._inout)]

        def ask(option: str, value: Any) -> Any:
            return call_option(option, value, asked, values) if callable(value) else value

        option, lengths = (extent[0], as_grid(extent[0], ask(*extent))) if extent else ("", ())
        self._add_outputs(specs, shapes, ask, lengths if option == "threads" else ())
        new_outputs = {name: spec for name, spec in specs.items() if name not in tensors}
        transits = custom_textures.transits(self._reflection, specs, samplers, target)
        for spec in new_outputs.values():
            check_allocation(target, spec.nbytes)
        reflection, overrides = self._reflection, self.parameters.changed_overrides(values)
        size, shared_bytes = reflection.workgroup(overrides)
        custom_limits.check_device(reflection, size, shared_bytes, target)
        x, y, z = (*(lengths or self._threads(shapes, size)), 1, 1)[:3]
        if option != "workgroups":
            x, y, z = ceil_div(x, size[0]), ceil_div(y, size[1]), ceil_div(z, size[2])
        grid, is_split = (x, y, z), custom_limits.can_split(reflection, target)
        custom_limits.check_grid(grid, size, is_split, target)
        if 0 in grid:
            return _Setup(new_outputs, grid, size, is_split, None, {})
        for name in (*self._buffers, *transits):
            custom_limits.check_not_empty(name, specs[name].nbytes)
        for name in self._buffers:
            custom_limits.check_binding(name, specs[name].nbytes, target)
        constants = tuple(item for item in overrides.items() if item[0] in reflection.used)
        odd = tuple(r.name for r in self._storage if custom_buffers.is_odd(r, specs[r.name]))
        version = rewriting.Version(
            self._name,
            constants,
            size,
            is_split,
            target.backend == "OpenGL",
            odd,
            tuple(transit.binding for transit in transits.values()),
            tuple(samplers.values()),
            custom_textures.layers_to_write_in(reflection, transits, target),
        )
        shader = rewriting.shader(reflection, version)
        return _Setup(new_outputs, grid, size, is_split, shader, transits)

    def _outputs_are(self) -> str:
        names = ", ".join(output.name for output in self.outputs)
        return f"its read_write bindings are {names}" if names else "it has no read_write binding"

    def _outs_by_name(self, out: Results) -> dict[str, Tensor]:
        outs = out if isinstance(out, tuple) else [out] * (1 if out else len(self.outputs))
        if len(outs) != len(self.outputs):
            raise ArgumentError(
                f"out holds {len(outs)}, and {self._outputs_are()}; None asks for a new buffer"
            )
        given = {r.name: each for r, each in zip(self.outputs, outs, strict=True) if each}
        for name in self._inout:
            if name not in given:
                raise ArgumentError(f"{name} is updated in place, and must be passed in out=")
        for (first, a), (second, b) in combinations(given.items(), 2):
            if a.slot == b.slot and max(a.offset, b.offset) < min(a.region.stop, b.region.stop):
                raise ArgumentError(f"the buffers in out for {first} and {second} overlap")
        return given

    def _specs_by_name(self, specs: Any) -> dict[str, Spec]:
        """The answer of `outputs`: a spec for each output, or for each that is not `inout`."""
        listed = list(specs) if isinstance(specs, tuple | list) else [specs]
        names = [output.name for output in self.outputs]
        if len(listed) != len(names):
            names = [name for name in names if name not in self._inout]
        if len(listed) != len(names) or not all(isinstance(each, Spec) for each in listed):
            raise ArgumentError(
                f"outputs must give a wgrt.Spec for each of ({', '.join(names)}), not {specs!r}"
            )
        return dict(zip(names, listed, strict=True))

    def _add_outputs(
        self,
        specs: dict[str, Spec],
        shapes: dict[str, Shape],
        ask: _Ask,
        threads: Shape,
    ) -> None:
        declared = {} if self._specs is None else self._specs_by_name(ask("outputs", self._specs))
        given = [each for each in self._storage if each.name in specs]
        for output in self.outputs:
            name, spec = output.name, declared.get(output.name)
            if name in specs:
                if spec is not None and spec != (passed := specs[name]):
                    error = ShapeError if spec.shape != passed.shape else DTypeError
                    raise error(f"out has {passed} for {name}, and the result is {spec}")
                continue
            spec = spec or _default_spec(output, given, specs, shapes, threads[::-1])
            if spec is None:
                raise ArgumentError(
                    f"nothing says how large {name} is; pass out= or threads=, "
                    "or give the kernel outputs="
                )
            specs[name], shapes[name] = spec, _elements(output, spec)

    def _threads(self, shapes: dict[str, Shape], size: Grid) -> Shape:
        """One for each element of the first output, with leading axes folded to fit the ids."""
        shape = shapes[self.outputs[0].name] if self.outputs else ()
        if self.inputs and self.outputs and self.outputs[0].type.is_atomic:
            # Atomics gather from many invocations, as in a histogram.
            source = shapes[self.inputs[0].name]
            shape = max(shape, source, key=math.prod) if math.prod(source) else source
        # A texture's coordinates are an id as it is, whatever the shape of a workgroup.
        likely = len(shape) if self.outputs and not self.outputs[0].is_buffer else 1
        inner = shape[::-1][: self._reflection.dimensions(size, likely) - 1]
        return (*inner, math.prod(shape[: len(shape) - len(inner)]))

    def _launch(
        self, builder: Builder, setup: _Setup, tensors: dict[str, Tensor], values: dict[str, Any]
    ) -> None:
        reflection, target = self._reflection, builder.target
        new_outputs, grid, size, is_split, shader, transits = setup
        uniforms = [
            self.parameters.pack(uniform, values, target.backend == "OpenGL")
            for uniform in self.parameters.uniforms
            if uniform.is_used
        ]
        if shader is None:
            return
        used = {name: tensors[name] for name in self._buffers}
        for name, transit in transits.items():
            make_rows = transit.zero_rows if name in new_outputs else transit.rows_of
            used[name] = make_rows(builder, tensors[name])
        self._loop_warning.give(target)
        cost = reflection.length / _TOKENS_PER_OPERATION
        cost *= _TURNS_PER_LOOP if reflection.has_loop else 1
        # Even a shader that writes nothing runs, so that its errors are reported.
        builder.operations.append(
            CustomLaunch(
                shader=shader,
                tensors=tuple(used.values()),
                uniforms=(*uniforms, *[struct.pack("<4I", *grid, 0)] * is_split),
                grid=grid,
                origin=(0, 0, 0) if is_split else None,
                work=cost * math.prod(grid) * math.prod(size),
                loops=self._loops(values, used, setup) if reflection.has_loop else None,
                textures=tuple(transit.texture for transit in transits.values()),
            )
        )
        for name, transit in transits.items():
            if transit.binding.is_written:
                transit.deliver(builder, used[name], tensors[name])

    def _loops(self, values: dict[str, Any], used: dict[str, Tensor], setup: _Setup) -> Loops:
        steering = self._reflection.steering
        settings = [
            data
            for uniform in self.parameters.uniforms
            for data in self.parameters.pack_fields(uniform, values, steering)
        ]
        textures = (transit.texture for transit in setup.transits.values())
        key = (setup.grid, *(tensor.nbytes for tensor in used.values()), *textures, *settings)
        return Loops(key, not steering.isdisjoint(used), math.prod(setup.size))


def _elements(resource: Resource, spec: Spec) -> Shape:
    if isinstance(resource.type, TextureType):
        return custom_textures.texels(resource.name, resource.type, spec)
    return custom_buffers.elements(resource, spec)


def _default_spec(
    output: Resource,
    given: Sequence[Resource],
    specs: Mapping[str, Spec],
    shapes: Mapping[str, Shape],
    threads: Shape,
) -> Spec | None:
    """That of a new output, from the `given` bindings and the shape of `threads=`, if they tell."""
    kind = output.type
    if isinstance(kind, TextureType):
        models = [shapes[each.name] for each in given if not each.is_buffer]
        models += [threads, *(shapes[each.name] for each in given)]
        shape = next((each for each in models if len(each) == kind.rank), None)
        return None if shape is None else custom_textures.holding(kind, shape)
    if not given:
        is_unsized = not threads and layout.runtime_array(kind)
        return None if is_unsized else custom_buffers.holding(kind, threads)
    model = given[0]
    if model.is_buffer and custom_buffers.is_alike(output, model, specs[model.name]):
        return specs[model.name]
    return custom_buffers.holding(kind, shapes[model.name])


def _check_is_tensor(name: str, value: Any) -> None:
    if not isinstance(value, Tensor):
        raise ArgumentError(
            f"{name} must be a buffer or a NumPy array, not {type(value).__name__}; "
            "wgrt.array() converts other data"
        )
