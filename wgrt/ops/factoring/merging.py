"""The vectors of real tridiagonal or bidiagonal matrices, by divide and conquer.

A matrix is cut down to single elements, and then joined in levels. Each join is a diagonal matrix
with a change of rank one, whose vectors follow from the roots of a secular equation (Cuppen; Gu and
Eisenstat). They are multiplied onto those of its two children. Nothing iterates until it converges,
so the launches depend only on the size.

A bidiagonal matrix gets a last column of zeros. Then every node has one more column than rows, and
its left vectors also carry the row that links it to the next.
"""

from itertools import pairwise

import numpy as np

from wgrt.dtypes import U32
from wgrt.ops.factoring.bisection import Bands, launch_each, passes
from wgrt.ops.linalg import products
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, view_of
from wgrt.planning.operations import Output, Zero
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div

SHADERS = tuple(f"spectra/{name}" for name in ("deflate", "roots", "corrections", "vectors"))
# The fields of `spectra/merges`.
_NUMBERS, _LINKS = 8, 4


def _capacities(size: int) -> list[int]:
    """The most places of a node at each depth, from the root to the leaves."""
    capacities = [size, ceil_div(size, 2)]
    while capacities[-1] > 1:
        capacities.append(ceil_div(capacities[-1], 2))
    return capacities


def largest_elements(size: int, is_svd: bool) -> int:
    """Of any tensor, for each matrix."""
    places = size + is_svd
    levels = enumerate(pairwise(_capacities(places)))
    vectors = max(2**depth * 2 * half * capacity for depth, (capacity, half) in levels)
    return max((1 + is_svd) * vectors, _NUMBERS * places)


def vectors_of(builder: Builder, bands: Bands) -> Formula:
    """Square matrices of columns: eigenvectors by rising value, or singular ones by falling value.

    The left singular vectors of all matrices follow the right ones.
    """
    size, dtype = bands.size + bands.is_svd, bands.elements.dtype
    numbers = builder.new([_NUMBERS, bands.count, size], dtype)
    links = builder.new([_LINKS, bands.count, size], U32)
    # A leaf's vector is 1, and is never read.
    vectors = builder.new([1, 1, 1], dtype)
    for tensor in (numbers, links, vectors):
        builder.add(Zero(tensor))
    for depth, (capacity, half) in reversed(list(enumerate(pairwise(_capacities(size))))):
        joins = _solve_level(builder, bands, numbers, links, vectors, depth, capacity, half)
        vectors = joins if half == 1 else _multiply(builder, vectors, joins)
    columns = range(bands.size, 0, -1) if bands.is_svd else range(size)
    box = [range(vectors.shape[0]), range(bands.size), columns]
    return view_of(vectors, View.of(vectors.shape).select(box))


def _solve_level(
    builder: Builder,
    bands: Bands,
    numbers: Tensor,
    links: Tensor,
    children: Tensor,
    depth: int,
    capacity: int,
    half: int,
) -> Tensor:
    """The vectors of each node in terms of its children's."""
    _, count, size = numbers.shape
    nodes, dtype = count << depth, numbers.dtype
    joins = builder.new([bands.sides * nodes, 2 * half, capacity], dtype)
    level = {
        "size": size,
        "depth": depth,
        "capacity": capacity,
        "half": half,
        "places": count * size,
        "nodes": nodes,
        "band_size": bands.size,
        "child_rows": children.shape[1],
        "fraction_bits": np.finfo(dtype).nmant,
    }

    def launch(
        shader: str, invocations: int, terms: int, params: dict[str, int], **outputs: Tensor
    ) -> None:
        read = {"links": links, "numbers": numbers}
        if shader == "deflate":
            read |= {"bands": bands.elements, "children": children}
        launch_each(builder, shader, bands, invocations, terms, level | params, read, outputs)

    launch("deflate", nodes, 4 * capacity, {}, numbers=numbers, links=links)
    for bits, turns in passes(builder.target, dtype, capacity):
        launch("roots", nodes * capacity, turns * capacity, bits, numbers=numbers)
    launch("corrections", nodes * capacity, capacity, {}, numbers=numbers)
    launch("vectors", joins.size // (2 * half), 4 * capacity, {}, numbers=numbers, vectors=joins)
    return joins


def _multiply(builder: Builder, children: Tensor, joins: Tensor) -> Tensor:
    """Each child's vectors times its half of its parent's rows. A child may have a row to spare."""
    (count, child_rows, half), capacity = children.shape, joins.shape[2]
    axes = [(count, child_rows, half * capacity)]
    product = products.Product(children, joins, half, half, capacity, axes, joins.dtype)
    result = builder.new(joins.shape, joins.dtype)
    products.multiply(builder, product, Output.to(result))
    return result
