"""The launch that all image shaders share, and how colour filters join it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from wgrt.dtypes import F32
from wgrt.ops.image.formats import Format
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Launch
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div, round_up
from wgrt.wgsl import loader

# Like `Reach`, but "x" and "y" are counted in pixels.
PixelReach: TypeAlias = Callable[[Grid, Grid], dict[str, tuple[int, int]]]

# Each fused step is inlined up to 8 times, and drivers compile that slowly.
MAX_STEPS = 4
# An unaligned read of four pixels also loads the word after them.
OVERREAD = 8


@dataclass(frozen=True)
class Step:
    """A filter of single pixels: WGSL that defines `step_S`, where `S` is the step's place.

    The names of its parameters and tables end in `_S` too.
    """

    code: str
    channels: int
    work: float
    params: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageLaunch(Launch):
    """Reads the image "x" and writes the image "y", putting each pixel through `steps`."""

    source: Format
    result: Format
    pixel_reach: PixelReach
    steps: tuple[Step, ...] = ()
    # Whether the shader works a pixel at a time, with nothing of its own before the steps.
    is_pointwise: bool = False
    # Whether it writes runs that start at any pixel, which packed pixels do not allow.
    is_unaligned: bool = False
    # Whether it reads only single pixels, so that most formats have no use for vectors.
    reads_singly: bool = False
    own_definitions: str = ""

    def completed(self) -> "ImageLaunch":
        """With the constants, functions and reach that follow from its formats and steps."""

        def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
            spans = self.pixel_reach(first, stop)
            for name, size, extra in (
                ("x", self.source.elements, OVERREAD),
                ("y", self.result.elements, 0),
            ):
                spans[name] = spans[name][0] * size, (spans[name][1] + extra) * size
            return spans

        chain = "pixel"
        for place in range(len(self.steps)):
            chain = (
                f"step_{place}({f'settled({chain})' if place or not self.is_pointwise else chain})"
            )
        functions = (
            _readers(self.source, self.reads_singly),
            _writers(self.result, bool(self.constants["RAGGED"])),
            *(placed(step.code, place) for place, step in enumerate(self.steps)),
            f"fn steps(pixel: vec4f) -> vec4f {{ return {chain}; }}",
            self.own_definitions,
        )
        formats = {
            "CHANNELS": self.source.channels,
            "BITS": self.source.dtype.itemsize * 8,
            "OUT_CHANNELS": self.result.channels,
            "OUT_BITS": self.result.dtype.itemsize * 8,
        }
        constants = {**self.constants, **formats}
        return replace(self, constants=constants, definitions="\n".join(functions), reach=reach)

    def followed_by(self, steps: Sequence[Step], result: Tensor, pixels: int) -> "ImageLaunch":
        inputs, params = dict(self.inputs), dict(self.params)
        for place, step in enumerate(steps, len(self.steps)):
            inputs |= {placed(name, place): table for name, table in step.tables.items()}
            params |= {placed(name, place): value for name, value in step.params.items()}
        format = self.result._replace(channels=steps[-1].channels)
        return replace(
            self,
            inputs=inputs,
            params=params,
            outputs={"y": format.bound(result)},
            result=format,
            steps=(*self.steps, *steps),
            work=self.work + pixels * sum(step.work for step in steps),
        ).completed()

    @property
    def joined_size(self) -> int:
        # A step is copied for each pixel of a quad, and a filter's own shader is large already:
        # most of all with floats, which need care beside infinities.
        weight = 16 if self.is_pointwise else 72 if self.source.dtype == F32 else 48
        return int(sum(step.work for step in self.steps)) * weight

    def joined(self, later: Launch) -> Launch | None:
        if not (isinstance(later, ImageLaunch) and later.is_pointwise and later.steps):
            return None
        between = self.outputs["y"].slot
        readers = [name for name, tensor in later.inputs.items() if _slot(tensor) == between]
        if readers != ["x"] or later.source != self.result:
            return None
        if len(self.steps) + len(later.steps) > MAX_STEPS:
            return None
        if self.is_unaligned and later.result.is_packed:
            return None
        # The launch's own tables, which have moved with it, rather than those its steps began with.
        steps = [
            replace(step, tables={n: _tensor(later.inputs[placed(n, place)]) for n in step.tables})
            for place, step in enumerate(later.steps)
        ]
        return self.followed_by(steps, later.outputs["y"], later.params["pixels"])


def placed(text: str, place: int | str) -> str:
    return loader.with_types(text, {"S": str(place)})


def _tensor(formula: object) -> Tensor:
    assert isinstance(formula, Tensor)
    return formula


def _slot(formula: object) -> int:
    return _tensor(formula).slot


def _readers(format: Format, singly: bool) -> str:
    word, four = "load_x(at)", "load4_x(at)"
    if format.is_packed or (singly and format.nbytes < 16):
        word, four = "load_word_x(at)", "array<u32, 4>()"
    return (
        f"fn input_word(at: u32) -> u32 {{ return {word}; }}\n"
        f"fn input_four(at: u32) -> array<u32, 4> {{ return {four}; }}"
    )


def _writers(format: Format, ragged: bool) -> str:
    """Only one is real: a binding that is also stored by words cannot be stored by vectors."""
    word, four = "", "store4_y(at, value);"
    if ragged or format.is_packed:
        word, four = "store_word_y(at, value);", ""
    return (
        f"fn output_word(at: u32, value: u32) {{ {word} }}\n"
        f"fn output_four(at: u32, value: array<u32, 4>) {{ {four} }}"
    )


def image_launch(
    shader: str,
    image: Tensor,
    result: Tensor,
    *,
    params: Mapping[str, Any],
    inputs: Mapping[str, Tensor] | None = None,
    accumulates: bool | None = None,
    definitions: str = "",
    **fields: Any,
) -> ImageLaunch:
    """`accumulates` is for shaders that call `earlier_sums`, which is otherwise zero."""
    source, format = Format.of(image), Format.of(result)
    if accumulates is False:
        definitions += "\nfn earlier_sums(first: u32) -> Quad { return Quad(); }"
    written = {"y": format.bound(result)}
    return ImageLaunch(
        shader=f"image/{shader}",
        imports=("image/sums",) if accumulates else (),
        inputs={"x": source.bound(image), **(inputs or {})},
        outputs={} if accumulates else written,
        updates=written if accumulates else {},
        params={"last_word": max(image.nbytes - 1, 0) // 4, **params},
        source=source,
        result=format,
        own_definitions=definitions,
        **fields,
    ).completed()


def usable_binding(target: Target) -> int:
    """The bytes that one workgroup may span, wherever they start."""
    return target.max_binding - target.alignment - 16 * (OVERREAD + 1)


def flat_launch(
    target: Target,
    shader: str,
    image: Tensor,
    result: Tensor,
    *,
    pixels: int,
    pitched: tuple[str, int, int] | None = None,
    params: Mapping[str, Any] | None = None,
    constants: Mapping[str, int | bool] | None = None,
    **fields: Any,
) -> ImageLaunch:
    """A launch with a quad per invocation, in the order of `result`.

    `pitched` is an input whose rows have gaps: its name, its pitch and its elements per pixel.
    """
    width = max(result.shape[1], 1)
    name, pitch, size = pitched or ("x", width, 1)
    threads = 256 if not target.software and target.fits_workgroup(256) else 64
    # Starting an invocation costs a software driver as much as a cheap filter does.
    run = 16 if target.software and shader == "pixels" else 1
    fitting_quads = usable_binding(target) // (2 * 64 * ceil_div(pitch, width))
    while threads > max(fitting_quads, 1):
        threads //= 2
    run = max(min(run, fitting_quads // threads), 1)
    span = 4 * threads * run

    def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        own = first[0] * span, stop[0] * span
        start, end = ((at + at // width * (pitch - width)) * size for at in own)
        return {"x": own, "y": own, name: (start, end)}

    is_ragged = result.shape[0] * result.shape[1] % 4 != 0
    return image_launch(
        shader,
        image,
        result,
        grid=(ceil_div(pixels, span), 1, 1),
        work=pixels * 8,
        params={"run": run, "pixels": pixels, "width": width, "pitch": pitch, **(params or {})},
        constants={"THREADS": threads, "RAGGED": is_ragged, **(constants or {})},
        pixel_reach=reach,
        **fields,
    )


def with_whole_quads(builder: Builder, result: Tensor) -> Tensor:
    """Where a shader that writes rows by quads should write: `result`, or a wider image to crop."""
    height, width, *channels = result.shape
    if width % 4 == 0 or not Format.of(result).is_packed:
        return result
    return builder.new((height, round_up(width, 4), *channels), result.dtype)


def crop(builder: Builder, wide: Tensor, result: Tensor, is_weighted: bool = False) -> None:
    """Fills `result` from the start of each row of `wide`, which may hold weighted sums."""
    if wide is not result:
        launch = flat_launch(
            builder.target,
            "pixels",
            wide,
            result,
            pixels=result.shape[0] * result.shape[1],
            pitched=("x", wide.shape[1], 1),
            constants={"PITCHED": True, "WEIGHTED": is_weighted},
        )
        builder.add(launch)


def blend(
    builder: Builder, image: Tensor, sums: Tensor, result: Tensor, share: float, scale: float = 1.0
) -> None:
    """`result` is `share` of the way from `image` to `scale * sums`, with the alpha of `image`."""
    channels = Format.of(sums).channels
    launch = flat_launch(
        builder.target,
        "blend",
        image,
        result,
        pixels=result.shape[0] * result.shape[1],
        pitched=("sums", sums.shape[1], channels),
        inputs={"sums": sums},
        params={"share": share, "scale": scale},
        constants={"SUM_CHANNELS": channels},
    )
    builder.add(launch)
