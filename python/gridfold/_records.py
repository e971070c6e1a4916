"""Tuples of arrays as arrays of tuples, and the user's scalar functions as the builder takes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._core import Value
from ._errors import ProgramError
from ._trace import builder, current
from ._tracer import Tracer, astype, is_number, is_weak, mapped, operand_of, result_type, traced
from ._trees import Tree, leaves_of, outline_of, rebuilt, tree_map


def traced_tree(tree: Tree) -> Tree:
    """A tracer for each leaf, with a type of its own."""
    return tree_map(lambda leaf: astype(x := traced(leaf), x.dtype), tree)


def packed(tree: Tree) -> Tracer:
    """One array, whose elements are tuples if there are several leaves. Those broadcast."""
    leaves = [traced(leaf) for leaf in leaves_of(tree)]
    if not leaves:
        raise ProgramError(f"expected an array or a tuple of them, but got {tree!r}")
    whole = current().wholes.get(tuple(leaf.dense.identity for leaf in leaves))
    if whole is not None and all(leaf.units == whole.units for leaf in leaves):
        return whole
    return leaves[0] if len(leaves) == 1 else mapped(lambda *fields: builder().pack(fields), *leaves)


def unpacked(x: Tracer, like: Tree) -> Tree:
    count = len(leaves_of(like))
    if count == 1:
        return rebuilt(like, [x])
    fields = [mapped(lambda element, i=i: builder().field(element, i), x) for i in range(count)]
    current().wholes[tuple(field.dense.identity for field in fields)] = x
    return rebuilt(like, fields)


def conformed(tree: Tree, like: Tree, role: str) -> Tree:
    """Gives each Python number in it the type of the leaf of `like` in its place. A lone one stands for all."""
    if is_number(tree):
        tree = tree_map(lambda _: tree, like)
    if outline_of(tree) != outline_of(like):
        raise ProgramError(f"{role} must have the structure of {like!r}, but is {tree!r}")

    def conform(leaf: Any, model: Tracer) -> Tracer:
        if isinstance(leaf, list) and result_type(traced(leaf).dtype).kind in (model.dtype.kind, "i", "b"):
            return astype(leaf, model.dtype)
        x = operand_of(leaf)
        # What else differs is for the library to refuse.
        return astype(x, model.dtype) if is_weak(x) and result_type(x, model.dtype) is model.dtype else traced(x)

    return rebuilt(like, map(conform, leaves_of(tree), leaves_of(like)))


class ScalarFunction:
    """A user's function, for the builder to call.

    Each of `parameters` is a tree that shows the structure of one. With `returns`, the result is conformed to
    that. Afterwards, `result` shows the structure that the function gave.
    """

    def __init__(self, f: Callable[..., Tree], *parameters: Tree, returns: Tree = None) -> None:
        if not callable(f):
            raise ProgramError(f"expected a function, but got {f!r}")
        self._f, self._parameters, self.result = f, parameters, returns
        self._returns = returns

    def arguments_for(self, values: tuple[Value, ...]) -> list[Tree]:
        return [unpacked(Tracer(value), like) for value, like in zip(values, self._parameters, strict=True)]

    def __call__(self, *values: Value) -> Value:
        trace = current()
        trace.depth += 1
        try:
            result = self._f(*self.arguments_for(values))
        finally:
            trace.depth -= 1
        if self._returns is not None:
            result = conformed(result, self._returns, "the function's result")
        self.result = result
        value = packed(result).full
        # The operation itself belongs to its caller's line.
        builder()
        return value


def predicate(f: Callable[..., Any], *parameters: Tree) -> ScalarFunction:
    return ScalarFunction(lambda *x: astype(f(*x), bool), *parameters)
