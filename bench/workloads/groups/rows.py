"""Chains of maps, folds and scans over the same rows."""

from functools import partial
from typing import Any

import numpy as np
from suite import ALL, LIBRARIES, Array, Data, Job, Module, State, jax, jnp, torch


def rows_of(cols: int, d: Data) -> list[Array]:
    return [d.uniform(d.size((2**26 // cols, cols), (5, min(cols, 700))), -4, 6)]


def softmax(m: Module, x: Array) -> Array:
    if m is torch:
        return m.softmax(x, 1)
    if m is jnp:
        return jax.nn.softmax(x, 1)
    powers = m.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def layernorm_inputs(cols: int, d: Data) -> list[Array]:
    (x,) = rows_of(cols, d)
    return [x, d.uniform(x.shape[1], 0.5, 1.5), d.uniform(x.shape[1], -1, 1)]


def layernorm(m: Module, x: Array, gain: Array, bias: Array) -> Array:
    if m is torch:
        return m.nn.functional.layer_norm(x, gain.shape, gain, bias)
    if m is jnp:
        return jax.nn.standardize(x, 1) * gain + bias
    centred = x - x.mean(1, keepdims=True)
    return centred / m.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias


def recurrence_inputs(shape: Any, d: Data) -> list[Array]:
    return [d.uniform(shape, 0.9, 1), d.uniform(shape, -1, 1)]


def compose(first: State, then: State) -> State:
    return first[0] * then[0], then[0] * first[1] + then[1]


def recurrence_by_doubling(m: Module, a: Array, b: Array) -> Array:
    a, b = a * 1, b * 1
    for shift in (1 << level for level in range((a.shape[-1] - 1).bit_length())):
        earlier, later = np.s_[..., :-shift], np.s_[..., shift:]
        a[later], b[later] = compose((a[earlier], b[earlier]), (a[later], b[later]))
    return b


def recurrence_by_scan(m: Module, a: Array, b: Array) -> Array:
    if m is jnp:
        return jax.lax.associative_scan(compose, (a, b), axis=a.ndim - 1)[1]
    return m._higher_order_ops.associative_scan(compose, (a, b), a.ndim - 1)[1]


RECURRENCE = {"torch": recurrence_by_doubling, "torch.compile jax": recurrence_by_scan}
LENGTHS = (128, 4096, 131072)
ROWS = [
    *(Job(f"softmax-{n}", "rows", partial(rows_of, n), softmax, {ALL: softmax}, "softmax") for n in LENGTHS),
    *(
        Job(f"layernorm-{n}", "rows", partial(layernorm_inputs, n), layernorm, {ALL: layernorm}, "layernorm")
        for n in LENGTHS
    ),
    Job(
        "mamba",
        "rows",
        lambda d: recurrence_inputs(d.size((16384, 4096), (7, 300)), d),
        recurrence_by_doubling,
        RECURRENCE,
    ),
]


def softmax_bf16(m: Module, x: Array) -> Array:
    """PyTorch computes in f32 without being asked."""
    return softmax(m, x) if m is torch else softmax(m, x.astype("float32")).astype(x.dtype)


def logsumexp(m: Module, x: Array) -> Array:
    if m is torch:
        return m.logsumexp(x, 1)
    if m is jnp:
        return jax.nn.logsumexp(x, 1)
    top = x.max(1)
    return top + m.log(m.exp(x - top[:, None]).sum(1))


def running_share(m: Module, x: Array) -> Array:
    return m.cumsum(x, 1) / x.sum(1)[:, None]


def running_share_by_last(m: Module, x: Array) -> Array:
    sums = m.cumsum(x, 1)
    return sums / sums[:, -1:]


MORE_ROWS = [
    Job(
        "softmax-bf16",
        "more-rows",
        lambda d: [d.bf16(d.size((32768, 4096), (5, 300)), -4, 6)],
        softmax,
        {"torch torch.compile jax": softmax_bf16},
        tolerance=1e-2,
    ),
    *(
        Job(f"softmax-{n}", "more-rows", partial(rows_of, n), softmax, {ALL: softmax}, "softmax")
        for n in (1000, 50257)
    ),
    Job("logsumexp", "more-rows", partial(rows_of, 5000), logsumexp, {ALL: logsumexp}),
    Job(
        "running-share",
        "more-rows",
        lambda d: [d.uniform(d.size((22000, 3001), (5, 301)))],
        running_share,
        {"torch.compile jax:sum": running_share, LIBRARIES: running_share_by_last},
    ),
]
