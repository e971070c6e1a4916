"""Random arrays with no state: an element depends only on the seed and its place.

A seed is an integer, or a pair `(key, stream)`. Give each array a stream of its own.
"""

from __future__ import annotations

from typing import Any

from ._dtypes import DType, dtype_of, float32, float64, uint32, uint64
from ._errors import ProgramError
from ._records import packed, unpacked
from ._tracer import Tracer, called, shape_of, traced

__all__ = ["bits", "normal", "philox", "uniform"]


def _drawn(names: dict[DType, str], shape: object, seed: Any, dtype: object) -> Tracer:
    if dtype_of(dtype) not in names:
        raise ProgramError(f"random: the dtype must be {' or '.join(map(str, names))}, but is {dtype}")
    return called(names[dtype_of(dtype)], *shape_of(shape), packed(seed))[0]


def uniform(shape: object, seed: Any, dtype: object = float32) -> Tracer:
    """From 0 up to, but not including, 1."""
    return _drawn({float32: "uniform", float64: "uniform_f64"}, shape, seed, dtype)


def normal(shape: object, seed: Any, dtype: object = float32) -> Tracer:
    """With mean 0 and variance 1."""
    return _drawn({float32: "normal", float64: "normal_f64"}, shape, seed, dtype)


def bits(shape: object, seed: Any, dtype: object = uint32) -> Tracer:
    return _drawn({uint32: "random_bits", uint64: "random_bits_u64"}, shape, seed, dtype)


def philox(counter: Any, seed: Any) -> tuple[Tracer, ...]:
    """The four words of one block."""
    return tuple(unpacked(called("philox", traced(counter), packed(seed))[0], (0, 0, 0, 0)))
