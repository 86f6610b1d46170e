"""The programs of programs.py for tinygrad and ONNX Runtime, and the constants that all share.

Their own top-k sorts whole rows, which takes many seconds. So they take one maximum after another,
and are not asked for the indices.
"""

import math
from types import SimpleNamespace

import peers

# A year, at an interest of 5% and a volatility of 20%.
_WEEKS, _INTEREST, _VOLATILITY = 52, 0.05, 0.2
OPTION = SimpleNamespace(
    paths=100_000,
    weeks=_WEEKS,
    spot=100.0,
    strike=100.0,
    drift=(_INTEREST - _VOLATILITY**2 / 2) / _WEEKS,
    spread=_VOLATILITY / math.sqrt(_WEEKS),
    discount=math.exp(-_INTEREST),
)
SIDE, DIFFUSION = 1024, 10.0
NEIGHBOURS = 10


def kmeans(Tensor, points, centres):
    nearest = (points[:, None] - centres).square().sum(-1).argmin(1)
    members = (nearest[:, None] == Tensor.arange(len(centres))).float()
    return (members.T @ points / members.sum(0)[:, None],)


def option(Tensor):
    shocks = Tensor.randn(OPTION.paths, OPTION.weeks)
    # Unless they are stored, each running sum draws all of its steps again.
    steps = (OPTION.drift + OPTION.spread * shocks).contiguous()
    paths = OPTION.spot * steps.cumsum(1).exp()
    return (OPTION.discount * (paths.mean(1) - OPTION.strike).relu().mean(),)


def gradients(Tensor, x, r, p, rr):
    u = p.pad((1, 1, 1, 1))
    q = p + DIFFUSION * (4 * p - u[2:, 1:-1] - u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2])
    alpha = rr / (p * q).sum()
    x, r = x + alpha * p, r - alpha * q
    next_rr = (r * r).sum()
    return x, r, r + next_rr / rr * p, next_rr


def search(Tensor, library, queries):
    lengths = queries.square().sum(1, keepdim=True).sqrt() * library.square().sum(1).sqrt()
    cosines = (queries @ library.T / lengths.contiguous()).contiguous()
    best = [cosines.max(1, keepdim=True)]
    for _ in range(NEIGHBOURS - 1):
        best.append((cosines < best[-1]).where(cosines, -1).max(1, keepdim=True))
    return (Tensor.cat(*best, dim=1),)


TINYGRAD = {step.__name__: step for step in (kmeans, option, gradients, search)}


def _shifted(name, row, column):
    return f"""
        {name}_start = Constant<value_ints=[{row}, {column}]>()
        {name}_end = Constant<value_ints=[{row + SIDE}, {column + SIDE}]>()
        {name} = Slice(u, {name}_start, {name}_end)
    """


def _next_best(rank):
    return f"""
        is_left{rank} = Less(cosines, best{rank - 1})
        left{rank} = Where(is_left{rank}, cosines, least)  best{rank} = ReduceMax(left{rank}, one)
    """


# Each is the body of one turn, in ONNX's text. Its inputs are x0, x1..., and it gives y0, y1...
ONNX = {
    # Summing the broadcast differences takes it seconds, so it has the distances from a product.
    # Its WebGPU provider does not compare 64-bit integers, so the distances are compared.
    "kmeans": """
        one = Constant<value_ints=[1]>()  squares = ReduceSumSquare<keepdims=0>(x1, one)
        distances = Gemm<alpha=-2.0, transB=1>(x0, x1, squares)  least = ReduceMin(distances, one)
        is_nearest = LessOrEqual(distances, least)  members = Cast<to=1>(is_nearest)
        by_centre = Transpose(members)  sums = MatMul(by_centre, x0)
        counts = ReduceSum(by_centre, one)  y0 = Div(sums, counts)
    """,
    "gradients": f"""
        edges = Constant<value_ints=[1, 1, 1, 1]>()  u = Pad(x2, edges)
        {_shifted("below", 2, 1)}  {_shifted("above", 0, 1)}
        {_shifted("right", 1, 2)}  {_shifted("left", 1, 0)}
        four = Constant<value_float=4.0>()  rate = Constant<value_float={DIFFUSION}>()
        a = Mul(four, x2)  b = Sub(a, below)  c = Sub(b, above)  d = Sub(c, right)  e = Sub(d, left)
        flow = Mul(rate, e)  q = Add(x2, flow)
        terms = Mul(x2, q)  pq = ReduceSum<keepdims=0>(terms)  alpha = Div(x3, pq)
        move = Mul(alpha, x2)  y0 = Add(x0, move)  change = Mul(alpha, q)  y1 = Sub(x1, change)
        y3 = ReduceSumSquare<keepdims=0>(y1)  beta = Div(y3, x3)
        kept = Mul(beta, x2)  y2 = Add(y1, kept)
    """,
    "search": f"""
        one = Constant<value_ints=[1]>()  least = Constant<value_float=-1.0>()
        rows = ReduceL2(x1, one)  columns = ReduceL2<keepdims=0>(x0, one)
        lengths = Mul(rows, columns)  products = Gemm<transB=1>(x1, x0)
        cosines = Div(products, lengths)  best0 = ReduceMax(cosines, one)
        {"".join(map(_next_best, range(1, NEIGHBOURS)))}
        y0 = Concat<axis=1>({", ".join(f"best{rank}" for rank in range(NEIGHBOURS))})
    """,
}


def prepare(peer, name, data, start, turns):
    if isinstance(peer, peers.Tinygrad):
        return peer.prepare_turns(TINYGRAD[name], data, start, turns)
    if name not in ONNX:
        raise NotImplementedError("its WebGPU provider draws no random numbers")
    return peer.prepare_turns(ONNX[name], data, start, turns)
