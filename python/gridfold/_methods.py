"""A tracer's operators and methods. Each is one of the package's functions."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from ._errors import ProgramError

if TYPE_CHECKING:
    from ._indexing import At
    from ._tracer import Tracer

#: NumPy's names for ufuncs, where they are not the array API's.
_UFUNCS = {
    "absolute": "abs",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
    "true_divide": "divide",
}


def _package() -> Any:
    return sys.modules["gridfold"]


def _method(name: str) -> Callable[..., Tracer]:
    def method(self: Any, *others: Any, **options: Any) -> Tracer:
        result: Tracer = getattr(_package(), name)(self, *others, **options)
        return result

    return method


def _operators(name: str) -> tuple[Callable[[Any, Any], Tracer], Callable[[Any, Any], Tracer]]:
    forward = _method(name)
    return forward, lambda self, other: forward(other, self)


def _reduction(name: str) -> Callable[..., Tracer]:
    """As a method, it takes its axis by position too."""
    return lambda self, axis=None, **options: _method(name)(self, axis=axis, **options)


def _needs_value(self: object, *_: object, **__: object) -> NoReturn:
    raise ProgramError(
        f"{self!r} has no value until the function runs, so Python cannot use it as a number or an array. "
        "Use gridfold's functions on it, and gridfold.fori_loop in place of range. "
        "If it is an argument that should be a constant, name it in jit's static_argnames"
    )


class Methods:
    __slots__ = ()
    shape: tuple[Any, ...]

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _operators("bitwise_right_shift")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _method("equal"), _method("not_equal")  # type: ignore[assignment]
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("abs"), _method("bitwise_invert")
    __hash__ = object.__hash__

    sum, prod, mean = _reduction("sum"), _reduction("prod"), _reduction("mean")
    var, std, all, any = _reduction("var"), _reduction("std"), _reduction("all"), _reduction("any")
    min, max, argmin, argmax = _reduction("min"), _reduction("max"), _reduction("argmin"), _reduction("argmax")
    astype, clip, round, view = _method("astype"), _method("clip"), _method("round"), _method("bitcast")
    cumsum, cumprod, squeeze = _method("cumsum"), _method("cumprod"), _method("squeeze")
    ravel, flatten, swapaxes = _method("ravel"), _method("ravel"), _method("swapaxes")

    def reshape(self, *shape: Any) -> Tracer:
        return _method("reshape")(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tracer:
        order = axes[0] if len(axes) == 1 and isinstance(axes[0], tuple | list) else axes
        return _method("permute_dims")(self, order or tuple(reversed(range(len(self.shape)))))

    @property
    def T(self) -> Tracer:
        return self.transpose()

    @property
    def mT(self) -> Tracer:
        return _method("matrix_transpose")(self)

    @property
    def at(self) -> At:
        """`x.at[index].add(values)` is `x` with those elements updated."""
        from ._indexing import At

        return At(self)

    def __getitem__(self, key: Any) -> Tracer:
        from ._indexing import index

        return index(self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise ProgramError("a traced array cannot be changed; write x = x.at[index].set(value)")

    def __len__(self) -> int:
        if not self.shape or not isinstance(self.shape[0], int):
            raise ProgramError(
                f"the length of {self!r} is not known while tracing; use x.shape[0], which is traced too"
            )
        return self.shape[0]

    def __iter__(self) -> Iterator[Tracer]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise ProgramError(
            f"{self!r} has no value until the function runs, so `if`, `while`, `and`, `or` and `not` cannot test "
            "it. Write gridfold.where(c, a, b) to choose elements, gridfold.cond(c, a, b) to choose an array, "
            "gridfold.while_loop for a loop, and & | ~ for logic. If it is an argument that should be a "
            "constant, name it in jit's static_argnames"
        )

    __int__ = __float__ = __index__ = __array__ = item = tolist = _needs_value

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return _package()

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Tracer:
        name = _UFUNCS.get(ufunc.__name__, ufunc.__name__.replace("arc", "a", 1))
        if method != "__call__" or options or not hasattr(_package(), name):
            raise ProgramError(f"this use of numpy.{ufunc.__name__} cannot be traced; use gridfold's functions")
        return _method(name)(*operands)
