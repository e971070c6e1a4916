"""Indexing and updates, against NumPy."""

import gridfold as gf
import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from arrays import agree, check, run, shapes
from hypothesis import given, settings
from hypothesis import strategies as st

MANY = settings(max_examples=10 * settings().max_examples)
BOUNDS = st.none() | st.integers(-6, 6)
SLICES = st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, 1, 2, 3, -1, -2]))


def counting(shape):
    return np.arange(np.prod(shape, dtype=int), dtype="int32").reshape(shape)


@st.composite
def keys(draw, shape):
    """Any mixture of slices, integers, arrays, new axes and an ellipsis."""
    items = []
    for n in shape:
        kinds = [SLICES]
        if n:
            indices = st.integers(-n, n - 1)
            kinds += [indices, hnp.arrays("int64", st.sampled_from([(2,), (1,), (3, 1)]), elements=indices)]
        items += [None] * draw(st.integers(0, 3).map(lambda k: k == 0)) + [draw(st.one_of(kinds))]
    cut = draw(st.integers(0, len(items)))
    kept = items[:cut]
    return draw(st.sampled_from([tuple(items), tuple(kept), (..., *items[cut:]), (*kept, ..., *items[cut:])]))


@MANY
@given(st.data(), shapes(0, 4))
def test_any_index(data, shape):
    x, key = counting(shape), data.draw(keys(shape))
    agree(lambda m, x: x[key], x)
    # The same with constant extents, and with traced indices.
    check(run(lambda: gf.asarray(x)[key]), x[key])
    traced = {i: item for i, item in enumerate(key) if isinstance(item, int | np.ndarray)}
    check(run(lambda x, given: x[tuple(given.get(i, item) for i, item in enumerate(key))], x, traced), x[key])


@MANY
@given(st.integers(0, 6), SLICES, SLICES)
def test_slices_of_slices(n, first, second):
    agree(lambda m, x: x[first][second], counting([n]))


@MANY
@given(st.integers(0, 6), st.integers(-8, 8), st.integers(-8, 8), st.sampled_from([1, 2, -1, -3]))
def test_traced_bounds(n, start, stop, step):
    agree(lambda m, x, a, b: (x[a:b:step], x[a::step], x[:b:step]), counting([n]), start, stop)


@given(st.data(), shapes(1))
def test_masks(data, shape):
    x = counting(shape)
    mask = data.draw(hnp.arrays(bool, shape[: data.draw(st.integers(1, len(shape)))]))
    agree(lambda m, x, mask: (x[mask], x[None][:, mask], x[x % 3 == 0]), x, mask)


@given(shapes(2, 2))
def test_a_slice_of_one_element_broadcasts(shape):
    agree(lambda m, x: (x - x[:, :1], x * x[-1:], x[:1] + x[:1, :1]), counting(shape))


@settings(max_examples=4 * settings().max_examples)
@given(
    st.data(),
    shapes(1, shortest=1),
    st.sampled_from(["add", "subtract", "multiply", "minimum", "maximum", "set"]),
)
def test_updates(data, shape, name):
    x, key = counting(shape), data.draw(keys(shape))
    values = counting(np.shape(x[key])) - 2
    wanted = x.copy()
    places = np.ravel(counting(shape)[key])
    for place, value in zip(places, values.ravel(), strict=True):
        wanted.flat[place] = value if name == "set" else getattr(np, name)(wanted.flat[place], value)
    method = {"minimum": "min", "maximum": "max"}.get(name, name)
    check(run(lambda x, values: getattr(x.at[key], method)(values), x, values), wanted)


def test_updates_through_a_mask_and_take():
    x = counting([2, 3])
    check(run(lambda x: x.at[x > 3].set(0), x), np.where(x > 3, 0, x))
    agree(lambda m, x: (m.take(x, [2, -1], axis=1), m.take(x, [5, 0])), x)


@pytest.mark.parametrize("index", [3, -4, -5])
@pytest.mark.parametrize("f", [lambda x, i: x[i], lambda x, i: x.at[i].add(1), lambda x, i: x[None][i]])
def test_an_index_out_of_range_is_a_fault(f, index):
    for i in (index, np.array([0, index])):
        with pytest.raises(gf.Fault, match="out of range"):
            run(f, counting([3]), i)


@pytest.mark.parametrize("key", [(0, 0, 0), (..., ...), 1.5, np.float32([1]), slice(0, 1, 0), (0, 1), True])
def test_a_wrong_index_is_refused_while_tracing(key):
    with pytest.raises((gf.IndexingError, gf.ProgramError), match="test_indexing.py"):
        run(lambda x: x[key], counting([3, 1]))


def test_a_mask_of_another_length_is_refused():
    for mask in (np.array([True]), np.array([True, False])):
        with pytest.raises(gf.ShapeError):
            run(lambda x, mask: x[mask], counting([3]), mask)
