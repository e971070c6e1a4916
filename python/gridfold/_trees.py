"""Nested tuples, lists and dicts. A dict's leaves are in the order of its sorted keys, as in the extension."""

from collections.abc import Callable, Iterable
from typing import Any

Tree = Any


def is_literal(tree: Tree) -> bool:
    """Whether it is a list of numbers, or of such lists, and so an array."""
    return (
        isinstance(tree, list)
        and len(tree) > 0
        and all(isinstance(item, int | float) or is_literal(item) for item in tree)
    )


def tree_map(f: Callable[[Any], Any], tree: Tree, is_leaf: Callable[[Tree], bool] = is_literal) -> Tree:
    if is_leaf(tree) or not isinstance(tree, tuple | list | dict):
        return f(tree)
    if isinstance(tree, dict):
        done = {key: tree_map(f, tree[key], is_leaf) for key in sorted(tree)}
        return {key: done[key] for key in tree}
    items = [tree_map(f, item, is_leaf) for item in tree]
    if isinstance(tree, list):
        return items
    return getattr(tree, "_make", tuple)(items)


def leaves_of(tree: Tree) -> list[Any]:
    leaves: list[Any] = []
    tree_map(leaves.append, tree)
    return leaves


def rebuilt(like: Tree, leaves: Iterable[Any]) -> Tree:
    """`like`, with these in place of its leaves. A None stays."""
    rest = iter(leaves)
    return tree_map(lambda leaf: None if leaf is None else next(rest), like)


def outline_of(tree: Tree) -> Any:
    """A hashable value that is equal for trees of one structure. A list counts as a tuple."""
    if isinstance(tree, dict):
        return frozenset((key, outline_of(item)) for key, item in tree.items())
    if isinstance(tree, tuple | list) and not is_literal(tree):
        return tuple(map(outline_of, tree))
    return None if tree is None else "_"
