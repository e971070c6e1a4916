"""Stencils of rank 1 to 3."""

from collections.abc import Callable
from functools import partial

import numpy as np
from suite import ALL, Array, Job, Module, cast, length, pad_with_zeros, square, torch


def jacobi(m: Module, u: Array) -> Array:
    p = pad_with_zeros(m, u)
    return 0.25 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])


def survivors(m: Module, board: Array, around: Array) -> Array:
    return cast(m, (around == 3) | ((around == 2) & (board == 1)), "uint8")


def life(m: Module, board: Array) -> Array:
    shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    return survivors(m, board, sum(m.roll(board, shift, (0, 1)) for shift in shifts))


def life_padded(m: Module, board: Array) -> Array:
    p = m.pad(board, 1, "wrap")
    threes = p[:-2] + p[1:-1] + p[2:]
    return survivors(m, board, threes[:, :-2] + threes[:, 1:-1] + threes[:, 2:] - board)


STENCILS = [
    Job("jacobi", "stencils", square, jacobi, {ALL: jacobi}),
    Job(
        "life",
        "stencils",
        lambda d: [d.integers(d.size((8192, 8192), (45, 67)), 0, 2, np.uint8)],
        life,
        {"torch torch.compile jax": life, "jax:padded cupy": life_padded},
    ),
]

BINOMIAL = (1, 4, 6, 4, 1)


def heat(m: Module, u: Array) -> Array:
    p = pad_with_zeros(m, u)
    faces = p[:-2, 1:-1, 1:-1] + p[1:-1, :-2, 1:-1] + p[1:-1, 1:-1, :-2]
    faces = faces + p[1:-1, 1:-1, 2:] + p[1:-1, 2:, 1:-1] + p[2:, 1:-1, 1:-1]
    return 0.4 * u + 0.1 * faces


def whole_window(m: Module, p: Array, dtype: str) -> Array:
    """The 5 x 5 binomial sums of a padded image, in one expression that a compiler can fuse."""
    rows, cols = p.shape[0] - 4, p.shape[1] - 4
    return sum(
        BINOMIAL[i] * BINOMIAL[j] * cast(m, p[i : i + rows, j : j + cols], dtype)
        for i in range(5)
        for j in range(5)
    )


def axis_by_axis(m: Module, p: Array, dtype: str) -> Array:
    """The same sums in fewer operations."""
    p = cast(m, p, dtype)
    p = p[:-4] + p[4:] + 4 * (p[1:-3] + p[3:-1]) + 6 * p[2:-2]
    return p[:, :-4] + p[:, 4:] + 4 * (p[:, 1:-3] + p[:, 3:-1]) + 6 * p[:, 2:-2]


def blur_u8(m: Module, image: Array, sums: Callable[..., Array] = whole_window) -> Array:
    return cast(m, (sums(m, pad_with_zeros(m, image, 2), "int32") + 128) >> 8, "uint8")


def blur_f16(m: Module, image: Array, sums: Callable[..., Array] = whole_window) -> Array:
    p = (
        m.nn.functional.pad(image[None], (2, 2, 2, 2), "replicate")[0]
        if m is torch
        else m.pad(image, 2, "edge")
    )
    return cast(m, sums(m, p, "float32") * (1 / 256), "float16")


def blur_peers(blur: Callable[..., Array]) -> dict[str, Callable[..., Array]]:
    return {"torch.compile jax": blur, "torch jax:separable cupy": partial(blur, sums=axis_by_axis)}


def derivative(m: Module, x: Array) -> Array:
    p = pad_with_zeros(m, x, 3)
    return (45 * (p[4:-2] - p[2:-4]) - 9 * (p[5:-1] - p[1:-5]) + (p[6:] - p[:-6])) * (1 / 60)


MORE_STENCILS = [
    Job(
        "heat-3d",
        "more-stencils",
        lambda d: [d.uniform(d.size((401, 403, 405), (7, 9, 11)))],
        heat,
        {ALL: heat},
    ),
    Job(
        "blur-u8",
        "more-stencils",
        lambda d: [d.integers(d.size((8192, 8191), (21, 35)), 0, 256, np.uint8)],
        blur_u8,
        blur_peers(blur_u8),
    ),
    Job(
        "blur-f16",
        "more-stencils",
        lambda d: [d.uniform(d.size((8192, 8191), (21, 35))).astype(np.float16)],
        lambda m, image: axis_by_axis(m, m.pad(image, 2, "edge"), "float64") / 256,
        blur_peers(blur_f16),
        tolerance=1e-3,
    ),
    Job(
        "derivative-1d", "more-stencils", lambda d: [d.uniform(length(d) + 3)], derivative, {ALL: derivative}
    ),
]
