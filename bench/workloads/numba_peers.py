"""The jobs as loops for Numba: parallel wherever rounds are independent, and with fast math.

Each is under the name of its program. A sort has none, since Numba's is NumPy's algorithm without vectors.
"""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from suite import Array, State

numba = import_module("numba")
f32 = np.float32

#: Each takes the inputs, and the number of threads.
KERNELS: dict[str, Callable[..., Any]] = {}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = numba.njit(parallel=True, fastmath=True, error_model="numpy", cache=True)(
        function
    )
    KERNELS[function.__name__.replace("_", "-")] = compiled
    return compiled


@kernel
def transpose(a: Array, threads: int) -> Array:
    rows, cols = a.shape
    flipped = np.empty((cols, rows), a.dtype)
    for band in numba.prange((cols + 63) // 64):
        for top in range(0, rows, 16):
            for j in range(64 * band, min(64 * band + 64, cols)):
                for i in range(top, min(top + 16, rows)):
                    flipped[j, i] = a[i, j]
    return flipped


@kernel
def colsum(a: Array, threads: int) -> Array:
    rows, cols = a.shape
    parts = np.empty((threads, cols), f32)
    for part in numba.prange(threads):
        own = np.zeros(cols, f32)
        for i in range(rows * part // threads, rows * (part + 1) // threads):
            for j in range(cols):
                own[j] += a[i, j]
        parts[part] = own
    return parts.sum(0)


@kernel
def colscan(a: Array, threads: int) -> Array:
    rows, cols = a.shape
    sums = np.empty_like(a)
    for part in numba.prange(threads):
        left, right = cols * part // threads, cols * (part + 1) // threads
        running = np.zeros(right - left, f32)
        for i in range(rows):
            terms, out = a[i, left:right], sums[i, left:right]
            for j in range(len(running)):
                running[j] += terms[j]
                out[j] = running[j]
    return sums


@kernel
def summed_area(a: Array, threads: int) -> Array:
    across = np.empty_like(a)
    for i in numba.prange(len(a)):
        total = f32(0)
        for j in range(a.shape[1]):
            total += a[i, j]
            across[i, j] = total
    return colscan(across, threads)


@kernel
def matvec(a: Array, x: Array, threads: int) -> Array:
    y = np.empty(len(a), f32)
    for i in numba.prange(len(a)):
        total = f32(0)
        for j in range(len(x)):
            total += a[i, j] * x[j]
        y[i] = total
    return y


@kernel
def softmax(x: Array, threads: int) -> Array:
    shares = np.empty_like(x)
    for i in numba.prange(len(x)):
        top, total = x[i, 0], f32(0)
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            shares[i, j] = math.exp(x[i, j] - top)
            total += shares[i, j]
        for j in range(x.shape[1]):
            shares[i, j] /= total
    return shares


@kernel
def layernorm(x: Array, gain: Array, bias: Array, threads: int) -> Array:
    cols = x.shape[1]
    y = np.empty_like(x)
    for i in numba.prange(len(x)):
        total, squares = f32(0), f32(0)
        for j in range(cols):
            total += x[i, j]
        mean = total / f32(cols)
        for j in range(cols):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = f32(1 / math.sqrt(squares / cols + 1e-5))
        for j in range(cols):
            y[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j]
    return y


@kernel
def mamba(a: Array, b: Array, threads: int) -> Array:
    h = np.empty_like(a)
    for i in numba.prange(len(a)):
        state = f32(0)
        for t in range(a.shape[1]):
            state = a[i, t] * state + b[i, t]
            h[i, t] = state
    return h


@kernel
def linrec(a: Array, b: Array, threads: int) -> Array:
    h, state = np.empty_like(a), f32(0)
    for t in range(len(a)):
        state = a[t] * state + b[t]
        h[t] = state
    return h


@kernel
def jacobi(u: Array, threads: int) -> Array:
    rows, cols = u.shape
    new, zeros = np.empty_like(u), np.zeros(cols, f32)
    for row in numba.prange(rows):
        i = np.int64(row)
        up, own, down = u[i - 1] if i > 0 else zeros, u[i], u[i + 1] if i + 1 < rows else zeros
        out = new[i]
        for j in range(cols - 2):
            out[j + 1] = f32(0.25) * (up[j + 1] + down[j + 1] + own[j] + own[j + 2])
        out[0] = f32(0.25) * (up[0] + down[0] + own[1])
        out[-1] = f32(0.25) * (up[-1] + down[-1] + own[-2])
    return new


@kernel
def jacobi100(u: Array, rounds: int, threads: int) -> Array:
    for _ in range(rounds):
        u = jacobi(u, threads)
    return u


@kernel
def life(board: Array, threads: int) -> Array:
    rows, cols = board.shape
    new = np.empty_like(board)
    for row in numba.prange(rows):
        i = np.int64(row)
        up, own, down, out = board[i - 1], board[i], board[(i + 1) % rows], new[i]
        threes = np.empty(cols + 2, np.uint8)
        for j in range(cols):
            threes[j + 1] = up[j] + own[j] + down[j]
        threes[0], threes[-1] = threes[-2], threes[1]
        for j in range(cols):
            around = np.uint8(threes[j] + threes[j + 1] + threes[j + 2] - own[j])
            out[j] = (around == 3) | ((around == 2) & (own[j] == 1))
    return new


@kernel
def nbody(x: Array, y: Array, z: Array, mass: Array, threads: int) -> State:
    ax, ay, az = np.empty_like(x), np.empty_like(x), np.empty_like(x)
    for i in numba.prange(len(x)):
        sx, sy, sz = f32(0), f32(0), f32(0)
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-3))
            s = mass[j] * r * r * r
            sx, sy, sz = sx + dx * s, sy + dy * s, sz + dz * s
        ax[i], ay[i], az[i] = sx, sy, sz
    return ax, ay, az


@kernel
def kmeans(points: Array, centres: Array, threads: int) -> Array:
    n, (k, dims) = len(points), centres.shape
    sums = np.empty((threads, k, dims + 1), f32)
    for part in numba.prange(threads):
        own = np.zeros((k, dims + 1), f32)
        for i in range(n * part // threads, n * (part + 1) // threads):
            nearest, least = 0, f32(1e30)
            for c in range(k):
                distance = f32(0)
                for d in range(dims):
                    distance += (points[i, d] - centres[c, d]) * (points[i, d] - centres[c, d])
                if distance < least:
                    nearest, least = c, distance
            for d in range(dims):
                own[nearest, d] += points[i, d]
            own[nearest, dims] += 1
        sums[part] = own
    totals = sums.sum(0)
    return totals[:, :dims] / np.maximum(totals[:, dims:], f32(1))


@kernel
def searchsorted(haystack: Array, queries: Array, threads: int) -> Array:
    places = np.empty(len(queries), np.int64)
    for i in numba.prange(len(queries)):
        low, high = 0, len(haystack)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if haystack[middle] < queries[i] else (low, middle)
        places[i] = low
    return places


@kernel
def merge(a: Array, b: Array, threads: int) -> Array:
    merged, i, j = np.empty(len(a) + len(b), f32), 0, 0
    while i < len(a) and j < len(b):
        takes_b = b[j] < a[i]
        merged[i + j] = b[j] if takes_b else a[i]
        i, j = i + 1 - takes_b, j + takes_b
    merged[i + j :] = a[i:] if i < len(a) else b[j:]
    return merged


@kernel
def unique(xs: Array, threads: int) -> Array:
    distinct, count = np.empty_like(xs), 1
    distinct[0] = xs[0]
    for i in range(1, len(xs)):
        distinct[count] = xs[i]
        count += xs[i] != xs[i - 1]
    return distinct[:count]


@kernel
def cg(offsets: Array, columns: Array, values: Array, b: Array, rounds: int, threads: int) -> Array:
    x, r, p, q = np.zeros_like(b), b.copy(), b.copy(), np.empty_like(b)
    rr = (b * b).sum()
    for _ in range(rounds):
        pq, rr_next = f32(0), f32(0)
        for i in numba.prange(len(b)):
            total = f32(0)
            for entry in range(offsets[i], offsets[i + 1]):
                total += values[entry] * p[columns[entry]]
            q[i] = total
            pq += p[i] * total
        alpha = rr / pq
        for i in numba.prange(len(b)):
            x[i] += alpha * p[i]
            r[i] -= alpha * q[i]
            rr_next += r[i] * r[i]
        beta, rr = rr_next / rr, rr_next
        for i in numba.prange(len(b)):
            p[i] = r[i] + beta * p[i]
    return x


@kernel
def pagerank(offsets: Array, sources: Array, out_degree: Array, rounds: int, threads: int) -> Array:
    n = len(out_degree)
    rank = np.full(n, 1 / n, f32)
    for _ in range(rounds):
        share = rank / out_degree
        for i in numba.prange(n):
            inflow = f32(0)
            for link in range(offsets[i], offsets[i + 1]):
                inflow += share[sources[link]]
            rank[i] = 0.15 / n + 0.85 * inflow
    return rank


@kernel
def bfs(offsets: Array, sources: Array, threads: int) -> Array:
    level = np.full(len(offsets) - 1, -1, np.int32)
    level[0], depth, fresh = 0, 0, 1
    while fresh:
        fresh = 0
        for i in numba.prange(len(level)):
            if level[i] < 0:
                for link in range(offsets[i], offsets[i + 1]):
                    if level[sources[link]] == depth:
                        level[i] = depth + 1
                        break
                fresh += level[i] >= 0
        depth += 1
    return level


@kernel
def scatter_add(keys: Array, values: Array, bins: int, threads: int) -> Array:
    tables = np.zeros((threads, bins), f32)
    for part in numba.prange(threads):
        for i in range(len(keys) * part // threads, len(keys) * (part + 1) // threads):
            tables[part, keys[i]] += values[i]
    sums = tables[0].copy()
    for part in range(1, threads):
        sums += tables[part]
    return sums


@kernel
def blackscholes(spot: Array, strike: Array, years: Array, threads: int) -> State:
    call, put = np.empty_like(spot), np.empty_like(spot)
    rate, volatility, half, root = f32(0.02), f32(0.3), f32(0.5), f32(0.5**0.5)
    for i in numba.prange(len(spot)):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + half * volatility * volatility) * years[i]) / spread
        present = strike[i] * math.exp(-rate * years[i])
        rises, falls = f32(1) + math.erf(d1 * root), f32(1) + math.erf((d1 - spread) * root)
        call[i] = half * (spot[i] * rises - present * falls)
        put[i] = call[i] - spot[i] + present
    return call, put


@kernel
def q6(day: Array, quantity: Array, price: Array, discount: Array, threads: int) -> Array:
    revenue = 0.0
    for i in numba.prange(len(day)):
        is_due = (day[i] >= 730) & (day[i] < 1095) & (quantity[i] < 24)
        is_chosen = is_due & (discount[i] > f32(0.045)) & (discount[i] < f32(0.075))
        revenue += price[i] * discount[i] * f32(is_chosen)
    return np.array(revenue)


@kernel
def q1(
    day: Array,
    quantity: Array,
    price: Array,
    discount: Array,
    tax: Array,
    flag: Array,
    status: Array,
    threads: int,
) -> State:
    tables = np.empty((threads, 6, 6))
    for part in numba.prange(threads):
        own = np.zeros((6, 6))
        for i in range(len(day) * part // threads, len(day) * (part + 1) // threads):
            if day[i] <= 2436:
                group, net = 2 * flag[i] + status[i], price[i] * (f32(1) - discount[i])
                own[group, 0] += quantity[i]
                own[group, 1] += price[i]
                own[group, 2] += net
                own[group, 3] += net * (f32(1) + tax[i])
                own[group, 4] += discount[i]
                own[group, 5] += 1
        tables[part] = own
    sums = tables.sum(0).T.copy()
    return sums[0], sums[1], sums[2], sums[3], sums[4], sums[5].astype(np.int64)
