"""Turns a store into launches. Every elementwise kernel and every strided copy ends here."""

from functools import partial

from wgrt.dtypes import BOOL, U8, bits_of
from wgrt.planning import costs, splitting, stencils, transposing
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Formula,
    Index,
    Leaf,
    Strided,
    as_bits,
    has_loops,
    in_units,
    nodes,
    relocate,
    rewrite_leaves,
    select,
    steps_in,
    substitute,
    tensor_of,
    tensors_in,
)
from wgrt.planning.operations import Move, Output, Place, Store
from wgrt.planning.pixels import as_samples, is_pixel
from wgrt.planning.store_splitting import split_store
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up


def expand(builder: Builder, store: Store) -> None:
    """Adds the launches of `store`, or simpler stores."""
    formula, place = store.formula, store.place
    is_copy = isinstance(formula, Tensor) and isinstance(place, Tensor)
    tensors = [*store.reads, *store.writes]
    if is_copy and tensors[0].region == tensors[1].region:
        return
    if (in_rows := stencils.over_whole_rows(builder, store)) is not None:
        builder.add(in_rows)
    elif not store.runs_in_place:
        builder.store(_apart_from(builder, formula, place), place)
    elif is_pixel(place.dtype) and isinstance(place, Strided):
        builder.store(as_samples(builder.evaluate(formula, [place.size])), as_samples(place))
    elif is_copy and tensors[0].offset % 4 == 0 and builder.can_write(tensors[1], 4, 4):
        builder.add(Move(*tensors))
    elif not all(splitting.can_bind(builder.target, tensor) for tensor in tensors):
        split_store(builder, formula, place)
    elif is_copy:
        _copy_bytes(builder, *tensors)
    else:
        _compute(builder, *_in_widest_bits(_cut_to_fit(builder, formula, place.size), place))


def _apart_from(builder: Builder, formula: Formula, place: Place) -> Formula:
    """`formula` without reading the slot of `place`: it or its inputs are copied out first."""
    slot = tensor_of(place).slot
    clashing = dict.fromkeys(tensor for tensor in tensors_in(formula) if tensor.slot == slot)
    most = 2 * place.size * place.dtype.itemsize
    start = min(tensor.offset for tensor in clashing)
    stop = max(tensor.region.stop for tensor in clashing)
    if isinstance(place, Strided) and stop - start <= most:
        # One transfer serves all shifted views, where their result would need a second shader.
        start -= start % builder.target.alignment
        # Not from `builder.new`, since its bytes may outnumber an array's elements.
        copy = Tensor(builder.slot(stop - start), 0, (stop - start,), U8)
        builder.store(copy.in_slot(slot, start), copy)
        return relocate(formula, lambda t: t.in_slot(copy.slot, -start) if t.slot == slot else t)
    if sum(tensor.nbytes for tensor in clashing) > most:
        return builder.evaluate(formula, [place.size])
    copies = {tensor: builder.evaluate(tensor, tensor.shape) for tensor in clashing}
    return relocate(formula, lambda tensor: copies.get(tensor, tensor))


def _copy_bytes(builder: Builder, source: Tensor, target: Tensor) -> None:
    """Between any offsets. Each word of the target is stored whole, keeping its other bytes."""
    skip, lead = (tensor.offset % builder.target.alignment for tensor in (source, target))
    old = Tensor(source.slot, source.offset - skip, (skip + source.nbytes,), U8)
    words = Tensor(target.slot, target.offset - lead, (round_up(lead + target.nbytes, 4),), U8)
    view = View.of((source.nbytes,), skip).select([range(-lead, words.size - lead)])
    _launch(builder, select(Index((view,), BOOL), Strided(old, (view,)), words), words)


def _cut_to_fit(builder: Builder, formula: Formula, size: int) -> Formula:
    """`formula` with parts of it computed beforehand, where one shader cannot take it all."""
    target = builder.target

    def fits(part: Formula) -> bool:
        return costs.fits_alone(target, part) and costs.fits_bindings(target, [part], 1)

    while not fits(formula) and (parts := list(filter(fits, steps_in(formula)))):
        largest = max(parts, key=partial(costs.size, target))
        is_trifle = costs.size(target, largest) < costs.MAX_SIZE // 10
        if is_trifle and costs.fits_bindings(target, [formula], 1):
            # Trifles stay with the step that takes them, but further large steps do not.
            largest = next(step for step in steps_in(formula) if not fits(step))
            if largest is formula:
                break
        formula = substitute(formula, largest, builder.evaluate(largest, [size]))
    return formula


def _in_widest_bits(formula: Formula, place: Place) -> tuple[Formula, Place]:
    """What is only picked moves as integers, and narrow neighbours, such as channels, as one."""
    # A condition stays bool, so it could not share a binding with a place that is bits.
    stays = is_pixel(place.dtype) or (place.dtype == BOOL and steps_in(formula))
    bits = None if stays else as_bits(formula)
    if bits is None:
        return formula, place
    formula, place = bits, in_units(place, bits.dtype) or place
    while isinstance(formula, Tensor | Strided) and formula.dtype.itemsize < 4:
        wider = bits_of(2 * formula.dtype.itemsize)
        source, target = in_units(formula, wider), in_units(place, wider)
        if source is None or target is None:
            break
        if any(tensor_of(each).offset % wider.itemsize for each in (source, target)):
            break
        formula, place = source, target
    return formula, place


def _compute(builder: Builder, formula: Formula, place: Place) -> None:
    work = transposing.Transposition.find(formula, place)
    fits = work and costs.fits_beside(builder.target, [work.head, work.output.tail], place.dtype)
    if work and fits and transposing.launch(builder, work):
        return

    def in_order(leaf: Leaf) -> Formula | None:
        is_worth_copying = transposing.is_transposed(leaf) and transposing.is_scattered(leaf)
        return builder.evaluate(leaf, [place.size]) if is_worth_copying else None

    is_copy = isinstance(formula, Strided)
    _launch(builder, formula if is_copy else rewrite_leaves(formula, in_order), place)


def _is_light(target: Target, formula: Formula) -> bool:
    """Whether memory limits its speed, and an invocation has the turns for many elements."""
    # An integer power loops for up to 64 turns.
    most_steps = 3 if target.cuts_long_loops else 16
    is_native = all(target.computes_natively(node.dtype) for node in nodes(formula))
    return is_native and len(steps_in(formula)) <= most_steps and not has_loops(formula)


def _launch(builder: Builder, formula: Formula, place: Place) -> None:
    target, quads, in_pixels = builder.target, ceil_div(place.size, 4), is_pixel(place.dtype)
    variants = ["run", "coalesced"] if target.software else ["coalesced", "run"]
    # A slider may change the size of an image, and of what is made of it. Tuning goes by size.
    any_size = (in_pixels or builder.has_general_form) and not builder.may_specialize()
    in_runs = builder.choose("elementwise", [place.size], variants, tunable=not any_size) == "run"
    threads, run = (64, 16 if in_pixels else 4) if in_runs else (256, 1)
    is_interleaved = in_pixels
    if in_runs and not in_pixels and target.simd_lanes and _is_light(target, formula):
        # A workgroup that is one vector walks straight through memory, as a CPU likes best.
        threads, run, is_interleaved = target.simd_lanes, threads * run // target.simd_lanes, True
    while not target.fits_workgroup(threads):
        threads //= 2
    builder.launch(
        "elementwise",
        grid=(ceil_div(quads, threads * run), 1, 1),
        work=place.size * 2 * len(nodes(formula)) * (6 if in_pixels else 1),
        inputs={"x": formula},
        outputs={"y": Output.to(place)},
        params={"quads": quads},
        constants={
            "THREADS": threads,
            "RUN": run,
            "INTERLEAVED": is_interleaved,
            "ANY_SIZE": any_size,
        },
    )
