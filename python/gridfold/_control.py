"""Loops and conditionals, spelled as JAX spells them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._core import Value
from ._dtypes import bool_, int64
from ._elementwise import where
from ._errors import ProgramError
from ._records import ScalarFunction, conformed, packed, predicate, traced_tree, unpacked
from ._trace import builder, current
from ._tracer import ArrayLike, Tracer, astype, integer_of, operand_of, result_type
from ._trees import Tree, leaves_of, outline_of, rebuilt


def scalar_loop(goes_on: Callable[[Any], Any], step: Callable[[Any], Tree], start: Tree) -> Any:
    state = traced_tree(start)
    functions = predicate(goes_on, state), ScalarFunction(step, state, returns=state)
    return unpacked(Tracer(builder().loop(packed(state).full, *functions)), state)


def _flag_of(x: ArrayLike, role: str) -> Value:
    flag = astype(x, bool_)
    if flag.dense.rank:
        raise ProgramError(f"{role} must be a scalar, but is {flag!r}; reduce it with any or all, or use where")
    return flag.dense


def while_loop(goes_on: Callable[[Any], Any], step: Callable[[Any], Tree], start: Tree, /) -> Any:
    """Takes `state = step(state)` while `goes_on(state)`. The state is an array, or a tuple or a dict of them.

    Inside the function of a map, a fold or the like, the state is scalars. Both functions may be called twice.
    """
    state = traced_tree(start)
    leaves = leaves_of(state)
    if current().depth and not any(leaf.shape for leaf in leaves):
        return scalar_loop(goes_on, step, state)

    def tree_of(values: tuple[Value, ...] | list[Value]) -> Tree:
        return rebuilt(state, map(Tracer, values))

    def next_values(*values: Value) -> list[Value]:
        following = conformed(step(tree_of(values)), state, "while_loop: the step's result")
        return [leaf.full for leaf in leaves_of(following)]

    def condition(*values: Value) -> Value:
        return _flag_of(goes_on(tree_of(values)), "while_loop: the condition")

    return tree_of(builder().while_loop([leaf.full for leaf in leaves], condition, next_values))


def fori_loop(lower: Any, upper: Any, step: Callable[[Tracer, Any], Tree], start: Tree, /) -> Any:
    """Takes `state = step(i, state)` for each i from `lower` up to `upper`."""
    first, end = (integer_of(bound, "fori_loop: a bound") for bound in (lower, upper))

    def advance(state: Tree) -> Tree:
        carried, i = state
        return step(Tracer(i.dense, is_weak=True), carried), i + 1

    return while_loop(lambda state: state[1] < end, advance, (start, int64(first)))[0]


def cond(condition: ArrayLike, taken: Any, otherwise: Any, /, *operands: Any) -> Any:
    """One of two arrays, or tuples of them, which may differ in shape. What only the other needs does not run.

    A side may also be a function, which gets the operands.
    """
    flag = _flag_of(condition, "cond: the condition")
    sides = [side(*operands) if callable(side) else side for side in (taken, otherwise)]
    if outline_of(sides[0]) != outline_of(sides[1]):
        raise ProgramError(f"cond: the sides must have one structure, but are {sides[0]!r} and {sides[1]!r}")

    def choose(a: ArrayLike, b: ArrayLike) -> Any:
        a, b = operand_of(a), operand_of(b)
        a, b = (astype(side, result_type(a, b)) for side in (a, b))
        if current().depth and not a.shape and not b.shape:
            return where(Tracer(flag), a, b)
        return Tracer(builder().cond(flag, a.full, b.full))

    return rebuilt(sides[0], map(choose, *map(leaves_of, sides)))
