"""Folds over all pairs of two arrays' elements."""

from collections.abc import Callable
from functools import partial

import numpy as np
from suite import LIBRARIES, Array, Data, Job, Module, State, jax, jnp, torch

from groups.axes import product


def bodies(d: Data) -> list[Array]:
    return [d.uniform(d.size(16384, 90)) for _ in range(4)]


def nbody(m: Module, x: Array, y: Array, z: Array, mass: Array, of: slice = np.s_[:]) -> State:
    dx, dy, dz = x - x[of, None], y - y[of, None], z - z[of, None]
    square = dx * dx + dy * dy + dz * dz + 1e-3
    r = m.rsqrt(square) if m is torch else jax.lax.rsqrt(square) if m is jnp else 1 / m.sqrt(square)
    s = mass * r * r * r
    return (dx * s).sum(1), (dy * s).sum(1), (dz * s).sum(1)


def nbody_in_blocks(m: Module, x: Array, y: Array, z: Array, mass: Array) -> State:
    blocks = [nbody(m, x, y, z, mass, np.s_[i : i + 2048]) for i in range(0, len(x), 2048)]
    return tuple(m.concatenate(axis) for axis in zip(*blocks, strict=True))


def add_at(m: Module, keys: Array, values: Array, bins: int) -> Array:
    shape = (bins, *values.shape[1:])
    if m is torch:
        return values.new_zeros(shape).index_add_(0, keys, values)
    sums = m.zeros(shape, values.dtype)
    if m is jnp:
        return sums.at[keys].add(values)
    m.add.at(sums, keys, values)
    return sums


def kmeans_inputs(d: Data) -> list[Array]:
    points = d.uniform((d.size(2**20, 300), 16))
    return [points, points[: d.size(64, 7)].copy()]


def recentre(m: Module, points: Array, distances: Array) -> Array:
    nearest, k = distances.argmin(1), distances.shape[1]
    counts = add_at(m, nearest, m.ones_like(points[:, 0]), k)
    return add_at(m, nearest, points, k) / counts.clip(1, None)[:, None]


def kmeans(m: Module, points: Array, centres: Array) -> Array:
    return recentre(m, points, ((points[:, None] - centres) ** 2).sum(2))


def kmeans_by_product(m: Module, points: Array, centres: Array) -> Array:
    return recentre(m, points, (centres * centres).sum(1) - points @ (2 * centres).T)


def matrices(d: Data) -> list[Array]:
    return [d.uniform(d.size((1024, 1024), shape), -1, 1) for shape in ((19, 23), (23, 17))]


PAIRS = [
    *(
        Job(name, "pairs", bodies, nbody_in_blocks, {"torch torch.compile jax": nbody})
        for name in ("nbody", "nbody-fast")
    ),
    Job(
        "kmeans",
        "pairs",
        kmeans_inputs,
        kmeans_by_product,
        {"jax": kmeans, "torch torch.compile jax:product cupy": kmeans_by_product},
        # A point that is almost as near to two centres may go to either.
        tolerance=1e-3,
    ),
    Job("matmul", "pairs", matrices, product, {LIBRARIES: product}),
    Job("matmul-fast", "pairs", matrices, product, {LIBRARIES: product}),
]


def in_blocks(function: Callable[..., Array], m: Module, a: Array, b: Array) -> Array:
    """For those that store every term: all at once would take gigabytes."""
    return m.concatenate([function(m, a[i : i + 128], b) for i in range(0, len(a), 128)])


def odd_matrices(d: Data) -> list[Array]:
    shapes = d.size(((1000, 999), (999, 1001)), ((10, 9), (9, 11)))
    return [d.uniform(shape, -1, 1) for shape in shapes]


def min_plus(m: Module, a: Array, b: Array) -> Array:
    return m.amin(a[:, :, None] + b, 1)


def point_sets(d: Data) -> list[Array]:
    return [d.uniform((n, d.size(48, 5)), dtype=np.float64) for n in d.size((4099, 4093), (23, 19))]


def distances(m: Module, a: Array, b: Array) -> Array:
    return m.sqrt(((a[:, None] - b) ** 2).sum(2))


def distances_by_product(m: Module, a: Array, b: Array) -> Array:
    if m is torch:
        return m.cdist(a, b)
    return m.sqrt(((a * a).sum(1)[:, None] + (b * b).sum(1) - a @ (2 * b).T).clip(0, None))


MORE_PAIRS = [
    Job(
        "min-plus",
        "more-pairs",
        odd_matrices,
        partial(in_blocks, min_plus),
        {"torch.compile jax": min_plus, "torch cupy": partial(in_blocks, min_plus)},
    ),
    Job(
        "distances-f64",
        "more-pairs",
        point_sets,
        partial(in_blocks, distances),
        # XLA takes minutes to compile the plain spelling at these sizes.
        {"torch.compile": distances, "torch jax:product cupy": distances_by_product},
        tolerance=1e-9,
    ),
    Job("matmul-odd", "more-pairs", odd_matrices, product, {LIBRARIES: product}, "matmul"),
]
