"""Sums into bins, at random indices."""

from functools import partial
from typing import Any

import numpy as np
from suite import LIBRARIES, Array, Data, Job, Module, length

from groups.pairs import add_at


def updates(bins: int, d: Data) -> list[Any]:
    bins = d.size(bins, min(bins, 5000))
    return [d.integers(length(d), 0, bins), d.uniform(length(d)), bins]


def bincount(m: Module, keys: Array, values: Array, bins: int) -> Array:
    return m.bincount(keys, values, bins)


UPDATES = [
    Job(
        f"scatter-add-1e{digits}",
        "updates",
        partial(updates, 10**digits),
        bincount,
        {LIBRARIES: add_at, "torch:bincount": bincount},
        program="scatter-add",
    )
    for digits in (3, 6)
]


def normal_updates(bins: int, d: Data) -> list[Any]:
    bins = d.size(bins, min(bins, 5000))
    return [d.integers(length(d), 0, bins, np.int64), d.normal(length(d)), bins]


def add_deterministically(m: Module, keys: Array, values: Array, bins: int) -> Array:
    m.use_deterministic_algorithms(True)
    try:
        return add_at(m, keys, values, bins)
    finally:
        m.use_deterministic_algorithms(False)


#: Beside the one peer that repeats its bits, as gridfold does.
PERMUTES = [
    Job(
        f"permute-{name}",
        "permutes",
        partial(normal_updates, bins),
        bincount,
        {"torch:deterministic": add_deterministically},
        program="permute",
        tolerance=1e-3,
    )
    for name, bins in (("16", 16), ("1k", 10**3), ("1m", 10**6), ("n", 2**26))
]
