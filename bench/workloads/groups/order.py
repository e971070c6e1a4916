"""Sorting, selection, searching and merging."""

import numpy as np
from suite import LIBRARIES, Array, Data, Job, Module, jax, jnp, length, torch


def random_keys(d: Data) -> list[Array]:
    return [d.integers(d.size(2**26, 500), 0, 2**32, np.uint32)]


def flip_sign(keys: Array) -> Array:
    """PyTorch does little with u32, so it sorts them as i32."""
    return keys.view(torch.int32) ^ -(2**31)


def sort(m: Module, keys: Array) -> Array:
    return flip_sign(m.sort(flip_sign(keys)).values).view(m.uint32) if m is torch else m.sort(keys)


def argsort(m: Module, keys: Array) -> Array:
    if m is torch:
        return m.argsort(flip_sign(keys), stable=True)
    return m.argsort(keys, stable=True) if m is jnp else m.argsort(keys, kind="stable")


def top(m: Module, xs: Array, k: int) -> Array:
    if m is torch:
        return m.topk(xs, k).values
    return jax.lax.top_k(xs, k)[0] if m is jnp else -m.sort(m.partition(-xs, k)[:k])


def top_by_sort(m: Module, xs: Array, k: int) -> Array:
    return m.sort(xs)[: -k - 1 : -1].copy()


def sorted_floats(d: Data) -> Array:
    return d.xp.sort(d.uniform(d.size(2**24, 700)))


def searchsorted(m: Module, haystack: Array, queries: Array, side: str = "left") -> Array:
    # On a CPU, JAX's unrolled search is slower than its loop, and can take minutes to compile.
    unrolls = m is jnp and jax.default_backend() != "cpu"
    return m.searchsorted(haystack, queries, side=side, **({"method": "scan_unrolled"} if unrolls else {}))


def merge_by_sort(m: Module, a: Array, b: Array) -> Array:
    merged = m.sort(m.concatenate([a, b]))
    return merged.values if m is torch else merged


def merge_by_search(m: Module, a: Array, b: Array) -> Array:
    merged = a.new_empty(len(a) + len(b))
    merged[searchsorted(m, b, a) + m.arange(len(a), device=a.device)] = a
    merged[searchsorted(m, a, b, "right") + m.arange(len(b), device=b.device)] = b
    return merged


def unique(m: Module, xs: Array) -> Array:
    if m is torch:
        return m.unique_consecutive(xs)
    return xs[m.concatenate([m.ones(1, bool), xs[1:] != xs[:-1]])]


ORDER = [
    Job("sort", "order", random_keys, sort, {LIBRARIES: sort}),
    Job("argsort", "order", random_keys, argsort, {LIBRARIES: argsort}),
    Job(
        "top-100",
        "order",
        lambda d: [d.normal(length(d)), 100],
        top_by_sort,
        {LIBRARIES: top},
        program="top",
        tolerance=0,
    ),
    Job(
        "searchsorted",
        "order",
        lambda d: [sorted_floats(d), d.uniform(d.size(2**24, 500))],
        searchsorted,
        {LIBRARIES: searchsorted},
    ),
    Job(
        "merge",
        "order",
        lambda d: [sorted_floats(d), sorted_floats(d)],
        merge_by_sort,
        {LIBRARIES: merge_by_sort, "torch:search": merge_by_search},
        tolerance=0,
    ),
    # A quarter are distinct. JAX cannot compile a result whose length depends on the data.
    Job(
        "unique",
        "order",
        lambda d: [d.xp.cumsum(d.integers(length(d), 0, 4, np.uint8) == 0, dtype=np.int32)],
        unique,
        {"torch cupy": unique},
    ),
]
