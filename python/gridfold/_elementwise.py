"""Functions of each element, with NumPy's broadcasting and its result types."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from typing import Any

from ._core import Value
from ._dtypes import DType, bool_, dtype_of, float32, float64, float_for, iinfo, int64, uint64
from ._errors import ProgramError
from ._trace import builder
from ._tracer import (
    ArrayLike,
    Number,
    Tracer,
    astype,
    cast_value,
    is_number,
    is_weak,
    mapped,
    operand_of,
    result_type,
    traced,
)

Unary = Callable[[ArrayLike], Tracer]
Binary = Callable[[ArrayLike, ArrayLike], Tracer]


def _computed(f: Callable[..., Tracer], dtype: DType, *xs: Tracer | Number) -> Tracer:
    """`f` gets a scalar tracer of that type for each operand."""

    def body(*elements: Value | Number) -> Value:
        return f(*(Tracer(cast_value(element, dtype)) for element in elements)).dense

    return mapped(body, *xs, is_weak=all(map(is_weak, xs)))


def _op(name: str, *scalars: Tracer) -> Tracer:
    return Tracer(builder().apply(name, [x.dense for x in scalars]))


def _same(dtype: DType) -> DType:
    return dtype


def _numeric(dtype: DType) -> DType:
    return dtype_of("int8") if dtype is bool_ else dtype


def _is_traced_int(x: Tracer | Number) -> bool:
    return isinstance(x, Tracer) and x.is_weak and x.dtype.kind == "i"


def _function(
    name: str,
    f: str | Callable[..., Tracer],
    computes_in: Callable[[DType], DType] = _same,
    *,
    wraps: bool = True,
) -> Callable[..., Tracer]:
    """`f` is the library's scalar operation, or a function of scalars.

    A traced Python integer may not fit a narrow type. Unless the operation `wraps` alike either way, it is
    then done in int64.
    """
    scalar = (lambda *x: _op(f, *x)) if isinstance(f, str) else f

    def function(*operands: ArrayLike) -> Tracer:
        xs = [operand_of(x) for x in operands]
        dtype = computes_in(result_type(*xs))
        if not wraps and dtype.kind in "iu" and dtype.bits < 64 and any(map(_is_traced_int, xs)):
            return _computed(lambda *x: astype(scalar(*x), dtype), int64, *xs)
        return _computed(scalar, dtype, *xs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`{name}` of each element."
    return function


def _maths(name: str) -> Callable[..., Tracer]:
    return _function(name, name, float_for)


def _leafwise(f: Callable[..., Tracer]) -> Callable[..., Any]:
    """Two tuples combine field by field, so that these can be the operator of a fold over tuples."""

    def function(a: Any, b: Any, /) -> Any:
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return getattr(a, "_make", tuple)(map(function, a, b))
        return f(a, b)

    function.__name__ = function.__qualname__ = f.__name__
    function.__doc__ = f.__doc__
    return function


def _or_for_bool(numbers: str, booleans: str) -> Callable[..., Tracer]:
    return lambda *x: _op(booleans if x[0].dtype is bool_ else numbers, *x)


def _for_floats(name: str, otherwise: Callable[[Tracer], Tracer] = lambda x: x) -> Callable[..., Tracer]:
    return _function(name, lambda x: _op(name, x) if x.dtype.kind == "f" else otherwise(x))


def _widely(f: Callable[..., Tracer]) -> Callable[..., Tracer]:
    """Takes 16-bit floats through float32, so that several steps round once."""
    return lambda *x: astype(f(*map(float32, x)), x[0].dtype) if x[0].dtype.bits == 16 else f(*x)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Any:
    """The untaken side raises no fault. Tuples are chosen field by field."""
    if isinstance(x1, tuple) and isinstance(x2, tuple) and len(x1) == len(x2):
        return getattr(x1, "_make", tuple)(where(condition, a, b) for a, b in zip(x1, x2, strict=True))
    sides = [operand_of(x1), operand_of(x2)]
    dtype = result_type(*sides)

    def select(flag: Value | Number, *both: Value | Number) -> Value:
        return builder().apply("select", [cast_value(flag, bool_), *(cast_value(side, dtype) for side in both)])

    return mapped(select, operand_of(condition), *sides, is_weak=all(map(is_weak, sides)))


def _comparison(name: str, op: str, holds: Callable[[int, int], bool]) -> Binary:
    def across_signs(a: Value, b: Value) -> Value:
        signed, is_first = (Tracer(a), True) if a.type.startswith("i") else (Tracer(b), False)
        below = holds(-1, 0) if is_first else holds(0, -1)
        exact: Tracer = where(signed < 0, below, _op(op, uint64(Tracer(a)), uint64(Tracer(b))))
        return exact.dense

    def function(x1: ArrayLike, x2: ArrayLike, /) -> Tracer:
        xs = [operand_of(x1), operand_of(x2)]
        dtype = result_type(*xs)
        types = [result_type(x) for x in xs]
        if all(each.kind in "iu" for each in types):
            # Integers compare exactly, whatever type they would combine in.
            limits = iinfo(dtype) if dtype.kind != "f" else None
            for x, other in zip(xs, reversed(xs), strict=True):
                if isinstance(x, int) and limits and not limits.min <= x <= limits.max:
                    truth = holds(x, 0) if x is xs[0] else holds(0, x)
                    return mapped(lambda _, truth=truth: cast_value(truth, bool_), other)
            if uint64 in types and any(isinstance(x, Tracer) and x.dtype.kind == "i" for x in xs):
                return mapped(across_signs, *map(traced, xs))
            dtype = int64 if any(map(_is_traced_int, xs)) else dtype
        return _computed(lambda a, b: _op(op, a, b), dtype, *xs)

    function.__name__ = function.__qualname__ = name
    return function


def _float_remainder(a: Tracer, b: Tracer) -> Tracer:
    rest = _op("rem", a, b)
    result: Tracer = where(rest == 0, copysign(0, b), where((rest < 0) != (b < 0), rest + b, rest))
    return result


def _float_floor_divide(a: Tracer, b: Tracer) -> Tracer:
    """`floor(a / b)` would be wrong where the quotient rounds up to a whole number."""
    rest = _op("rem", a, b)
    near = (a - rest) / b - astype((rest != 0) & ((rest < 0) != (b < 0)), a.dtype)
    whole = where(near - floor(near) > 0.5, floor(near) + 1, floor(near))
    result: Tracer = where(b == 0, a / b, where(near == 0, copysign(0, a / b), whole))
    return result


def _division(name: str, op: str, of_floats: Callable[..., Tracer]) -> Binary:
    def scalar(a: Tracer, b: Tracer) -> Tracer:
        return _widely(of_floats)(a, b) if a.dtype.kind == "f" else _op(op, a, b)

    return _function(name, scalar, _numeric, wraps=False)


def _by_squaring(x: Tracer, exponent: int) -> Tracer:
    if exponent <= 1:
        return x if exponent else astype(1, x.dtype)
    half = _by_squaring(x * x, exponent // 2)
    return half * x if exponent % 2 else half


def _power(base: Tracer, exponent: Tracer) -> Tracer:
    if base.dtype.kind == "f":
        return _op("pow", base, exponent)
    from ._control import scalar_loop

    def step(state: Any) -> Any:
        result, square, left = state
        return where(left & 1, result * square, result), square * square, left >> 1

    # A negative power is cut towards zero, so it is 0 unless the base is 1 or -1.
    is_negative = exponent < 0
    start = where(is_negative & (base != 1) & (base != -1), 0, astype(1, base.dtype))
    steps = where(is_negative, exponent & 1, exponent)
    result: Tracer = scalar_loop(lambda state: state[2] > 0, step, (start, base, steps))[0]
    return result


_LARGEST_UNROLLED_POWER = 8


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Tracer:
    """A small, constant exponent becomes multiplications."""
    base = operand_of(x1)
    if is_number(x2):
        dtype = _numeric(result_type(base, x2))
        if dtype.kind != "f" and x2 < 0:
            raise ProgramError("pow: an integer has no negative power; cast it to a float")
        if dtype.kind != "f" or x2 in range(3):
            return _computed(lambda x: _by_squaring(x, int(x2)), dtype, base)
        if x2 in range(_LARGEST_UNROLLED_POWER + 1):
            return _computed(_widely(lambda x: _by_squaring(x, int(x2))), dtype, base)
        if x2 in (0.5, -1):
            return _computed(sqrt if x2 == 0.5 else reciprocal, dtype, base)
    return _function("pow", _power, _numeric, wraps=False)(base, x2)


def _sign(x: Tracer) -> Tracer:
    result: Tracer = where(x > 0, 1, where(x < 0, -astype(1, x.dtype), where(x == 0, 0, x)))
    return result


def _logaddexp(a: Tracer, b: Tracer) -> Tracer:
    result: Tracer = where(a == b, a + math.log(2), maximum(a, b) + log1p(exp(-abs(a - b))))
    return result


def _nextafter(a: Tracer, b: Tracer) -> Tracer:
    bits = bitcast(a, f"int{a.dtype.bits}")
    neighbour = bitcast(where((b > a) == (a > 0), bits + 1, bits - 1), a.dtype)
    least = copysign(bitcast(astype(1, bits.dtype), a.dtype), b)
    result: Tracer = where(isnan(a) | isnan(b), a + b, where(a == b, b, where(a == 0, least, neighbour)))
    return result


def bitcast(x: ArrayLike, dtype: object, /) -> Tracer:
    """The same bits, as another numeric type of the same width."""
    return mapped(lambda element: builder().bitcast(dtype, element), traced(x))


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None) -> Tracer:
    result = traced(x)
    for bound, f, pick in ((min, maximum, builtins.max), (max, minimum, builtins.min)):
        if bound is None:
            continue
        if isinstance(bound, int) and result.dtype.kind in "iu":
            bound = pick(bound, iinfo(result).min if f is maximum else iinfo(result).max)
        result = f(result, bound)
    return result


def _logic(name: str, op: str) -> Callable[..., Tracer]:
    return _function(name, op, lambda _: bool_)


add = _leafwise(_function("add", _or_for_bool("add", "bit_or")))
subtract = _leafwise(_function("subtract", "sub"))
multiply = _leafwise(_function("multiply", _or_for_bool("mul", "bit_and")))
maximum = _leafwise(_function("maximum", "max", wraps=False))
minimum = _leafwise(_function("minimum", "min", wraps=False))
divide: Binary = _function("divide", "quot", lambda dtype: dtype if dtype.kind == "f" else float64)
floor_divide = _division("floor_divide", "div", _float_floor_divide)
remainder = _division("remainder", "mod", _float_remainder)
#: These two truncate, as C's `/` and `%` do.
quot: Binary = _function("quot", "quot", _numeric, wraps=False)
fmod: Binary = _function("fmod", "rem", _numeric, wraps=False)
mulhi: Binary = _function("mulhi", "mulhi")
fma = _maths("fma")

negative: Unary = _function("negative", "neg")
positive: Unary = _function("positive", lambda x: x)
abs: Unary = _function("abs", lambda x: x if x.dtype.kind in "bu" else _op("abs", x))
sign: Unary = _function("sign", _sign)
signbit: Unary = _function("signbit", lambda x: bitcast(x, f"int{x.dtype.bits}") < 0, float_for)
square: Unary = _function("square", lambda x: x * x, _numeric)
reciprocal: Unary = _function("reciprocal", lambda x: 1 / x, float_for)
floor, ceil, trunc, round = map(_for_floats, ("floor", "ceil", "trunc", "round"))
isnan: Unary = _for_floats("isnan", lambda _: bool_(False))
isinf: Unary = _for_floats("isinf", lambda _: bool_(False))
isfinite: Unary = _for_floats("isfinite", lambda _: bool_(True))

equal = _comparison("equal", "eq", lambda a, b: a == b)
not_equal = _comparison("not_equal", "ne", lambda a, b: a != b)
less = _comparison("less", "lt", lambda a, b: a < b)
less_equal = _comparison("less_equal", "le", lambda a, b: a <= b)
greater = _comparison("greater", "gt", lambda a, b: a > b)
greater_equal = _comparison("greater_equal", "ge", lambda a, b: a >= b)

logical_and: Binary = _logic("logical_and", "and")
logical_or: Binary = _logic("logical_or", "or")
logical_xor: Binary = _logic("logical_xor", "bit_xor")
logical_not: Unary = _logic("logical_not", "not")
bitwise_and: Binary = _function("bitwise_and", "bit_and")
bitwise_or: Binary = _function("bitwise_or", "bit_or")
bitwise_xor: Binary = _function("bitwise_xor", "bit_xor")
bitwise_invert: Unary = _function("bitwise_invert", _or_for_bool("bit_not", "not"))
bitwise_left_shift: Binary = _function("bitwise_left_shift", "shl", _numeric, wraps=False)
bitwise_right_shift: Binary = _function("bitwise_right_shift", "shr", _numeric, wraps=False)
popcount, clz, ctz = (_function(name, name) for name in ("popcount", "clz", "ctz"))

sqrt, rsqrt, cbrt, exp, exp2, expm1 = map(_maths, ("sqrt", "rsqrt", "cbrt", "exp", "exp2", "expm1"))
log, log2, log10, log1p = map(_maths, ("log", "log2", "log10", "log1p"))
sin, cos, tan, asin, acos, atan = map(_maths, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh, asinh, acosh, atanh = map(_maths, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
erf, erfc, erfinv, lgamma = map(_maths, ("erf", "erfc", "erfinv", "lgamma"))
atan2, hypot, copysign = map(_maths, ("atan2", "hypot", "copysign"))
logaddexp: Binary = _function("logaddexp", _widely(_logaddexp), float_for)
nextafter: Binary = _function("nextafter", _nextafter, float_for)
