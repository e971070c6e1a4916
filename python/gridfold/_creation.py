"""Arrays from nothing. None is stored unless something needs it to be."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from . import _core
from ._core import Value
from ._dtypes import dtype_of, float64, int64
from ._elementwise import ceil, maximum, where
from ._errors import ArgumentError, ProgramError
from ._records import ScalarFunction, unpacked
from ._trace import builder, is_tracing
from ._tracer import (
    ArrayLike,
    Tracer,
    astype,
    integer_of,
    is_number,
    is_unit,
    natural,
    operand_of,
    result_type,
    shape_of,
    traced,
    values_of,
)
from ._trees import Tree


class _OfIndices(ScalarFunction):
    def __init__(self, f: Callable[..., Tree], units: list[bool]) -> None:
        super().__init__(f)
        self._units = units

    def arguments_for(self, values: tuple[Value, ...]) -> list[Tree]:
        rest = iter(values)
        return [natural(values_of([0])[0] if unit else next(rest), is_weak=True) for unit in self._units]


def generate(shape: object, f: Callable[..., Tree], /) -> Any:
    """The array whose element at (i, j) is `f(i, j)`. If that gives a tuple, so does this."""
    extents = shape_of(shape)
    units = [is_unit(extent) for extent in extents]
    function = _OfIndices(f, units)
    dense = [extent for extent in extents if not is_unit(extent)]
    value = builder().generate(values_of(dense), function) if dense else function()
    return unpacked(Tracer(value, units), function.result)


def asarray(obj: ArrayLike, /, *, dtype: object = None, device: object = None) -> Any:
    """In a traced function, a tracer. Elsewhere, an `Array` that shares the object's memory if it can."""
    if is_tracing():
        return astype(obj, traced(obj).dtype if dtype is None else dtype)
    if isinstance(obj, bool | int | float | tuple | list):
        import numpy

        obj = numpy.array(obj, dtype=None if dtype is None else dtype_of(dtype).dtype)
    leaves = _core.leaves_of(obj)
    if len(leaves) != 1 or leaves[0][0] is not obj:
        raise ArgumentError(f"asarray: a {type(obj).__name__} is not an array")
    array = leaves[0][1]
    if dtype is not None and array.dtype is not dtype_of(dtype):
        from ._jit import jit

        array = jit(lambda x: astype(x, dtype))(array)
    return array if device is None else array.to_device(device)


def from_dlpack(x: object, /, *, device: object = None) -> Any:
    return asarray(x, device=device)


def full(shape: object, fill_value: ArrayLike, *, dtype: object = None) -> Tracer:
    value = astype(fill_value, result_type(operand_of(fill_value)) if dtype is None else dtype)
    if value.shape:
        from ._manipulation import broadcast_to

        return broadcast_to(value, shape)
    result: Tracer = generate(shape, lambda *_: value)
    return result


def zeros(shape: object, *, dtype: object = float64) -> Tracer:
    return full(shape, 0, dtype=dtype or float64)


def ones(shape: object, *, dtype: object = float64) -> Tracer:
    return full(shape, 1, dtype=dtype or float64)


def full_like(x: ArrayLike, /, fill_value: ArrayLike, *, dtype: object = None) -> Tracer:
    model = traced(x)
    return full(model.shape, fill_value, dtype=dtype or model.dtype)


def zeros_like(x: ArrayLike, /, *, dtype: object = None) -> Tracer:
    return full_like(x, 0, dtype=dtype)


def ones_like(x: ArrayLike, /, *, dtype: object = None) -> Tracer:
    return full_like(x, 1, dtype=dtype)


empty, empty_like = zeros, zeros_like


def arange(start: Any, /, stop: Any = None, step: Any = 1, *, dtype: object = None) -> Tracer:
    start, stop, step = map(operand_of, (0, start, step) if stop is None else (start, stop, step))
    if is_number(step) and step == 0:
        raise ProgramError("arange: the step cannot be 0")
    is_whole = result_type(start, stop, step).kind != "f"
    starts_at_0, steps_by_1 = is_number(start) and start == 0, is_number(step) and step == 1
    span = stop if starts_at_0 else stop - start
    count: Any
    if is_whole:
        count = span if steps_by_1 else -(-span // step)
    else:
        count = math.ceil(span / step) if is_number(span) and is_number(step) else int64(ceil(span / step))
    if is_number(count):
        count = max(count, 0)
    elif not count.is_natural:
        count = maximum(count, 0)

    def element(i: Tracer) -> Tracer:
        offset = i if steps_by_1 and is_whole else i * step
        return astype(offset if starts_at_0 else start + offset, dtype or (int64 if is_whole else float64))

    result: Tracer = generate([count], element)
    return result


def linspace(start: Any, stop: Any, /, num: Any, *, dtype: object = None, endpoint: bool = True) -> Tracer:
    count = integer_of(num)
    first, last = float64(start), float64(stop)
    step = (last - first) / maximum(count - 1 if endpoint else count, 1)

    def element(i: Tracer) -> Tracer:
        return astype(where((i == count - 1) & (i > 0) & endpoint, last, first + i * step), dtype or float64)

    result: Tracer = generate([count], element)
    return result


def eye(n_rows: Any, n_cols: Any = None, /, *, k: Any = 0, dtype: object = float64) -> Tracer:
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    result: Tracer = generate(shape, lambda i, j: astype(j - i == k, dtype or float64))
    return result


def _triangle(x: ArrayLike, keeps: Callable[[Tracer], Tracer]) -> Tracer:
    x = traced(x)
    if x.ndim < 2:
        raise ProgramError(f"a triangle needs an array of rank 2 or more, but got {x!r}")
    result: Tracer = where(generate(x.shape[-2:], lambda i, j: keeps(j - i)), x, astype(0, x.dtype))
    return result


def tril(x: ArrayLike, /, *, k: Any = 0) -> Tracer:
    return _triangle(x, lambda diagonal: diagonal <= k)


def triu(x: ArrayLike, /, *, k: Any = 0) -> Tracer:
    return _triangle(x, lambda diagonal: diagonal >= k)
