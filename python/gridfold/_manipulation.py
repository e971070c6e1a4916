"""Operations that only rearrange. They become index arithmetic in the kernel that reads them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._creation import full, generate
from ._elementwise import abs, clip, maximum, where
from ._errors import ProgramError, ShapeError
from ._trace import builder
from ._tracer import (
    ArrayLike,
    Extent,
    Tracer,
    along,
    astype,
    axes_of,
    axis_of,
    broadcast_shape,
    called,
    integer_of,
    is_same_extent,
    is_unit,
    mapped,
    operand_of,
    product_of,
    result_type,
    shape_of,
    spell_shape,
    traced,
    values_of,
    whole_number,
)


def element_of(x: Tracer, indices: Sequence[Extent]) -> Tracer:
    """With no wrapping of negative indices. The index along an axis of one element is taken to be 0."""
    kept = [integer_of(i) for i, unit in zip(indices, x.units, strict=True) if not unit]
    return Tracer(builder().index(x.dense, values_of(kept)))


def _without_common(these: Sequence[Extent], those: Sequence[Extent]) -> tuple[list[Extent], list[Extent]]:
    left, right = [], list(those)
    for extent in these:
        twins = [i for i, other in enumerate(right) if is_same_extent(extent, other)]
        if twins:
            del right[twins[0]]
        else:
            left.append(extent)
    return left, right


def reshape(x: ArrayLike, /, shape: object, *, copy: bool | None = None) -> Tracer:
    x, extents = traced(x), shape_of(shape)
    unknown = [axis for axis, extent in enumerate(extents) if isinstance(extent, int) and extent < 0]
    if len(unknown) > 1:
        raise ShapeError("reshape: only one extent can be left to work out")
    for axis in unknown:
        total, given = map(product_of, _without_common(x.shape, extents[:axis] + extents[axis + 1 :]))
        divisor = max(given, 1) if isinstance(given, int) else maximum(given, 1)
        extents[axis] = total if is_unit(divisor) else total // divisor
    units = [is_unit(extent) for extent in extents]
    old, new = ([extent for extent in each if not is_unit(extent)] for each in (x.shape, extents))
    if len(old) == len(new) and all(map(is_same_extent, old, new)):
        return Tracer(x.dense, units)
    return Tracer(builder().call("reshape", [x.dense, *values_of(new)])[0], units)


def ravel(x: ArrayLike, /) -> Tracer:
    return reshape(x, -1)


def expand_dims(x: ArrayLike, /, axis: object = 0) -> Tracer:
    x = traced(x)
    added = axes_of(axis, x.ndim + (len(axis) if isinstance(axis, tuple | list) else 1))
    rest = iter(x.shape)
    return reshape(x, [1 if each in added else next(rest) for each in range(x.ndim + len(added))])


def squeeze(x: ArrayLike, /, axis: object = None) -> Tracer:
    x = traced(x)
    dropped = [each for each, unit in enumerate(x.units) if unit] if axis is None else axes_of(axis, x.ndim)
    return reshape(x, [extent for each, extent in enumerate(x.shape) if each not in dropped])


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Tracer:
    x = traced(x)
    order = axes_of(tuple(axes), x.ndim)
    if len(order) != x.ndim:
        raise ProgramError(f"permute_dims: the order must name each of the {x.ndim} axes, but is {axes}")
    units = x.units
    dense = [units[:axis].count(False) for axis in order if not units[axis]]
    value = x.dense if dense == sorted(dense) else builder().call("transpose", [x.dense, *values_of(dense)])[0]
    return Tracer(value, [units[axis] for axis in order])


def moveaxis(x: ArrayLike, source: object, destination: object, /) -> Tracer:
    x = traced(x)
    sources, destinations = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ProgramError("moveaxis: needs a destination for each source")
    moved = dict(zip(destinations, sources, strict=True))
    rest = (axis for axis in range(x.ndim) if axis not in sources)
    return permute_dims(x, [moved[axis] if axis in moved else next(rest) for axis in range(x.ndim)])


def swapaxes(x: ArrayLike, axis1: int, axis2: int, /) -> Tracer:
    x = traced(x)
    a, b = axis_of(axis1, x.ndim), axis_of(axis2, x.ndim)
    return permute_dims(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.ndim)])


def matrix_transpose(x: ArrayLike, /) -> Tracer:
    return swapaxes(x, -1, -2)


def broadcast_to(x: ArrayLike, /, shape: object) -> Tracer:
    x, extents = traced(x), shape_of(shape)
    pairs = zip(reversed(x.shape), reversed(extents), strict=False)
    if x.ndim > len(extents) or any(is_unit(wanted) and not is_unit(have) for have, wanted in pairs):
        raise ShapeError(f"the shape {spell_shape(x.shape)} does not broadcast to {spell_shape(extents)}")
    if x.ndim == len(extents) and all(map(is_same_extent, x.shape, extents)):
        return x
    # The map checks the shapes, and the passes then remove it.
    return mapped(lambda element, _: element, x, full(extents, True))


def broadcast_arrays(*arrays: ArrayLike) -> list[Tracer]:
    xs = [traced(x) for x in arrays]
    shape = broadcast_shape([x.shape for x in xs])
    return [broadcast_to(x, shape) for x in xs]


def meshgrid(*arrays: ArrayLike, indexing: str = "xy") -> list[Tracer]:
    if indexing not in ("xy", "ij"):
        raise ProgramError(f"meshgrid: indexing must be 'xy' or 'ij', but is {indexing!r}")
    places = list(range(len(arrays)))
    if indexing == "xy":
        places[:2] = places[1::-1]
    shapes = ([-1 if axis == place else 1 for axis in range(len(arrays))] for place in places)
    return broadcast_arrays(*map(reshape, arrays, shapes))


def flip(x: ArrayLike, /, *, axis: object = None) -> Tracer:
    result = traced(x)
    for each in axes_of(axis, result.ndim):
        if not result.units[each]:
            value, place, units = along(result, each)
            result = Tracer(builder().call("reverse", [value, *values_of([place])])[0], units)
    return result


def concat(arrays: Sequence[ArrayLike], /, *, axis: int | None = 0) -> Tracer:
    if not isinstance(arrays, tuple | list) or not arrays:
        raise ProgramError("concat: takes a tuple or a list of at least one array")
    xs = [ravel(x) if axis is None else traced(x) for x in arrays]
    dtype, place = result_type(*xs), axis_of(axis or 0, xs[0].ndim)
    result, *rest = (astype(x, dtype) for x in xs)
    for x in rest:
        (result,) = called("concatenate", result, x, place)
    return result


def stack(arrays: Sequence[ArrayLike], /, *, axis: int = 0) -> Tracer:
    if not isinstance(arrays, tuple | list) or not arrays:
        raise ProgramError("stack: takes a tuple or a list of at least one array")
    operands = [operand_of(x) for x in arrays]
    xs = [astype(x, result_type(*operands)) for x in operands]
    if all(x.ndim == 0 for x in xs):
        axis_of(axis, 1)
        return called("literal", *xs)[0]
    return concat([expand_dims(x, axis) for x in xs], axis=axis)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Tracer, ...]:
    """The axis's extent must be a constant."""
    return tuple(moveaxis(x, axis, 0))


def _moved(x: Tracer, axis: int, extent: Extent, source: Callable[[Tracer], Any]) -> Tracer:
    """Along the axis, element i comes from `source(i)`."""
    shape = [*x.shape[:axis], extent, *x.shape[axis + 1 :]]
    result: Tracer = generate(shape, lambda *i: element_of(x, [*i[:axis], source(i[axis]), *i[axis + 1 :]]))
    return result


def roll(x: ArrayLike, /, shift: Any, *, axis: object = None) -> Tracer:
    result = traced(x)
    if axis is None:
        return reshape(roll(ravel(result), shift, axis=0), result.shape)
    axes = axis if isinstance(axis, tuple | list) else [axis]
    shifts = shift if isinstance(shift, tuple | list) else [shift] * len(axes)
    if len(axes) != len(shifts):
        raise ProgramError("roll: needs a shift for each axis")
    for each, by in zip(axes, shifts, strict=True):
        place, steps = axis_of(each, result.ndim), integer_of(by, "a shift")
        n = result.shape[place]
        result = _moved(result, place, n, lambda i: (i - steps) % n)  # noqa: B023
    return result


def tile(x: ArrayLike, repetitions: Any, /) -> Tracer:
    x, counts = traced(x), shape_of(repetitions)
    ones: list[Extent] = [1] * max(x.ndim, len(counts))
    counts, extents = (ones + counts)[len(counts) :], (ones + list(x.shape))[x.ndim :]
    result = reshape(x, extents)
    for axis, (count, n) in enumerate(zip(counts, extents, strict=True)):
        if not is_unit(count):
            result = _moved(result, axis, product_of([count, n]), lambda i: i % n)  # noqa: B023
    return result


def repeat(x: ArrayLike, repeats: ArrayLike, /, *, axis: int | None = None) -> Tracer:
    """With an array of repeats, only a run can tell the result's length."""
    from ._collectives import expand
    from ._creation import arange
    from ._indexing import take

    x = ravel(x) if axis is None else traced(x)
    place, counts = axis_of(axis or 0, x.ndim), operand_of(repeats)
    if isinstance(counts, Tracer) and counts.shape:
        n = x.shape[place]
        sources = expand((arange(n), broadcast_to(counts, [n])), lambda pair: pair[1], lambda pair, _: pair[0])
        return take(x, sources, axis=place)
    count = integer_of(counts, "the number of repeats")
    return _moved(x, place, product_of([x.shape[place], count]), lambda i: i // count)


def _mirrored(i: Tracer, n: Extent) -> Tracer:
    period = maximum(2 * (n - 1), 1)
    return n - 1 - abs(i % period - (n - 1))


_EDGES: dict[str, Callable[[Tracer, Any], Tracer]] = {
    "edge": lambda i, n: clip(i, 0, n - 1),
    "reflect": _mirrored,
    "wrap": lambda i, n: i % n,
}


def pad(x: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: ArrayLike = 0) -> Tracer:
    """As NumPy's, in the modes constant, edge, reflect and wrap."""
    x = traced(x)
    if mode != "constant" and mode not in _EDGES:
        raise ProgramError(f"pad: the mode must be constant, edge, reflect or wrap, but is {mode!r}")
    is_nested = isinstance(pad_width, tuple | list) and all(isinstance(w, tuple | list) for w in pad_width)
    pairs = list(pad_width) if is_nested else [pad_width if isinstance(pad_width, tuple | list) else [pad_width]]
    widths = [[whole_number(pair[end], "a width") for end in (0, -1)] for pair in pairs]
    widths *= x.ndim if len(widths) == 1 else 1
    if len(widths) != x.ndim or min(map(min, widths), default=0) < 0:
        raise ProgramError(f"pad: needs widths of 0 or more for each of {x.ndim} axes, but got {pad_width}")

    def element(*own: Tracer) -> Any:
        indices, is_inside = [], traced(True)
        for i, n, (before, after) in zip(own, x.shape, widths, strict=True):
            i = i - before if before else i
            is_inside = is_inside & (i >= 0) if before else is_inside
            is_inside = is_inside & (i < n) if after else is_inside
            indices.append(_EDGES[mode](i, n) if mode in _EDGES and before + after else i)
        inner = element_of(x, indices)
        return inner if mode in _EDGES else where(is_inside, inner, astype(constant_values, x.dtype))

    result: Tracer = generate([n + sum(pair) if sum(pair) else n for n, pair in zip(x.shape, widths, strict=True)], element)
    return result
