"""gridfold's own array operations, which take functions.

Where one takes an array it takes a tuple of arrays too, and its function then gets tuples of their elements.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from ._core import Value
from ._creation import generate
from ._dtypes import bool_, int64
from ._errors import IndexingError, ProgramError
from ._manipulation import broadcast_to
from ._records import ScalarFunction, conformed, packed, predicate, traced_tree, unpacked
from ._trace import builder
from ._tracer import (
    ArrayLike,
    Tracer,
    along,
    astype,
    axis_of,
    called,
    integer_of,
    mapped,
    traced,
    values_of,
    whole_number,
)
from ._trees import Tree, leaves_of, tree_map

Operator = Callable[[Any, Any], Any]


def map(f: Callable[..., Tree], /, *arrays: Tree) -> Any:
    """`f` of each element of the arrays, which broadcast. Operators do as much; this also takes scalar loops."""
    trees = [traced_tree(array) for array in arrays]
    function = ScalarFunction(f, *trees)
    return unpacked(mapped(function, *[packed(tree) for tree in trees]), function.result)


def _combined(
    name: str, x: Tree, seed: Tree, f: Operator, axis: int, offsets: ArrayLike, **options: bool
) -> Any:
    tree = traced_tree(x)
    array = packed(tree)
    axis = axis_of(axis, array.ndim)
    value, place, units = along(array, axis)
    seeds = [] if name.endswith("1") else [packed(conformed(seed, tree, f"{name}: the seed")).full]
    function = ScalarFunction(f, tree, tree, returns=tree)
    if offsets is None:
        made = getattr(builder(), name)(value, *seeds, function, place, **options)
        results = made if isinstance(made, tuple) else [made]
    else:
        operands = [value, traced(offsets).full, *seeds, *values_of([place])]
        results = builder().call(f"{name}_seg", operands, [function])
    fewer = units[:axis] + units[axis + 1 :]
    trees = [unpacked(Tracer(each, units if each.rank == value.rank else fewer), tree) for each in results]
    return trees[0] if len(trees) == 1 else tuple(trees)


def _with_axis(result: Tree, axis: int, keepdims: bool, offsets: ArrayLike) -> Any:
    from ._manipulation import expand_dims

    return tree_map(lambda leaf: expand_dims(leaf, axis), result) if keepdims and offsets is None else result


def fold(
    x: Tree,
    seed: Tree,
    f: Operator,
    /,
    axis: int = -1,
    *,
    keepdims: bool = False,
    offsets: ArrayLike = None,
    commutes: bool = False,
) -> Any:
    """Combines the seed and the elements along an axis, with an associative `f`.

    With `offsets`, it gives a value for each segment.
    """
    return _with_axis(_combined("fold", x, seed, f, axis, offsets, commutes=commutes), axis, keepdims, offsets)


def fold1(
    x: Tree,
    f: Operator,
    /,
    axis: int = -1,
    *,
    keepdims: bool = False,
    offsets: ArrayLike = None,
    commutes: bool = False,
) -> Any:
    """A fold with no seed, so there must be an element."""
    return _with_axis(_combined("fold1", x, None, f, axis, offsets, commutes=commutes), axis, keepdims, offsets)


class _Scan(Protocol):
    def __call__(self, x: Tree, seed: Tree, f: Operator, /, axis: int = -1, *, offsets: ArrayLike = None) -> Any: ...


def _scan(name: str, meaning: str) -> _Scan:
    def scan(x: Tree, seed: Tree, f: Operator, /, axis: int = -1, *, offsets: ArrayLike = None) -> Any:
        return _combined(name, x, seed, f, axis, offsets)

    scan.__name__ = scan.__qualname__ = name
    scan.__doc__ = meaning
    return scan


scanl = _scan("scanl", "The seed, and then each running total: one more element than there were.")
scanr = _scan("scanr", "Each running total from the right, and then the seed.")
prescanl = _scan("prescanl", "The exclusive scan from the left.")
prescanr = _scan("prescanr", "The exclusive scan from the right.")
postscanl = _scan("postscanl", "The inclusive scan from the left, with a seed.")
postscanr = _scan("postscanr", "The inclusive scan from the right, with a seed.")
scanl_total = _scan("scanl_total", "The exclusive scan from the left, and the total.")
scanr_total = _scan("scanr_total", "The exclusive scan from the right, and the total.")


def scanl1(x: Tree, f: Operator, /, axis: int = -1, *, offsets: ArrayLike = None) -> Any:
    """The inclusive scan from the left, with an associative `f`."""
    return _combined("scanl1", x, None, f, axis, offsets)


def scanr1(x: Tree, f: Operator, /, axis: int = -1, *, offsets: ArrayLike = None) -> Any:
    """The inclusive scan from the right."""
    return _combined("scanr1", x, None, f, axis, offsets)


def compact(x: Tree, flags: ArrayLike, /) -> Any:
    """The elements of a vector whose flags are true."""
    tree = traced_tree(x)
    return unpacked(called("compact", packed(tree), astype(flags, bool_))[0], tree)


def filter(x: Tree, keep: Callable[[Any], Any], /) -> Any:
    """The elements of a vector that pass."""
    tree = traced_tree(x)
    return unpacked(called("filter", packed(tree), functions=[predicate(keep, tree)])[0], tree)


def partition(x: Tree, passes: Callable[[Any], Any], /) -> tuple[Any, Any]:
    """The elements of a vector that pass, and the rest."""
    tree = traced_tree(x)
    these, rest = called("partition", packed(tree), functions=[predicate(passes, tree)])
    return unpacked(these, tree), unpacked(rest, tree)


def expand(x: Tree, size: Callable[[Any], Any], element: Operator, /) -> Any:
    """For each `v` of a vector, `element(v, i)` for each i below `size(v)`."""
    tree = traced_tree(x)
    functions = [ScalarFunction(lambda v: astype(size(v), int64), tree), ScalarFunction(element, tree, 0)]
    return unpacked(called("expand", packed(tree), functions=functions)[0], functions[1].result)


def reduce_by_key(keys: Tree, values: Tree, f: Operator, /) -> tuple[Any, Any]:
    """The key of each run of equal keys, and the fold of its values."""
    keys, values = traced_tree(keys), traced_tree(values)
    function = ScalarFunction(f, values, values, returns=values)
    heads, totals = called("reduce_by_key", packed(keys), packed(values), functions=[function])
    return unpacked(heads, keys), unpacked(totals, values)


def gather(x: Tree, indices: Tree, /) -> Any:
    """`x[indices]`, but a negative index is a fault. A tuple of arrays indexes the leading axes."""
    tree = traced_tree(x)
    return unpacked(called("gather", packed(tree), packed(indices))[0], tree)


def backpermute(x: Tree, shape: object, source: Callable[..., Tree], /) -> Any:
    """The array whose element at (i, j) is that of `x` at `source(i, j)`."""
    return gather(x, generate(shape, source))


def permute(
    defaults: Tree, indices: Tree, values: Tree, f: Operator, /, *, unique: bool = False, associative: bool = False
) -> Any:
    """`defaults`, with `f(value, old)` at each value's index. An index of -1 drops its value.

    `unique` declares that no index repeats, and `associative` that `f` is so.
    """
    tree = traced_tree(defaults)
    target, places = packed(tree), packed(indices)
    shape = [*places.shape, *target.shape[len(leaves_of(indices)) :]]
    updates = broadcast_to(packed(conformed(values, tree, "permute: the values")), shape)
    name = "permute_unique" if unique else "permute_associative" if associative else "permute"
    function = ScalarFunction(f, tree, tree, returns=tree)
    return unpacked(called(name, target, places, updates, functions=[function])[0], tree)


def scatter(defaults: Tree, indices: Tree, values: Tree, /, *, unique: bool = False) -> Any:
    """A permute that overwrites. Of several values for one element, the last wins."""
    return permute(defaults, indices, values, lambda new, _: new, unique=unique)


def histogram(x: ArrayLike, bins: Any, /) -> Tracer:
    """How many of the integers are each of 0 to `bins - 1`. It drops -1."""
    return called("histogram", traced(x), integer_of(bins, "the number of bins"))[0]


def compute(x: Tree, /) -> Any:
    """The array, stored so that nothing fuses across it."""
    tree = traced_tree(x)
    return unpacked(called("compute", packed(tree))[0], tree)


class Window:
    """The neighbours of an element, by their offsets: `w[-1, 0]` is the one above. It iterates over all."""

    def __init__(self, radii: Sequence[int], elements: Sequence[Tree]) -> None:
        offsets = itertools.product(*(range(-radius, radius + 1) for radius in radii))
        self._radii, self._elements = tuple(radii), dict(zip(offsets, elements, strict=True))

    def __getitem__(self, offsets: int | tuple[int, ...]) -> Any:
        given = offsets if isinstance(offsets, tuple) else (offsets,)
        key = tuple(whole_number(offset, "an offset") for offset in given)
        if key not in self._elements:
            raise IndexingError(f"stencil: the offsets {key} are outside a window with the radii {self._radii}")
        return self._elements[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._elements.values())


class _OfWindow(ScalarFunction):
    def __init__(self, f: Callable[[Window], Tree], radii: Sequence[int], like: Tree) -> None:
        super().__init__(f)
        self._radii, self._like = radii, like

    def arguments_for(self, values: tuple[Value, ...]) -> list[Tree]:
        return [Window(self._radii, [unpacked(Tracer(value), self._like) for value in values])]


def stencil(x: Tree, radius: int | Sequence[int], f: Callable[[Window], Tree], /, boundary: Any = "clamp") -> Any:
    """`f` of the `Window` around each element. The boundary is "clamp", "mirror", "wrap" or a value."""
    tree = traced_tree(x)
    array = packed(tree)
    given = radius if isinstance(radius, tuple | list) else [radius] * array.ndim
    radii = [whole_number(each, "a radius") for each in given]
    function = _OfWindow(f, radii, tree)
    if not isinstance(boundary, str):
        beyond = packed(conformed(boundary, tree, "stencil: the boundary"))
        (result,) = called("stencil_constant", array, *radii, beyond, functions=[function])
    elif boundary in ("clamp", "mirror", "wrap"):
        (result,) = called(f"stencil_{boundary}", array, *radii, functions=[function])
    else:
        raise ProgramError(f"stencil: the boundary must be clamp, mirror, wrap or a value, but is {boundary!r}")
    return unpacked(result, function.result)


def foreign(name: str, operands: Sequence[ArrayLike], fallback: Tree, /) -> Any:
    """`fallback`, unless jit's `device_functions` or `callbacks` have code of that name for the operands."""
    tree = traced_tree(fallback)
    return unpacked(Tracer(builder().foreign(name, [traced(x).full for x in operands], packed(tree).full)), tree)
