"""Permutations of axes, and folds and scans along an axis that is not the last."""

from functools import partial

import numpy as np
from suite import ALL, LIBRARIES, Array, Data, Job, Module, jax, jnp, square, torch


def transpose(m: Module, a: Array) -> Array:
    return a.T.contiguous() if m is torch else a.T if m is jnp else m.ascontiguousarray(a.T)


def colsum(m: Module, a: Array) -> Array:
    return a.sum(0)


def colscan(m: Module, a: Array) -> Array:
    return m.cumsum(a, 0)


def summed_area(m: Module, a: Array) -> Array:
    return m.cumsum(m.cumsum(a, 1), 0)


def product(m: Module, a: Array, b: Array) -> Array:
    return a @ b


AXES = [
    Job("transpose", "axes", square, transpose, {ALL: transpose}, tolerance=0),
    Job("colsum", "axes", square, colsum, {ALL: colsum}),
    Job(
        "colsum-tall",
        "axes",
        lambda d: [d.uniform((d.size(2**20, 100), 64))],
        colsum,
        {ALL: colsum},
        program="colsum",
    ),
    Job("colscan", "axes", square, colscan, {ALL: colscan}),
    Job("summed-area", "axes", square, summed_area, {ALL: summed_area}),
    Job("matvec", "axes", lambda d: [*square(d), d.uniform(d.size(8192, 67))], product, {LIBRARIES: product}),
]


def matrix(shape: tuple[int, int], d: Data) -> list[Array]:
    """A small one is as narrow or as short as the full one, if that is under 70."""
    return [d.uniform(d.size(shape, (min(shape[0], 70), min(shape[1], 71))))]


def images(d: Data) -> list[Array]:
    return [d.uniform(d.size((128, 96, 75, 73), (2, 5, 7, 9)))]


def channels_last(m: Module, x: Array) -> Array:
    y = (x * 2 - 1).clip(0, None)
    if m is torch:
        return y.permute(0, 2, 3, 1).contiguous()
    return y.transpose(0, 2, 3, 1) if m is jnp else m.ascontiguousarray(y.transpose(0, 2, 3, 1))


def slabs(d: Data) -> list[Array]:
    return [d.uniform(d.size((250, 517, 519), (3, 37, 11)))]


def middle_sum(m: Module, a: Array) -> Array:
    return a.sum(1)


def middle_argmax(m: Module, a: Array) -> Array:
    return a.argmax(1)


def rising_columns(d: Data) -> list[Array]:
    """The running maximum of plain noise would soon stop changing, and check little."""
    rows, cols = d.size((8200, 8190), (45, 67))
    trend = d.xp.arange(rows, dtype=np.int32)[:, None] * 4096
    return [d.integers((rows, cols), -(2**20), 2**20) + trend]


def colmax(m: Module, a: Array) -> Array:
    if m is torch:
        return m.cummax(a, 0).values
    if m is jnp:
        return jax.lax.cummax(a, axis=0)
    # CuPy has no running maximum, so this doubles its reach in each round.
    a = a.copy()
    for shift in (1 << level for level in range((len(a) - 1).bit_length())):
        a[shift:] = m.maximum(a[:-shift], a[shift:])
    return a


MORE_AXES = [
    Job(
        "transpose-f16",
        "more-axes",
        lambda d: [d.uniform(d.size((8192, 16384), (45, 67))).astype(np.float16)],
        transpose,
        {ALL: transpose},
        tolerance=0,
    ),
    Job(
        "transpose-u8",
        "more-axes",
        lambda d: [d.integers(d.size((16384, 16384), (45, 67)), 0, 256, np.uint8)],
        transpose,
        {ALL: transpose},
    ),
    Job(
        "transpose-odd",
        "more-axes",
        partial(matrix, (8191, 8193)),
        transpose,
        {ALL: transpose},
        "transpose",
        tolerance=0,
    ),
    Job("channels-last", "more-axes", images, channels_last, {ALL: channels_last}),
    Job("middle-sum", "more-axes", slabs, middle_sum, {ALL: middle_sum}),
    Job("middle-argmax", "more-axes", slabs, middle_argmax, {ALL: middle_argmax}),
    Job("colsum-3", "more-axes", partial(matrix, (22_000_001, 3)), colsum, {ALL: colsum}, "colsum"),
    Job("colsum-wide", "more-axes", partial(matrix, (61, 1_100_003)), colsum, {ALL: colsum}, "colsum"),
    Job(
        "colscan-tall",
        "more-axes",
        partial(matrix, (1_000_003, 67)),
        colscan,
        {ALL: colscan},
        "colscan",
        # A peer may add a million terms in turn.
        tolerance=1e-3,
    ),
    Job("colmax-i32", "more-axes", rising_columns, colmax, {ALL: colmax}),
]
