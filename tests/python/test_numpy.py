"""Each function that gridfold shares with NumPy gives NumPy's values, shape and dtype."""

import itertools

import gridfold as gf
import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from arrays import ALL, FLOATS, INTEGERS, NUMBERS, agree, arrays, check, run, shapes
from hypothesis import assume, given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

#: NumPy has the array API's names only from 2.0 on.
OLD_NAMES = {
    **{name: f"arc{name[1:]}" for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")},
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "pow": "power",
}
BITS = ["bool", *INTEGERS]
EXACT = {
    **dict.fromkeys(["abs", "isnan", "isinf", "isfinite", "logical_not", "sqrt", "signbit", "square"], ALL),
    **dict.fromkeys(["negative", "positive", "sign"], NUMBERS),
    **dict.fromkeys(["floor", "ceil", "trunc", "round", "reciprocal"], FLOATS),
    "bitwise_invert": BITS,
}
APPROXIMATE = (
    "cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BINARY = {
    **dict.fromkeys(["add", "multiply", "divide", "maximum", "minimum", *COMPARISONS], ALL),
    **dict.fromkeys(["logical_and", "logical_or", "logical_xor"], ALL),
    **dict.fromkeys(["subtract", "floor_divide", "remainder", "fmod", "pow"], NUMBERS),
    **dict.fromkeys(["atan2", "hypot", "logaddexp", "nextafter", "copysign"], FLOATS),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], BITS[:-1]),
    **dict.fromkeys(["bitwise_left_shift", "bitwise_right_shift"], INTEGERS[:-1]),
}


def named(name):
    return lambda m, *xs: getattr(m, OLD_NAMES.get(name, name) if m is np else name)(*xs)


def defining(**functions):
    return pytest.mark.parametrize("f", functions.values(), ids=functions)


@pytest.mark.parametrize("name", [*EXACT, *APPROXIMATE.split()])
@given(data=st.data())
def test_a_function_of_one_element(name, data):
    x = data.draw(arrays(EXACT.get(name, ALL)))
    if name == "signbit":
        x = np.where(x != x, x.dtype.type(1), x)
    agree(named(name), x, ulps=0 if name in EXACT else 8)


@pytest.mark.parametrize("name", BINARY)
@given(data=st.data())
def test_a_function_of_two_broadcasts_and_promotes(name, data):
    both = data.draw(
        hnp.mutually_broadcastable_shapes(num_shapes=2, min_dims=1, max_dims=3, min_side=0, max_side=3)
    )
    a, b = (data.draw(arrays(BINARY[name], shape)) for shape in both.input_shapes)
    is_whole = np.result_type(a, b).kind != "f"
    if is_whole and name in ("floor_divide", "remainder", "fmod"):
        b[b == 0] = 3
    if is_whole and name == "pow":
        b = b % b.dtype.type(70)
    if name == "copysign":
        b[b != b] = 1
    if name in COMPARISONS and a.dtype.kind != "f" and b.dtype.kind != "f":
        # Before 1.25, NumPy compares int64 with uint64 as floats.
        check(run(getattr_of(name), a, b), getattr(np, name)(a.astype(object), b.astype(object)).astype(bool))
    elif name == "logaddexp":
        np.testing.assert_allclose(run(gf.logaddexp, a, b), np.logaddexp(a, b), rtol=2e-3, atol=2e-3)
    else:
        agree(named(name), a, b, ulps=8 if name in ("pow", "atan2", "hypot") else 0)


def getattr_of(name):
    return lambda a, b: getattr(gf, name)(a, b)


def test_every_pair_of_types_promotes_as_in_numpy():
    for a, b in itertools.product(ALL, ALL):
        assert gf.result_type(np.dtype(a), b) == np.promote_types(a, b)
        assert gf.can_cast(a, b) == np.can_cast(a, b)
    assert gf.result_type(gf.bfloat16, gf.float16) == gf.result_type(gf.bfloat16, gf.int16) == gf.float32
    for name in INTEGERS:
        assert gf.iinfo(name)[:3] == (np.iinfo(name).bits, np.iinfo(name).min, np.iinfo(name).max)
    for name in FLOATS:
        info = np.finfo(name)
        assert gf.finfo(name)[:5] == (info.bits, info.eps, info.min, info.max, info.tiny)
    assert gf.isdtype(gf.uint8, ("bool", "integral")) and not gf.isdtype(gf.float32, "integral")


@pytest.mark.parametrize("is_argument", [False, True])
@pytest.mark.parametrize(
    ("f", "x", "number", "wanted"),
    [
        (lambda x, k: x * k, np.float32([3]), 0.5, np.float32([1.5])),
        (lambda x, k: k - x, np.uint8([3]), 2, np.uint8([255])),
        (lambda x, k: x * k, np.int32([3]), 0.5, np.float64([1.5])),
        (lambda x, k: x + k, np.array([True]), 2, np.int64([3])),
        (lambda x, k: x + k * 2, np.float16([3]), 2, np.float16([7])),
        (lambda x, k: x < k, np.uint8([200]), 300, np.array([True])),
        (lambda x, k: x == k, np.uint8([255]), -1, np.array([False])),
        (lambda x, k: k < x, np.uint64([2**63 + 1]), -1, np.array([True])),
        (lambda x, k: gf.clip(x, max=k), np.uint8([200]), 300, np.uint8([200])),
        (lambda x, k: x**k, np.float32([-2, 4]), 3, np.float32([-8, 64])),
        (lambda x, k: x**k, np.int16([-2, 3]), 5, np.int16([-32, 243])),
        (lambda x, k: gf.where(x > 0, x, k), np.float32([-2, 4]), 0, np.float32([0, 4])),
    ],
)
def test_a_python_number_takes_the_type_of_the_array(f, x, number, wanted, is_argument):
    check(run(f, x, number) if is_argument else run(lambda x: f(x, number), x), wanted)


@given(arrays(FLOATS[1:], small=True), st.sampled_from([0, 1, 2, 3, 7, 9, -1, -2, 0.5, 2.0]))
def test_constant_powers(x, exponent):
    x = x.reshape(-1)
    agree(lambda m, x: x**exponent, x, ulps=2)


@given(st.data())
def test_where_clip_and_astype(data):
    shape = data.draw(shapes(1))
    flags, a, b = (data.draw(arrays(ALL, shape, small=True)) for _ in range(3))
    agree(lambda m, *xs: m.where(*xs), flags, a, b)
    agree(lambda m, a: m.clip(a.astype("float32"), -1, 2), a)
    agree(lambda m, a: abs(a).astype(b.dtype), a)


@st.composite
def with_axes(draw, dtypes=ALL, shortest=0, several=True):
    x = draw(arrays(dtypes, shapes(1, shortest=shortest), small=True))
    one = st.integers(-x.ndim, x.ndim - 1)
    return x, draw(st.none() | one | hnp.valid_tuple_axes(x.ndim) if several else one)


@pytest.mark.parametrize("name", ["sum", "prod", "all", "any", "count_nonzero", "min", "max", "mean"])
@given(data=st.data(), keepdims=st.booleans())
def test_a_reduction(name, data, keepdims):
    dtypes = [each for each in ALL if each != "float16"] if name == "prod" else ALL
    x, axis = data.draw(with_axes(dtypes, shortest=int(name in ("min", "max"))))
    agree(lambda m, x: getattr(m, name)(x, axis=axis, keepdims=keepdims), x, ulps=4)


@pytest.mark.parametrize("name", ["var", "std"])
@given(with_axes(["int32", "float32", "float64"], shortest=2), st.booleans(), st.integers(0, 1))
def test_a_spread(name, case, keepdims, correction):
    x, axis = case
    got = run(lambda x: getattr(gf, name)(x, axis=axis, keepdims=keepdims, correction=correction), x)
    check(got, getattr(np, name)(x, axis=axis, keepdims=keepdims, ddof=correction), ulps=16)


@pytest.mark.parametrize("name", ["argmin", "argmax", "min", "max"])
@given(arrays(ALL, shapes(1, shortest=1)), st.sampled_from([None, 0, -1]), st.booleans())
def test_an_extreme_of_any_values(name, x, axis, keepdims):
    agree(lambda m, x: getattr(m, name)(x, axis=axis, keepdims=keepdims), x)


@pytest.mark.parametrize("name", ["sum", "prod"])
@given(with_axes(several=False))
def test_a_running_total(name, case):
    x, axis = case
    wanted = getattr(np, f"cum{name}")(x, axis)
    check(run(lambda x: getattr(gf, f"cum{name}")(x, axis), x), wanted)
    seeded = np.insert(wanted, 0, name == "prod", axis)
    check(run(lambda x: getattr(gf, f"cumulative_{name}")(x, axis=axis, include_initial=True), x), seeded)


@defining(
    diff=lambda m, x, a: m.diff(x, axis=a, n=2),
    diff_with_ends=lambda m, x, a: m.diff(
        x, axis=a, prepend=x, append=x.dtype.dtype.type(1) if m is gf else x.dtype.type(1)
    ),
    flip=lambda m, x, a: (m.flip(x, axis=a), m.flip(x)),
    roll=lambda m, x, a: (m.roll(x, 5, axis=a), m.roll(x, -1), m.roll(x, (1, 2), axis=(0, a))),
    concat=lambda m, x, a: (m.concatenate([x, x > 0, x], axis=a), m.concatenate([x, x], axis=None)),
    stack=lambda m, x, a: m.stack([x, m.flip(x)], axis=a),
    expand_dims=lambda m, x, a: (m.expand_dims(x, axis=a), m.expand_dims(x, axis=(0, -1))),
    squeeze=lambda m, x, a: (m.squeeze(x), m.squeeze(m.expand_dims(x, axis=a), axis=a)),
    moveaxis=lambda m, x, a: (m.moveaxis(x, a, 0), m.swapaxes(x, a, -1), x.T, x.transpose(*range(x.ndim))),
    reshape=lambda m, x, a: (m.ravel(x), x.reshape(-1, 1), x.T.reshape(x.shape), m.reshape(x, x.shape[::-1])),
    repeat=lambda m, x, a: (
        m.repeat(x, 2, axis=a),
        m.repeat(x, 3),
        m.repeat(x, m.arange(x.shape[a]), axis=a),
    ),
    tile=lambda m, x, a: (m.tile(x, 2), m.tile(x, (2, 1, 1, 3))),
    broadcast=lambda m, x, a: (
        (m.broadcast_to(x, (2, *x.shape)), *m.broadcast_arrays(x, x[..., None, :1])) if x.ndim == 1 else x
    ),
    like=lambda m, x, a: (m.zeros_like(x), m.ones_like(x, dtype="int8"), m.full_like(x, 1)),
    pad=lambda m, x, a: (m.pad(x, 1), m.pad(x, (0, 2), constant_values=1)),
    triangles=lambda m, x, a: (m.tril(x[None], k=1), m.triu(x[None], k=-1)),
    meshgrid=lambda m, x, a: (
        *m.meshgrid(x.ravel(), m.arange(3)),
        *m.meshgrid(x.ravel(), m.arange(2), indexing="ij"),
    ),
    nonzero=lambda m, x, a: m.nonzero(x),
)
@given(with_axes(several=False))
def test_rearranging(f, case):
    x, axis = case
    agree(lambda m, x: f(m, x, axis), x)


@given(
    arrays(NUMBERS, shapes(1, 2, shortest=1)), st.sampled_from(["edge", "reflect", "wrap"]), st.integers(0, 5)
)
def test_padding_from_the_array(x, mode, width):
    # Before 1.25, NumPy wraps wrongly by more than the extent.
    assume(mode != "wrap" or width <= min(x.shape))
    agree(lambda m, x: m.pad(x, (width, 1), mode), x)


@given(st.integers(-5, 9), st.integers(-5, 9), st.sampled_from([1, 2, -1, -3]), st.integers(0, 5))
def test_creation(start, stop, step, n):
    for f in (
        lambda m, a, b, n: (m.arange(a, b, step), m.arange(b), m.arange(a, b, step / 2, dtype="float32")),
        lambda m, a, b, n: (m.linspace(a, b, n), m.linspace(a, b, n, endpoint=False), m.eye(n, 3, k=a)),
        lambda m, a, b, n: (m.zeros((n, 2)), m.ones(n, dtype=bool), m.full((1, n), a), m.asarray([[a, b]])),
    ):
        agree(f, start, stop, n, ulps=4)
        check(run(lambda f=f: f(gf, start, stop, n)), f(np, start, stop, n), ulps=4)


@given(st.data())
def test_products(data):
    both = data.draw(
        hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, min_side=0, max_side=3)
    )
    a, b = (data.draw(arrays(ALL, shape, small=True)) for shape in both.input_shapes)
    agree(lambda m, a, b: a @ b, a, b)
    agree(lambda m, a, b: (m.tensordot(a, b, axes=0), m.tensordot(a, a, axes=([-1], [-1]))), a, b, ulps=1)
    check(run(lambda a: gf.vecdot(a, a), a), (a * a).sum(-1, dtype=a.dtype))


@given(arrays(ALL, shapes(1)), st.sampled_from([0, -1]))
def test_sorting(x, axis):
    order = np.argsort(x, axis, kind="stable")
    check(run(lambda x: (gf.sort(x, axis), gf.argsort(x, axis)), x), (np.sort(x, axis), order))
    falling = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    got = run(lambda x: (gf.sort(x, axis, descending=True), gf.argsort(x, axis, descending=True)), x)
    check(got, (np.take_along_axis(x, falling, axis), falling))
    agree(lambda m, x, order: m.take_along_axis(x, order, axis=axis), x, order)


@given(
    arrays(NUMBERS, shapes(1, 1), small=True),
    arrays(NUMBERS, shapes(1), small=True),
    st.sampled_from(["left", "right"]),
)
def test_searchsorted(among, queries, side):
    agree(lambda m, a, q: m.searchsorted(a, q, side=side), np.sort(among), queries)
    agree(lambda m, a, q: (m.isin(q, a), m.isin(a, q, invert=True)), among, queries)


@given(arrays(ALL, shapes(1), small=True))
def test_distinct_values(x):
    values, firsts, inverse, counts = np.unique(x, True, True, True)
    inverse = inverse.reshape(x.shape)
    check(run(gf.unique_all, x), (values, firsts, inverse, counts))
    got = run(lambda x: (gf.unique(x), gf.unique_values(x), gf.unique_counts(x), gf.unique_inverse(x)), x)
    check(got, (values, values, (values, counts), (values, inverse)))


def test_numpys_own_ufuncs_and_scalars_trace():
    x = np.float32([1, 4])
    check(
        run(lambda x: np.float32(2) * np.sqrt(x) + np.arctan(0 * x) + np.float32([1, 2]) * x, x),
        np.float32([3, 12]),
    )
    check(run(lambda x: x.__array_namespace__().unstack(gf.stack([x, -x]))[1], x), -x)
    check(run(lambda x: np.where(x > 1, np.sum(x), np.amax(np.concatenate([x, x]))), x), np.float32([4, 5]))
    check(run(lambda x: gf.ones(gf.broadcast_shapes(x.shape, (3, 1))), x), np.ones((3, 2)))
