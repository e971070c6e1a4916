"""NumPy's indexing, and updates through an index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ._collectives import compact, permute
from ._creation import arange, generate
from ._dtypes import bool_, int64
from ._elementwise import add, maximum, minimum, multiply, subtract, where
from ._errors import IndexingError, ProgramError, ShapeError
from ._manipulation import broadcast_to, moveaxis, ravel, reshape
from ._records import packed
from ._trace import builder, current
from ._tracer import (
    ArrayLike,
    Extent,
    Tracer,
    astype,
    axis_of,
    broadcast_shape,
    called,
    integer_of,
    is_number,
    is_unit,
    mapped,
    natural,
    spell_shape,
    traced,
    values_of,
    whole_number,
)


class _Range(NamedTuple):
    """The indices `start + step * i`, for i below `count`. The start may be anything if there are none."""

    start: Extent
    count: Extent
    step: int


def _shortened(n: Tracer, cut: int) -> Tracer:
    """`max(n - cut, 0)`, spelled in one way however it is reached, so that slices are seen to agree."""
    trace = current()
    base, earlier = trace.shortened.get(n.dense.identity, (n, 0))
    if cut == 0:
        return n
    result = natural(maximum(base - (earlier + cut), 0).dense, is_weak=True)
    trace.shortened[result.dense.identity] = base, earlier + cut
    return result


def _forward(n: Tracer, start: int, stop: int | None) -> _Range:
    """For constant bounds. The forms are those in which the library can prove the indices to be in range."""
    if start >= 0 and (stop is None or stop < 0):
        return _Range(start, _shortened(n, start - (stop or 0)), 1)
    if start >= 0 and stop is not None:
        count = minimum(_shortened(n, start), most := max(stop - start, 0))
    elif stop is None or stop < 0:
        count = minimum(_shortened(n, -(stop or 0)), most := max((stop or 0) - start, 0))
    else:
        count, most = maximum(minimum(n, stop) - _shortened(n, -start), 0), min(stop, -start)
    if most == 1:
        current().at_most_one.add(count.dense.identity)
    return _Range(start if start >= 0 else _shortened(n, -start), count if most else 0, 1)


def _range_of(key: slice, n: Extent) -> _Range:
    step = 1 if key.step is None else whole_number(key.step, "a slice's step")
    if step == 0:
        raise IndexingError("a slice's step cannot be 0")
    start, stop = (None if end is None else integer_of(end, "a slice's bound") for end in (key.start, key.stop))
    if step < 0:
        # It is a slice of the reversed axis.
        mirror = _range_of(slice(*(None if end is None else -1 - end for end in (start, stop)), -step), n)
        return _Range(n - 1 - mirror.start, mirror.count, step)
    first: Extent
    count: Extent
    if isinstance(start, Tracer) or isinstance(stop, Tracer):
        first, last = (
            default if end is None else where(end < 0, maximum(end + n, 0), minimum(end, n))
            for end, default in ((start, 0), (stop, n))
        )
        count = maximum(last - first, 0)
    elif isinstance(n, int):
        first, last, _ = slice(start, stop).indices(n)
        count = max(last - first, 0)
    else:
        most = 2**62
        first, count, _ = _forward(n, max(min(start or 0, most), -most), stop and max(min(stop, most), -most))
    return _Range(first, count if step == 1 else (count + (step - 1)) // step, step)


def _wrapped(index: Extent, n: Extent) -> Extent:
    """An index that is out of range stays so, and never becomes the -1 that an update drops."""
    if isinstance(index, int):
        if isinstance(n, int) and not -n <= index < n:
            raise IndexingError(f"the index {index} is out of range for an extent of {n}")
        return n + index if index < 0 else index
    if index.dtype.kind not in "iu":
        raise IndexingError(f"an index must be an integer or a mask, but is {index!r}")
    if index.dtype.kind == "u" or index.is_natural:
        return index

    def wrap(element: Any) -> Any:
        i = astype(Tracer(element), int64)
        return where((i < 0) & (i >= -n), i + n, i).dense

    return mapped(wrap, index)


def nonzero(x: ArrayLike, /) -> tuple[Tracer, ...]:
    """Only a run can tell the lengths."""
    x = traced(x)
    if x.ndim == 0:
        raise ProgramError("nonzero: needs an array of rank 1 or more")
    places = generate(x.shape, lambda *indices: indices)
    return tuple(compact(tuple(map(ravel, places)), ravel(astype(x, bool_))))


def _is_mask(item: object) -> bool:
    return isinstance(item, Tracer) and item.dtype is bool_


def _items_of(x: Tracer, key: Any) -> tuple[list[Any], bool]:
    """An item for each axis, and None for each new one; and whether the arrays and integers are together."""
    items: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if item is None or item is Ellipsis or isinstance(item, slice):
            items.append(item)
        elif is_number(item) and not isinstance(item, bool):
            items.append(whole_number(item, "an index"))
        elif isinstance(item, list) and not item:
            items.append(arange(0))
        elif _is_mask(item := traced(item)) and item.ndim == 0:
            raise IndexingError("a lone bool is no index")
        else:
            items.append(item)
    places = [i for i, item in enumerate(items) if isinstance(item, int | Tracer)]
    are_together = not places or places[-1] - places[0] == len(places) - 1
    used = sum(item.ndim if _is_mask(item) else item is not None and item is not Ellipsis for item in items)
    gaps = [i for i, item in enumerate(items) if item is Ellipsis]
    if used > x.ndim or len(gaps) > 1:
        raise IndexingError(f"too many indices for {x!r}" if used > x.ndim else "an index can have only one ...")
    gap = gaps[0] if gaps else len(items)
    items[gap : gap + 1] = [slice(None)] * (x.ndim - used)

    expanded: list[Any] = []
    for item in items:
        axis = sum(each is not None for each in expanded)
        expanded += nonzero(_fitted(item, x.shape[axis : axis + item.ndim])) if _is_mask(item) else [item]
    return expanded, are_together


def _fitted(mask: Tracer, shape: tuple[Extent, ...]) -> Tracer:
    if mask.units != [is_unit(extent) for extent in shape]:
        raise ShapeError(f"a mask of shape {spell_shape(mask.shape)} does not fit {spell_shape(shape)}")
    return broadcast_to(mask, shape)


def _is_whole(item: object) -> bool:
    return isinstance(item, slice) and item.start is None and item.stop is None and item.step is None


def _basic(x: Tracer, items: list[Any]) -> Tracer:
    """For slices, scalars and new axes."""
    parts = [item for item in items if item is not None]
    if all(map(_is_whole, parts)):
        rest = iter(x.shape)
        return reshape(x, [1 if item is None else next(rest) for item in items])
    picks = [_range_of(p, n) if isinstance(p, slice) else _wrapped(p, n) for p, n in zip(parts, x.shape, strict=True)]
    # Only a traced index can be out of range on an axis of one element, and then the library must see it.
    is_checked = any(unit and isinstance(pick, Tracer) for pick, unit in zip(picks, x.units, strict=True))

    def element(*own: Tracer) -> Tracer:
        rest = iter(own)
        indices = [_position(pick, next(rest)) if isinstance(pick, _Range) else pick for pick in picks]
        kept = [i for i, unit in zip(indices, x.units, strict=True) if is_checked or not unit]
        return Tracer(builder().index(x.full if is_checked else x.dense, values_of(kept)))

    result: Tracer = generate([pick.count for pick in picks if isinstance(pick, _Range)], element)
    extents = iter(result.shape)
    if result.ndim == 0 and len(parts) == len(items):
        return result
    return reshape(result, [1 if item is None else next(extents) for item in items if not isinstance(item, int | Tracer)])


def _position(part: _Range, i: Tracer) -> Extent:
    if part.step == -1:
        return part.start - i
    offset = i if part.step == 1 else i * part.step
    return offset if isinstance(part.start, int) and part.start == 0 else offset + part.start


def _leading_index(x: Tracer, arrays: list[Extent]) -> Tracer:
    """One array, of indices into the leading axes."""
    return packed([astype(i, int64) if isinstance(i, int) else i for i in map(_wrapped, arrays, x.shape)])


def index(x: ArrayLike, key: Any) -> Tracer:
    x = traced(x)
    if isinstance(key, Tracer) and _is_mask(key) and key.ndim == x.ndim > 0:
        kept: Tracer = compact(ravel(x), ravel(_fitted(key, x.shape)))
        return kept
    items, are_together = _items_of(x, key)
    if not any(isinstance(item, Tracer) and item.shape for item in items):
        return _basic(x, items)
    axes = [axis for axis, item in enumerate(items) if isinstance(item, int | Tracer)]
    sliced = _basic(x, [slice(None) if axis in axes else item for axis, item in enumerate(items)])
    source = moveaxis(sliced, axes, list(range(len(axes))))
    indices = _leading_index(source, [items[axis] for axis in axes])
    gathered = Tracer(called("gather", source, indices.dense)[0].full, indices.units + [False] * (source.ndim - len(axes)))
    front = list(range(indices.ndim))
    return moveaxis(gathered, front, [axes[0] + axis for axis in front]) if are_together else gathered


def take(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = None) -> Tracer:
    x = ravel(x) if axis is None else traced(x)
    return index(x, (*[slice(None)] * axis_of(axis or 0, x.ndim), indices))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, *, axis: int = -1) -> Tracer:
    x, indices = traced(x), traced(indices)
    place = axis_of(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ProgramError(f"take_along_axis: the indices must have rank {x.ndim}, but are {indices!r}")

    def positions(each: int) -> Tracer:
        own = reshape(arange(x.shape[each]), [-1 if other == each else 1 for other in range(x.ndim)])
        own.is_natural = True
        return own

    return index(x, tuple(indices if each == place else positions(each) for each in range(x.ndim)))


class At:
    """`x.at[index]`. Where an index repeats, each of its updates counts, in row-major order."""

    def __init__(self, x: ArrayLike, key: Any = Ellipsis) -> None:
        self._x, self._key = traced(x), key

    def __getitem__(self, key: Any) -> At:
        return At(self._x, key)

    def _updated(self, values: ArrayLike, f: Callable[[Tracer, Tracer], Any]) -> Tracer:
        x, key = self._x, self._key
        new = astype(values, x.dtype)
        result: Tracer
        if isinstance(key, Tracer) and _is_mask(key) and key.ndim == x.ndim and new.ndim == 0:
            result = where(_fitted(key, x.shape), f(new, x), x)
            return result
        items, _ = _items_of(x, key)
        while items and _is_whole(items[-1]):
            items.pop()
        if items and all(isinstance(item, int | Tracer) for item in items):
            parts = [traced(_wrapped(item, n)) for item, n in zip(items, x.shape, strict=False)]
            shape = broadcast_shape([part.shape for part in parts])
            result = permute(x, tuple(parts), broadcast_to(new, [*shape, *x.shape[len(parts) :]]), f)
            return result
        places = index(reshape(arange(x.size), x.shape), key)
        return reshape(permute(ravel(x), places, broadcast_to(new, places.shape), f), x.shape)

    def set(self, values: ArrayLike) -> Tracer:
        return self._updated(values, lambda new, _: new)

    def add(self, values: ArrayLike) -> Tracer:
        return self._updated(values, add)

    def subtract(self, values: ArrayLike) -> Tracer:
        return self._updated(values, lambda new, old: subtract(old, new))

    def multiply(self, values: ArrayLike) -> Tracer:
        return self._updated(values, multiply)

    def min(self, values: ArrayLike) -> Tracer:
        return self._updated(values, minimum)

    def max(self, values: ArrayLike) -> Tracer:
        return self._updated(values, maximum)
