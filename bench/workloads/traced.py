"""The programs of the main jobs, written in Python. Each has the name and the inputs of its file in programs/."""

import math
from typing import Any

import gridfold as gf

Array = Any


@gf.jit
def transpose(a: Array) -> Array:
    return a.T


@gf.jit
def colsum(a: Array) -> Array:
    return a.sum(0)


@gf.jit
def colscan(a: Array) -> Array:
    return a.cumsum(0)


@gf.jit
def summed_area(a: Array) -> Array:
    return a.cumsum(1).cumsum(0)


@gf.jit
def matmul(a: Array, b: Array) -> Array:
    return a @ b


matvec = matmul
matmul_fast = gf.jit(lambda a, b: a @ b, fast_math=True)


@gf.jit
def softmax(logits: Array) -> Array:
    powers = gf.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


@gf.jit
def layernorm(x: Array, gain: Array, bias: Array) -> Array:
    centred = x - x.mean(1, keepdims=True)
    return centred * gf.rsqrt((centred**2).mean(1, keepdims=True) + 1e-5) * gain + bias


@gf.jit
def linrec(a: Array, b: Array) -> Array:
    return gf.scanl1((a, b), lambda first, then: (first[0] * then[0], then[0] * first[1] + then[1]))[1]


mamba = linrec


@gf.jit
def jacobi(u: Array) -> Array:
    return gf.stencil(u, 1, lambda w: 0.25 * (w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1]), boundary=0)


@gf.jit
def life(board: Array) -> Array:
    block = gf.stencil(board, 1, sum, boundary="wrap")
    return gf.uint8((block == 3) | ((block == 4) & (board == 1)))


@gf.jit
def nbody(x: Array, y: Array, z: Array, mass: Array) -> Array:
    dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
    r = gf.rsqrt(dx * dx + dy * dy + dz * dz + 1e-3)
    s = mass * r * r * r
    return gf.fold((dx * s, dy * s, dz * s), 0, gf.add)


@gf.jit
def kmeans(points: Array, centres: Array) -> Array:
    nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
    counts = gf.histogram(nearest, centres.shape[0])
    return gf.zeros_like(centres).at[nearest].add(points) / gf.float32(counts.clip(1))[:, None]


sort = gf.jit(lambda keys: gf.sort(keys))
argsort = gf.jit(lambda keys: gf.argsort(keys))
top = gf.jit(lambda xs, k: gf.top_k(xs, k)[0])
searchsorted = gf.jit(lambda among, queries: gf.searchsorted(among, queries))
merge = gf.jit(lambda a, b: gf.merge(a, b))


@gf.jit
def unique(xs: Array) -> Array:
    return xs[gf.stencil(xs, 1, lambda w: w[0] != w[-1]) | (gf.arange(xs.size) == 0)]


@gf.jit
def jacobi100(start: Array, rounds: int) -> Array:
    return gf.fori_loop(0, rounds, lambda _, u: jacobi(u), start)


@gf.jit
def cg(offsets: Array, columns: Array, values: Array, b: Array, rounds: int) -> Array:
    def step(_: Array, state: Array) -> Array:
        x, r, p, rr = state
        q = gf.sum(values * gf.gather(p, columns), offsets=offsets)
        alpha = rr / (p @ q)
        r = r - alpha * q
        return x + alpha * p, r, r + r @ r / rr * p, r @ r

    return gf.fori_loop(0, rounds, step, (gf.zeros_like(b), b, b, b @ b))[0]


@gf.jit
def pagerank(offsets: Array, sources: Array, out_degree: Array, rounds: int) -> Array:
    def step(_: Array, rank: Array) -> Array:
        return 0.15 / n + 0.85 * gf.sum(gf.gather(rank / out_degree, sources), offsets=offsets)

    n = gf.float32(out_degree.size)
    return gf.fori_loop(0, rounds, step, gf.full_like(out_degree, 1 / n))


@gf.jit
def bfs(offsets: Array, sources: Array) -> Array:
    def step(state: Array) -> Array:
        level, depth, _ = state
        fresh = gf.fold(gf.gather(level, sources) == depth, False, gf.logical_or, offsets=offsets) & (level < 0)
        return gf.where(fresh, depth + 1, level), depth + 1, fresh.any()

    start = gf.int32(gf.arange(offsets.size - 1) == 0) - 1
    return gf.while_loop(lambda state: state[2], step, (start, gf.int32(0), True))[0]


@gf.jit
def scatter_add(keys: Array, values: Array, bins: int) -> Array:
    return gf.permute(gf.zeros(bins, dtype=gf.float32), keys, values, gf.add)


@gf.jit
def blackscholes(spot: Array, strike: Array, years: Array) -> Array:
    def normal(d: Array) -> Array:
        return 0.5 * (1 + gf.erf(d * math.sqrt(0.5)))

    rate, volatility = 0.02, 0.3
    spread = volatility * gf.sqrt(years)
    d1 = (gf.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    present = strike * gf.exp(-rate * years)
    call = spot * normal(d1) - present * normal(d1 - spread)
    return call, call - spot + present


@gf.jit
def q6(day: Array, quantity: Array, price: Array, discount: Array) -> Array:
    chosen = (day >= 730) & (day < 1095) & (discount > 0.045) & (discount < 0.075) & (quantity < 24)
    return gf.where(chosen, price * discount, 0).sum()


@gf.jit
def q1(day: Array, quantity: Array, price: Array, discount: Array, tax: Array, flag: Array, status: Array) -> Array:
    group = gf.where(day <= 2436, gf.int64(2 * flag + status), -1)
    terms = gf.map(lambda q, p, d, x: (q, p, p * (1 - d), p * (1 - d) * (1 + x), d, 1), quantity, price, discount, tax)
    zeros = (*[gf.zeros(6, dtype=gf.float32)] * 5, gf.zeros(6, dtype=gf.int64))
    return gf.permute(zeros, group, terms, gf.add)


#: By the stem of its file in programs/.
TRACED = {name.replace("_", "-"): f for name, f in list(globals().items()) if isinstance(f, gf.Function)}
