"""Reductions, running totals and products of matrices, as NumPy has them."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import Any

from ._collectives import fold, scanl, scanl1
from ._creation import full
from ._dtypes import DType, bool_, dtype_of, float32, float64, int64, uint64
from ._elementwise import add, maximum, multiply, not_equal, sqrt, subtract
from ._errors import ProgramError, ShapeError
from ._manipulation import concat, expand_dims, moveaxis, ravel, reshape
from ._trace import builder
from ._tracer import (
    ArrayLike,
    Tracer,
    along,
    astype,
    axes_of,
    axis_of,
    is_unit,
    natural,
    product_of,
    result_type,
    spell_shape,
    traced,
    values_of,
    whole_number,
)

Axes = int | Sequence[int] | None


def _reduced(name: str, x: Tracer, axis: Axes, keepdims: bool) -> Tracer:
    """By the library's reduction of that name."""
    axes, units = axes_of(axis, x.ndim), x.units
    value = x.dense
    places = sorted(units[:each].count(False) for each in axes if not units[each])
    if len(places) == value.rank > 1:
        value, places = ravel(x).dense, [0]
    for place in reversed(places):
        (value,) = builder().call(name, [value, *values_of([place])])
    return Tracer(value, [unit or each in axes for each, unit in enumerate(units) if keepdims or each not in axes])


def _total_type(x: Tracer, dtype: object) -> DType:
    if dtype is not None:
        return dtype_of(dtype)
    return {"b": int64, "i": int64, "u": uint64}.get(x.dtype.kind, x.dtype)


def _working_type(dtype: DType) -> DType:
    return float32 if dtype.kind == "f" and dtype.bits == 16 else dtype


def _total(name: str, of_bool: str, x: ArrayLike, axis: Axes, dtype: object, keepdims: bool) -> Tracer:
    x = traced(x)
    result = _total_type(x, dtype)
    wide = astype(astype(x, result), _working_type(result))
    return astype(_reduced(of_bool if result is bool_ else name, wide, axis, keepdims), result)


def sum(
    x: ArrayLike, /, axis: Axes = None, *, dtype: object = None, keepdims: bool = False, offsets: ArrayLike = None
) -> Tracer:
    """With `offsets`, it gives the sum of each segment of one axis, which by default is the last."""
    if offsets is None:
        return _total("sum", "any", x, axis, dtype, keepdims)
    place = -1 if axis is None else whole_number(axis, "the axis of segments")
    result: Tracer = fold(astype(x, _total_type(traced(x), dtype)), False, add, place, offsets=offsets)
    return result


def prod(x: ArrayLike, /, axis: Axes = None, *, dtype: object = None, keepdims: bool = False) -> Tracer:
    return _total("product", "all", x, axis, dtype, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return _reduced("minimum", traced(x), axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return _reduced("maximum", traced(x), axis, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return _reduced("all", astype(x, bool_), axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return _reduced("any", astype(x, bool_), axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return sum(astype(x, bool_), axis, keepdims=keepdims)


def _position(name: str, x: ArrayLike, axis: int | None, keepdims: bool) -> Tracer:
    x = traced(x)
    if axis is None:
        return reshape(_position(name, ravel(x), 0, False), [1] * x.ndim if keepdims else [])
    axis = axis_of(axis, x.ndim)
    value, place, units = along(x, axis)
    units[axis : axis + 1] = [True] if keepdims else []
    return natural(builder().call(name, [value, *values_of([place])])[0], units)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tracer:
    return _position("argmin", x, axis, keepdims)


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tracer:
    return _position("argmax", x, axis, keepdims)


def _statistic(f: Callable[[Tracer, Any], Tracer], x: ArrayLike, axis: Axes) -> Tracer:
    """`f` gets the array as floats, and how many elements go into each result."""
    x = traced(x)
    dtype = x.dtype if x.dtype.kind == "f" else float64
    count = product_of([x.shape[each] for each in axes_of(axis, x.ndim)])
    return astype(f(astype(x, _working_type(dtype)), count), dtype)


def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tracer:
    return _statistic(lambda wide, count: sum(wide, axis, keepdims=keepdims) / count, x, axis)


def _variance(x: Tracer, count: Any, axis: Axes, correction: Any, keepdims: bool) -> Tracer:
    centred = x - mean(x, axis, keepdims=True)
    is_corrected = isinstance(correction, Tracer) or correction != 0
    return sum(centred * centred, axis, keepdims=keepdims) / (maximum(count - correction, 0) if is_corrected else count)


def var(x: ArrayLike, /, axis: Axes = None, *, correction: Any = 0, keepdims: bool = False) -> Tracer:
    return _statistic(lambda wide, count: _variance(wide, count, axis, correction, keepdims), x, axis)


def std(x: ArrayLike, /, axis: Axes = None, *, correction: Any = 0, keepdims: bool = False) -> Tracer:
    return _statistic(lambda wide, count: sqrt(_variance(wide, count, axis, correction, keepdims)), x, axis)


def _running(f: Any, seed: bool, x: ArrayLike, axis: int | None, dtype: object, include_initial: bool) -> Tracer:
    x = traced(x)
    if axis is None and x.ndim > 1:
        raise ProgramError(f"a running total of {x!r} needs an axis")
    x = astype(ravel(x) if axis is None else x, _total_type(x, dtype))
    result: Tracer = scanl(x, seed, f, axis or 0) if include_initial else scanl1(x, f, axis or 0)
    return result


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Tracer:
    return _running(add, False, x, axis, dtype, include_initial)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Tracer:
    return _running(multiply, True, x, axis, dtype, include_initial)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: object = None) -> Tracer:
    """With no axis, it runs over all the elements."""
    return cumulative_sum(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: object = None) -> Tracer:
    return cumulative_prod(ravel(x) if axis is None else x, axis=axis, dtype=dtype)


def diff(x: ArrayLike, /, *, axis: int = -1, n: int = 1, prepend: ArrayLike = None, append: ArrayLike = None) -> Tracer:
    x = traced(x)
    place, times = axis_of(axis, x.ndim), whole_number(n, "diff: n")
    if times < 0:
        raise ProgramError(f"diff: n cannot be {times}")
    edge = [1 if each == place else extent for each, extent in enumerate(x.shape)]
    parts = [traced(part) for part in (prepend, x, append) if part is not None]
    result = concat([part if part.shape else full(edge, part) for part in parts], axis=place) if times else x
    before = (slice(None),) * place
    for _ in range(times):
        later, earlier = result[(*before, slice(1, None))], result[(*before, slice(None, -1))]
        result = not_equal(later, earlier) if result.dtype is bool_ else subtract(later, earlier)
    return result


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tracer:
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if is_unit(a.shape[-1]) != is_unit(b.shape[-1]):
        raise ShapeError(f"the last extents of {spell_shape(a.shape)} and {spell_shape(b.shape)} must agree")
    dtype = result_type(a, b)
    wide = _working_type(dtype)
    return astype(sum(astype(a, wide) * astype(b, wide), -1, dtype=wide), dtype)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Tracer:
    a, b = traced(x1), traced(x2)
    if builtins.min(a.ndim, b.ndim) == 0:
        raise ProgramError("matmul: takes no scalar; use *")
    if b.ndim == 1:
        return vecdot(a, b)
    return vecdot(a, b.mT) if a.ndim == 1 else vecdot(expand_dims(a, -2), expand_dims(b.mT, -3))


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Tracer:
    a, b = traced(x1), traced(x2)
    given = (list(range(-axes, 0)), list(range(axes))) if isinstance(axes, int) else axes
    these, those = axes_of(given[0], a.ndim), axes_of(given[1], b.ndim)
    if [a.units[each] for each in these] != [b.units[each] for each in those]:
        raise ShapeError(f"tensordot: the axes {axes} of {spell_shape(a.shape)} and {spell_shape(b.shape)} differ")
    count = len(these)
    last = list(range(-count, 0))
    a, b = moveaxis(a, these, last), moveaxis(b, those, last)
    a = reshape(a, [*a.shape[: a.ndim - count], *[1] * (b.ndim - count), *a.shape[a.ndim - count :]])
    dtype = result_type(a, b)
    wide = _working_type(dtype)
    return astype(sum(astype(a, wide) * astype(b, wide), last, dtype=wide), dtype)
