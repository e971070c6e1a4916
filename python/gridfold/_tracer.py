"""Traced values, and how they are made, cast and broadcast. All other operations are built on this."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from . import _core
from ._core import Value
from ._dtypes import DType, bfloat16, default_for, dtype_of, int64, promote_all
from ._errors import IndexingError, ProgramError, ShapeError
from ._methods import Methods
from ._trace import builder, current
from ._trees import is_literal

Number: TypeAlias = bool | int | float
#: A tracer, a number, a list of those, or an array of any framework's.
ArrayLike: TypeAlias = Any
Extent: TypeAlias = "int | Tracer"
#: For each axis, whether its extent is the constant 1.
Units: TypeAlias = Sequence[bool]

#: A longer list becomes an input, since each element of a literal is code.
_LONGEST_LITERAL = 64


class Tracer(Methods):
    """An array or a scalar in a function that is being traced.

    Axes of one element exist only here, and its `dense` value in the program has the others. So `keepdims`,
    `x[:, None]` and broadcasting give the program that one would write by hand.
    """

    __slots__ = ("_dense", "_full", "is_natural", "is_weak", "shape")

    def __init__(self, value: Value, units: Units = (), *, is_weak: bool = False) -> None:
        """`units` marks the axes that `value` lacks, if there are any."""
        own = [_extent_of(value, axis) for axis in range(value.rank)]
        rest = iter(own)
        #: An int for a constant, and otherwise a traced integer.
        self.shape: tuple[Any, ...] = tuple(1 if unit else next(rest) for unit in units) or tuple(own)
        self._full = value if len(self.shape) == value.rank else None
        self._dense = value
        if any(map(is_unit, own)):
            self._dense = _reshaped(value, [extent for extent in own if not is_unit(extent)])
        #: Like a number of Python's, it takes its type from what it meets.
        self.is_weak = is_weak and not self.shape
        #: It is known not to be negative.
        self.is_natural = False

    @property
    def dense(self) -> Value:
        return self._dense

    @property
    def full(self) -> Value:
        """The value with all of its axes."""
        if self._full is None:
            self._full = _reshaped(self._dense, self.shape)
        return self._full

    @property
    def units(self) -> list[bool]:
        return [is_unit(extent) for extent in self.shape]

    @property
    def dtype(self) -> DType:
        return dtype_of(self._dense.type)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return product_of(self.shape)

    def __repr__(self) -> str:
        return f"<traced {self._dense.type}{spell_shape(self.shape) if self.shape else ''}>"


def spell_shape(shape: Sequence[Extent]) -> str:
    return f"[{', '.join(str(extent) if isinstance(extent, int) else '?' for extent in shape)}]"


def is_unit(extent: Extent) -> bool:
    return isinstance(extent, int) and extent == 1


def is_same_extent(a: Extent, b: Extent) -> bool:
    if isinstance(a, int) or isinstance(b, int):
        return isinstance(a, int) and isinstance(b, int) and a == b
    return a.dense.identity == b.dense.identity


def _extent_of(value: Value, axis: int) -> Extent:
    trace = current()
    extent = trace.builder.extent(value, axis)
    if (constant := extent.constant) is not None:
        return constant
    if extent.identity not in trace.extents:
        trace.extents[extent.identity] = natural(extent, is_weak=True)
    return trace.extents[extent.identity]


def natural(value: Value, units: Units = (), *, is_weak: bool = False) -> Tracer:
    tracer = Tracer(value, units, is_weak=is_weak)
    tracer.is_natural = True
    return tracer


def integer_of(x: object, role: str = "an extent") -> Extent:
    """A Python integer, or a traced int64."""
    if not isinstance(x, Tracer):
        return whole_number(x, role)
    if x.shape or x.dtype.kind not in "iu":
        raise ProgramError(f"{role} must be an integer, but is {x!r}")
    x = x if x.dtype is int64 else astype(x, int64)
    return x if x.dense.constant is None else x.dense.constant


def whole_number(x: Any, role: str) -> int:
    if isinstance(x, Tracer):
        raise ProgramError(
            f"{role} must be known while tracing; if it is an argument, name it in jit's static_argnames"
        )
    try:
        return operator.index(x)
    except TypeError:
        raise ProgramError(f"{role} must be an integer, but is {x!r}") from None


def shape_of(shape: object) -> list[Extent]:
    return [integer_of(extent) for extent in (shape if isinstance(shape, tuple | list) else [shape])]


def values_of(extents: Sequence[Extent]) -> list[Value]:
    return [builder().constant(n, int64) if isinstance(n, int) else n.dense for n in extents]


def product_of(extents: Sequence[Extent]) -> Extent:
    product: Extent = 1
    for extent in extents:
        product = extent if is_unit(product) else product if is_unit(extent) else product * extent
    return product


def axis_of(axis: object, ndim: int) -> int:
    number = whole_number(axis, "an axis")
    if not -ndim <= number < ndim:
        raise IndexingError(f"axis {number} is out of range for an array of rank {ndim}")
    return number % ndim


def axes_of(axis: object, ndim: int) -> list[int]:
    """From None for all, one axis, or several."""
    if axis is None:
        return list(range(ndim))
    axes = [axis_of(each, ndim) for each in (axis if isinstance(axis, tuple | list) else [axis])]
    if len(set(axes)) < len(axes):
        raise IndexingError(f"the axes {axis} name one axis twice")
    return axes


def _reshaped(value: Value, shape: Sequence[Extent]) -> Value:
    return builder().call("reshape", [value, *values_of(shape)])[0]


def is_number(x: object) -> bool:
    """NumPy's scalars are not, since they have types of their own."""
    return isinstance(x, bool | int | float) and not hasattr(x, "dtype")


def operand_of(x: ArrayLike) -> Tracer | Number:
    """A number stays one, until its type is known."""
    return x if isinstance(x, Tracer) or is_number(x) else traced(x)


def traced(x: ArrayLike) -> Tracer:
    if isinstance(x, Tracer):
        return x
    if is_number(x):
        return Tracer(builder().constant(x, default_for(x)), is_weak=True)
    if isinstance(x, tuple | list):
        return listed(x, None)
    return _captured(x)


def _numbers_in(items: Any) -> list[Any]:
    return [n for item in items for n in _numbers_in(item)] if isinstance(items, list) else [items]


def listed(items: Sequence[Any], dtype: DType | None) -> Tracer:
    from ._manipulation import stack

    items = list(items)
    numbers = _numbers_in(items)
    if not numbers or (is_literal(items) and len(numbers) > _LONGEST_LITERAL):
        import numpy

        return astype(_captured(values := numpy.array(items)), dtype or values.dtype)
    if not is_literal(items):
        rows = stack([astype(item, dtype) if dtype else item for item in items])
        return astype(rows, dtype or rows.dtype)
    element = dtype or result_type(*numbers)

    def literal(item: Any) -> Value:
        if isinstance(item, list):
            return builder().call("literal", [literal(each) for each in item])[0]
        return astype(item, element).dense

    return Tracer(literal(items))


def _captured(x: object) -> Tracer:
    """An array from outside is one more input. One on the host is copied now, and one on a GPU is not."""
    trace = current()
    if id(x) in trace.captured:
        return trace.captured[id(x)][2]
    leaves = _core.leaves_of(x)
    if len(leaves) != 1 or leaves[0][0] is not x:
        raise ProgramError(f"expected an array or a number, but got {type(x).__name__}")
    array = leaves[0][1]
    passed = x
    if array.device == "cpu":
        if not array.shape and array.dtype is not bfloat16:
            return Tracer(builder().constant(array.item(), array.dtype))
        passed = _core.leaves_of(_Copied(array))[0][1]
    name = trace.fresh_name("captured")
    tracer = Tracer(builder().input(name, array.dtype, values_of(array.shape)))
    trace.captured[id(x)] = x, passed, tracer
    return tracer


class _Copied:
    def __init__(self, array: _core.Array) -> None:
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> object:
        return self._array.__dlpack__(**options, copy=True)


def is_weak(x: Tracer | Number) -> bool:
    return not isinstance(x, Tracer) or x.is_weak


def result_type(*operands: object) -> DType:
    """The type that NumPy would combine these arrays, dtypes and numbers in."""
    strong, weak = [], []
    for x in operands:
        if isinstance(x, int | float) and is_number(x):
            weak.append(default_for(x))
        elif isinstance(x, Tracer) and x.is_weak:
            weak.append(x.dtype)
        else:
            strong.append(dtype_of(x if isinstance(x, DType | type) else getattr(x, "dtype", x)))
    return promote_all(strong, weak)


def cast_value(x: Value | Number, dtype: DType) -> Value:
    """An integer of Python's must fit the type."""
    b = builder()
    if isinstance(x, Value):
        return x if x.type == dtype.spelling else b.cast(dtype, x)
    if dtype.kind == "b":
        return b.constant(bool(x), dtype)
    if dtype.kind == "f":
        return b.cast(dtype, b.constant(float(x), "f64"))
    return b.constant(x, dtype) if isinstance(x, int) else b.cast(dtype, b.constant(x, "f64"))


def astype(x: ArrayLike, dtype: object, /, *, copy: bool = True) -> Tracer:
    """Floats saturate as they become integers."""
    target = dtype_of(dtype)
    if isinstance(x, tuple | list):
        return listed(x, target)
    x = operand_of(x)
    if not isinstance(x, Tracer):
        return Tracer(cast_value(x, target))
    if x.dtype is target and not x.is_weak:
        return x
    return mapped(lambda element: cast_value(element, target), x)


def _is_short(extent: Extent) -> bool:
    return isinstance(extent, Tracer) and extent.dense.identity in current().at_most_one


def broadcast_shape(shapes: Sequence[Sequence[Extent]]) -> list[Extent]:
    """Extents that are not constants are taken to agree. The library checks that at each call."""
    rank = max(map(len, shapes), default=0)
    shape: list[Extent] = []
    for axis in range(-rank, 0):
        extents = [each[axis] for each in shapes if len(each) >= -axis and not is_unit(each[axis])]
        if len({extent for extent in extents if isinstance(extent, int)}) > 1:
            raise ShapeError(f"the shapes {' and '.join(map(spell_shape, shapes))} do not broadcast")
        shape.append(min(extents, key=_is_short, default=1))
    return shape


def _spread(x: Tracer, shape: Sequence[Extent]) -> Value:
    """Its dense value, with copies along the axes that it lacks. Its own extents stay, to be checked."""
    own: list[Extent] = [1] * (len(shape) - x.ndim) + list(x.shape)
    pairs = [(have, wanted) for have, wanted in zip(own, shape, strict=True) if not is_unit(wanted)]
    repeats = [is_unit(have) or (_is_short(have) and not _is_short(wanted)) for have, wanted in pairs]
    if not any(repeats):
        return x.dense
    source = _reshaped(x.dense, [have for have, _ in pairs])
    extents = [wanted if repeat else have for (have, wanted), repeat in zip(pairs, repeats, strict=True)]
    return builder().call("broadcast", [source, *values_of(extents)])[0]


def mapped(f: Callable[..., Value], *xs: Tracer | Number, is_weak: bool = False) -> Tracer:
    """`f` of each element of the broadcast arrays. It gets a `Value` for a tracer, and a number as it is."""
    tracers = [x for x in xs if isinstance(x, Tracer)]
    shape = broadcast_shape([x.shape for x in tracers])
    arrays = {id(x): _spread(x, shape) for x in tracers if x.dense.rank}

    def body(*elements: Value) -> Value:
        given = dict(zip(arrays, elements, strict=True))
        return f(*(given.get(id(x), x.dense) if isinstance(x, Tracer) else x for x in xs))

    value = builder().map(list(arrays.values()), body) if arrays else body()
    return Tracer(value, [is_unit(extent) for extent in shape], is_weak=is_weak)


def along(x: Tracer, axis: int) -> tuple[Value, int, list[bool]]:
    """A value that has that axis, the axis's place in it, and the units that it lacks."""
    units = x.units
    units[axis] = False
    kept = [extent for extent, unit in zip(x.shape, units, strict=True) if not unit]
    value = _reshaped(x.dense, kept) if is_unit(x.shape[axis]) else x.dense
    return value, units[:axis].count(False), units


def called(operation: str, *operands: Tracer | Value | int, functions: Sequence[Any] = ()) -> list[Tracer]:
    """The library's operation of that name, on whole arrays."""
    values = [
        x.full if isinstance(x, Tracer) else x if isinstance(x, Value) else builder().constant(x, int64)
        for x in operands
    ]
    return [Tracer(value) for value in builder().call(operation, values, functions)]
