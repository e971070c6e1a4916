"""Sorting, searching and distinct values. A tuple of arrays sorts field by field, and NaNs come last."""

from __future__ import annotations

from typing import Any, NamedTuple

from ._collectives import compact, scatter
from ._creation import arange, generate, zeros
from ._dtypes import int64
from ._elementwise import maximum, where
from ._errors import ProgramError
from ._manipulation import element_of, flip, ravel, reshape
from ._records import packed, traced_tree, unpacked
from ._reductions import cumulative_sum
from ._trace import builder
from ._tracer import (
    ArrayLike,
    Tracer,
    along,
    astype,
    axis_of,
    called,
    integer_of,
    operand_of,
    result_type,
    traced,
    values_of,
)
from ._trees import Tree


def _sorted(name: str, arrays: list[Tracer], axis: int, offsets: ArrayLike) -> list[Tracer]:
    if offsets is not None:
        return called(f"{name}_seg", *arrays, traced(offsets), axis_of(axis, arrays[0].ndim))
    if len(arrays) > 1:
        return called(name, *arrays, axis_of(axis, arrays[0].ndim))
    value, place, units = along(arrays[0], axis_of(axis, arrays[0].ndim))
    return [Tracer(builder().call(name, [value, *values_of([place])])[0], units)]


def _refuse_descending_segments(descending: bool, offsets: ArrayLike) -> None:
    if descending and offsets is not None:
        raise ProgramError("sort: segments sort only upwards; negate or invert the keys")


def sort(x: Tree, /, axis: int = -1, *, descending: bool = False, stable: bool = True, offsets: ArrayLike = None) -> Any:
    """It is always stable. With `offsets`, it sorts each segment."""
    _refuse_descending_segments(descending, offsets)
    tree = traced_tree(x)
    if not descending:
        return unpacked(_sorted("sort", [packed(tree)], axis, offsets)[0], tree)
    # Flipping twice keeps equal elements in their order.
    return unpacked(flip(_sorted("sort", [flip(packed(tree), axis=axis)], axis, None)[0], axis=axis), tree)


def argsort(
    x: Tree, /, axis: int = -1, *, descending: bool = False, stable: bool = True, offsets: ArrayLike = None
) -> Tracer:
    _refuse_descending_segments(descending, offsets)
    keys = packed(x)
    if not descending:
        return _sorted("argsort", [keys], axis, offsets)[0]
    from_the_end = flip(_sorted("argsort", [flip(keys, axis=axis)], axis, None)[0], axis=axis)
    result: Tracer = keys.shape[axis] - 1 - from_the_end
    return result


def sort_by(keys: Tree, values: Tree, /, axis: int = -1, *, offsets: ArrayLike = None) -> tuple[Any, Any]:
    """The sorted keys, and the values in that order."""
    keys, values = traced_tree(keys), traced_tree(values)
    first, second = _sorted("sort_by", [packed(keys), packed(values)], axis, offsets)
    return unpacked(first, keys), unpacked(second, values)


def top_k(x: Tree, k: Any, /, axis: int = -1) -> tuple[Any, Tracer]:
    """The `k` greatest elements, the greatest first, and their indices."""
    tree = traced_tree(x)
    array = packed(tree)
    values, indices = called("top_k", array, integer_of(k, "top_k: k"), axis_of(axis, array.ndim))
    return unpacked(values, tree), indices


def _alike(a: Tree, b: Tree) -> tuple[Tree, Tree]:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        first, second = zip(*map(_alike, a, b), strict=True)
        return first, second
    a, b = operand_of(a), operand_of(b)
    return astype(a, result_type(a, b)), astype(b, result_type(a, b))


def searchsorted(x1: Tree, x2: Tree, /, *, side: str = "left", sorter: ArrayLike = None) -> Tracer:
    if side not in ("left", "right"):
        raise ProgramError(f"searchsorted: the side must be 'left' or 'right', but is {side!r}")
    among, queries = _alike(x1 if sorter is None else traced(x1)[sorter], x2)
    if side == "right":
        # A second field puts each query after its equals.
        among, queries = (among, False), (queries, True)
    return called("searchsorted", packed(among), packed(queries))[0]


def merge(a: Tree, b: Tree, /) -> Any:
    """The elements of two sorted vectors, in order."""
    a, b = _alike(a, b)
    return unpacked(called("merge", packed(a), packed(b))[0], a)


def unique(x: Tree, /) -> Any:
    """The distinct values, sorted. As in `numpy.unique`, all NaNs count as one."""
    tree = traced_tree(x)
    return unpacked(called("unique", ravel(packed(tree)))[0], tree)


class UniqueAll(NamedTuple):
    values: Tracer
    indices: Tracer
    inverse_indices: Tracer
    counts: Tracer


class UniqueCounts(NamedTuple):
    values: Tracer
    counts: Tracer


class UniqueInverse(NamedTuple):
    values: Tracer
    inverse_indices: Tracer


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The values are sorted, and each NaN counts as distinct. What the caller does not use is not computed."""
    x = traced(x)
    n = x.size
    keys, order = sort_by(ravel(x), arange(n))
    heads = generate([n], lambda i: (i == 0) | (element_of(keys, [i]) != element_of(keys, [maximum(i - 1, 0)])))
    values, firsts, starts = compact((keys, order, arange(n)), heads)
    (distinct,) = starts.shape
    counts = generate([distinct], lambda i: where(i + 1 < distinct, element_of(starts, [i + 1]), n)) - starts
    inverse = scatter(zeros([n], dtype=int64), order, cumulative_sum(heads) - 1, unique=True)
    return UniqueAll(values, firsts, reshape(inverse, x.shape), counts)


def unique_values(x: ArrayLike, /) -> Tracer:
    return unique_all(x).values


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    result = unique_all(x)
    return UniqueCounts(result.values, result.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    result = unique_all(x)
    return UniqueInverse(result.values, result.inverse_indices)
