"""The element types, and NumPy's rules for combining them."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import ProgramError

if TYPE_CHECKING:
    from ._tracer import Tracer


class DType:
    """An element type. Calling it casts, as in `gridfold.float32(x)`."""

    __slots__ = ("bits", "kind", "name", "spelling")

    def __init__(self, name: str, spelling: str, kind: str, bits: int) -> None:
        self.name = name
        #: As the text format has it.
        self.spelling = spelling
        #: NumPy's letter: b, i, u or f.
        self.kind = kind
        self.bits = bits

    @property
    def itemsize(self) -> int:
        return self.bits // 8

    @property
    def typestr(self) -> str:
        """As the array interfaces have it. They have no bfloat16."""
        return f"{'|' if self.bits == 8 else '<'}{'V' if self is bfloat16 else self.kind}{self.itemsize}"

    @property
    def dtype(self) -> Any:
        """NumPy's. With this, NumPy takes a DType wherever it takes one of its own."""
        import numpy

        if self is bfloat16:
            import ml_dtypes

            return numpy.dtype(ml_dtypes.bfloat16)
        return numpy.dtype(self.name)

    def __call__(self, x: object) -> Tracer:
        from ._tracer import astype

        return astype(x, self)

    def __eq__(self, other: object) -> bool:
        return self is _find(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_of, (self.name,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"gridfold.{self.name}"


bool_ = DType("bool", "bool", "b", 8)
int8, int16, int32, int64 = (DType(f"int{bits}", f"i{bits}", "i", bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}", f"u{bits}", "u", bits) for bits in (8, 16, 32, 64))
float16, float32, float64 = (DType(f"float{bits}", f"f{bits}", "f", bits) for bits in (16, 32, 64))
bfloat16 = DType("bfloat16", "bf16", "f", 16)

_ALL = (bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, bfloat16, float16, float32, float64)
_BY_NAME = {name: dtype for dtype in _ALL for name in (dtype.name, dtype.spelling)}
_BY_NAME |= {"bool_": bool_, "int": int64, "float": float64}
_BY_WIDTH = {(dtype.kind, dtype.bits): dtype for dtype in _ALL}


def _find(dtype: object) -> DType | None:
    if isinstance(dtype, DType):
        return dtype
    return _BY_NAME.get(dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch."))


def dtype_of(dtype: object) -> DType:
    """From a DType, a name, Python's `bool`, `int` or `float`, or a dtype of NumPy's or PyTorch's."""
    if found := _find(dtype):
        return found
    raise ProgramError(f"dtype: {dtype!r} is not one of {', '.join(map(str, _ALL))}")


def spelling_of(element: object) -> str:
    """As the text format has it. A tuple of types is a tuple type."""
    if isinstance(element, tuple):
        return f"({', '.join(map(spelling_of, element))})"
    return element if isinstance(element, str) and "(" in element else dtype_of(element).spelling


def float_for(dtype: DType) -> DType:
    """The narrowest float that NumPy takes to hold it."""
    return dtype if dtype.kind == "f" else _BY_WIDTH["f", min(2 * dtype.bits, 64)]


def promote(a: DType, b: DType) -> DType:
    a, b = sorted((a, b), key=lambda dtype: ("buif".index(dtype.kind), dtype.bits))
    if a is b or a is bool_:
        return b
    if a.kind == b.kind:
        return float32 if a.bits == b.bits else b
    if b.kind == "f":
        return b if b.bits >= float_for(a).bits else float_for(a)
    return b if b.bits > a.bits else _BY_WIDTH.get(("i", 2 * a.bits), float64)


def promote_all(strong: list[DType], weak: list[DType]) -> DType:
    """A weak type is that of a Python number. It counts only if it is of a higher kind than the others."""
    if not strong:
        return functools.reduce(promote, weak)
    result = functools.reduce(promote, strong)
    level = {"b": 0, "i": 1, "u": 1, "f": 2}
    return functools.reduce(promote, [dtype for dtype in weak if level[dtype.kind] > level[result.kind]], result)


def default_for(number: bool | int | float) -> DType:
    if isinstance(number, bool):
        return bool_
    return float64 if isinstance(number, float) else int64 if number < 2**63 else uint64


class IntegerInfo(NamedTuple):
    bits: int
    min: int
    max: int
    dtype: DType


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    min: float
    max: float
    smallest_normal: float
    dtype: DType


def _dtype_in(x: object) -> DType:
    return _find(x) or dtype_of(getattr(x, "dtype", x))


def iinfo(type: object, /) -> IntegerInfo:
    dtype = _dtype_in(type)
    if dtype.kind not in "iu":
        raise ProgramError(f"iinfo: {dtype} is not an integer type")
    least = -(2 ** (dtype.bits - 1)) if dtype.kind == "i" else 0
    return IntegerInfo(dtype.bits, least, least + 2**dtype.bits - 1, dtype)


def finfo(type: object, /) -> FloatInfo:
    dtype = _dtype_in(type)
    if dtype.kind != "f":
        raise ProgramError(f"finfo: {dtype} is not a float type")
    fraction = {float16: 10, bfloat16: 7, float32: 23, float64: 52}[dtype]
    top = 2 ** (dtype.bits - fraction - 2) - 1
    eps = 2.0**-fraction
    most = math.ldexp(2 - eps, top)
    return FloatInfo(dtype.bits, eps, -most, most, math.ldexp(1, 1 - top), dtype)


_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "",
    "numeric": "iuf",
}


def isdtype(dtype: object, kind: object) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind in _KINDS:
        return dtype_of(dtype).kind in _KINDS[kind]
    return dtype_of(dtype) is dtype_of(kind)


def can_cast(from_: object, to: object, /) -> bool:
    return promote(_dtype_in(from_), dtype_of(to)) is dtype_of(to)
