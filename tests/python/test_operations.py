"""gridfold's own operations, traced, against the same programs as text."""

import re

import gridfold as gf
import numpy as np
import pytest
from arrays import check, run
from conftest import ROOT

INPUTS = {
    "xs": ("i32[n]", np.int32([3, -1, 4, 1, -5, 9, 2])),
    "fs": ("f32[n]", np.float32([0.5, 0.25, 0.75, 0.125, 0.5, 0.875, 0.0625])),
    "m": ("i32[r, c]", np.int32([[5, 2, 7], [1, 8, 3]])),
    "offsets": ("i64[k]", np.int64([0, 2, 3, 7])),
    "at": ("i64[n]", np.int64([2, 0, -1, 2, 6, 1, 0])),
}
SEEDED = ["fold", "scanl", "scanr", "prescanl", "prescanr", "postscanl", "postscanr"]
SEEDLESS = ["fold1", "scanl1", "scanr1"]


def affine(p, q):
    return p[0] * q[0], q[0] * p[1] + q[1]


def collatz(x):
    step = lambda s: (gf.where(s[0] % 2 == 0, s[0] // 2, 3 * s[0] + 1), s[1] + 1)  # noqa: E731
    return gf.while_loop(lambda s: s[0] > 1, step, (x, 0))[1]


AFFINE = "((a, b), (c, d)) => (a * c, c * b + d)"
CASES = {
    **{f"{n}(m, 1, add, 0)": lambda m, n=n: getattr(gf, n)(m, 1, gf.add, axis=0) for n in SEEDED},
    **{f"{n}(m, max)": lambda m, n=n: getattr(gf, n)(m, gf.maximum) for n in SEEDLESS},
    **{
        f"{n}_seg(xs, offsets, 1, mul)": lambda xs, offsets, n=n: getattr(gf, n)(
            xs, 1, gf.multiply, offsets=offsets
        )
        for n in SEEDED
    },
    **{
        f"{n}_seg(xs, offsets, add)": lambda xs, offsets, n=n: getattr(gf, n)(xs, gf.add, offsets=offsets)
        for n in SEEDLESS
    },
    "scanl_total(m, 0, add)": lambda m: gf.scanl_total(m, 0, gf.add),
    "scanr_total(m, 0, add, 0)": lambda m: gf.scanr_total(m, 0, gf.add, 0),
    "scanl_total_seg(xs, offsets, 0, add)": lambda xs, offsets: gf.scanl_total(
        xs, 0, gf.add, offsets=offsets
    ),
    "scanr_total_seg(xs, offsets, 0, add)": lambda xs, offsets: gf.scanr_total(
        xs, 0, gf.add, offsets=offsets
    ),
    "reshape(fold(m, 0, commutative(add)), [r, 1])": lambda m: gf.fold(
        m, 0, gf.add, keepdims=True, commutes=True
    ),
    "map(m, x => x + 5)": lambda m: gf.fold(m[:, None], 5, gf.add, axis=1),
    "fold_seg(fs, offsets, 0, add)": lambda fs, offsets: gf.sum(fs, offsets=offsets),
    f"unzip(scanl1(zip(fs, fs), {AFFINE}))": lambda fs: gf.scanl1((fs, fs), affine),
    f"fold(zip(fs, fs), (1, 0), {AFFINE})": lambda fs: gf.fold((fs, fs), (1, 0), affine),
    "unzip(generate([r, 1, c], (i, _, j) => (m[i, j] * 2, i + j)))": lambda m: gf.generate(
        (m.shape[0], 1, m.shape[1]), lambda i, _, j: (m[i, j] * 2, i + j)
    ),
    "map(xs, x => loop((x, 0), s => s.0 > 1, "
    "s => (s.0 % 2 == 0 ? s.0 / 2 : 3 * s.0 + 1, s.1 + 1)).1)": lambda xs: gf.map(collatz, xs),
    "filter(xs, x => x > 1)": lambda xs: gf.filter(xs, lambda x: x > 1),
    "compact(fs, map(xs, x => x > 1))": lambda xs, fs: gf.compact(fs, xs > 1),
    "partition(xs, x => x > 1)": lambda xs: gf.partition(xs, lambda x: x > 1),
    "expand(xs, x => i64(x), (x, i) => i64(x) * i)": lambda xs: gf.expand(
        xs, lambda x: x, lambda x, i: x * i
    ),
    "reduce_by_key(map(xs, x => x > 0), fs, add)": lambda xs, fs: gf.reduce_by_key(xs > 0, fs, gf.add),
    "gather(xs, map(at, abs))": lambda xs, at: gf.gather(xs, abs(at)),
    "backpermute(m, [c, r], (i, j) => (j, i))": lambda m: gf.backpermute(
        m, m.shape[::-1], lambda i, j: (j, i)
    ),
    "permute(xs, at, xs, (new, old) => 2 * old + new)": lambda xs, at: gf.permute(
        xs, at, xs, lambda new, old: 2 * old + new
    ),
    "permute_associative(fs, at, fs, mul)": lambda fs, at: gf.permute(
        fs, at, fs, gf.multiply, associative=True
    ),
    "permute_unique(xs, reverse(iota(n)), xs, add)": lambda xs: gf.permute(
        xs, gf.arange(xs.size)[::-1], xs, gf.add, unique=True
    ),
    "scatter(xs, at, fill([n], i32(0)))": lambda xs, at: gf.scatter(xs, at, 0),
    "histogram(at, 8)": lambda at: gf.histogram(at, 8),
    "compute(xs)": lambda xs: gf.compute(xs),
    **{
        f"stencil_{edge}(m, [1, 1], (_, n, _, _, _, e, _, _, _) => 10 * n + e)": lambda m, edge=edge: (
            gf.stencil(m, 1, lambda w: 10 * w[-1, 0] + w[0, 1], edge)
        )
        for edge in ("clamp", "mirror", "wrap")
    },
    "stencil_constant(xs, [1], 7, (a, b, c) => a + b + c)": lambda xs: gf.stencil(xs, [1], sum, boundary=7),
    "sort_by(xs, fs)": lambda xs, fs: gf.sort_by(xs, fs),
    "unzip(sort(zip(fs, xs)))": lambda xs, fs: gf.sort((fs, xs)),
    "sort_seg(xs, offsets)": lambda xs, offsets: gf.sort(xs, offsets=offsets),
    "argsort_seg(xs, offsets)": lambda xs, offsets: gf.argsort(xs, offsets=offsets),
    "sort_by_seg(xs, fs, offsets)": lambda xs, fs, offsets: gf.sort_by(xs, fs, offsets=offsets),
    "top_k(m, 1, 0)": lambda m: gf.top_k(m, 1, axis=0),
    "merge(sort(at), offsets)": lambda at, offsets: gf.merge(gf.sort(at), offsets),
    "(uniform([n], 1), uniform_f64([n], (1, 2)))": lambda xs: (
        gf.random.uniform(xs.shape, 1),
        gf.random.uniform(xs.shape, (1, 2), gf.float64),
    ),
    "(normal([2, 1], 1), normal_f64([3], 1))": lambda: (
        gf.random.normal((2, 1), 1),
        gf.random.normal(3, 1, "float64"),
    ),
    "(random_bits([3], 1), random_bits_u64([3], 1))": lambda: (
        gf.random.bits(3, 1),
        gf.random.bits(3, 1, gf.uint64),
    ),
    "map(at, i => normal([], (1, i)))": lambda at: gf.map(lambda i: gf.random.normal((), (1, i)), at),
    "philox(3, 1)": lambda: gf.random.philox(3, 1),
    "foreign(twice, [xs], map(xs, xs, add))": lambda xs: gf.foreign("twice", [xs], xs + xs),
    "cond(sum(xs) > 0, slice(xs, 1, 2), xs)": lambda xs: gf.cond(
        xs.sum() > 0, lambda x: x[1:3], lambda x: x, xs
    ),
    "while([xs, 0], (_, t) => t < 3, (a, t) => [map(a, x => x + i32(t)), t + 1]).0": lambda xs: gf.fori_loop(
        0, 3, lambda t, a: a + t, xs
    ),
    "while([xs], a => extent(a, 0) > 2, a => [filter(a, x => x > minimum(a))])": lambda xs: gf.while_loop(
        lambda s: s["a"].size > 2, lambda s: {"a": s["a"][s["a"] > s["a"].min()]}, {"a": xs}
    )["a"],
    "map(fs, x => bitcast_u32(x))": lambda fs: gf.bitcast(fs, gf.uint32),
    "map(fs, x => fma(x, x, 1))": lambda fs: gf.fma(fs, fs, 1),
    **{
        f"map(fs, {n})": lambda fs, n=n: getattr(gf, n)(fs)
        for n in ("rsqrt", "erf", "erfc", "erfinv", "lgamma")
    },
    **{f"map(xs, {n})": lambda xs, n=n: getattr(gf, n)(xs) for n in ("popcount", "clz", "ctz")},
    **{f"map(xs, reverse(xs), {n})": lambda xs, n=n: getattr(gf, n)(xs, xs[::-1]) for n in ("mulhi", "quot")},
}


@pytest.mark.parametrize("text", CASES)
def test_a_traced_operation_is_the_one_that_text_has(text):
    f = CASES[text]
    got = run(
        f, *(INPUTS[name][1] for name in f.__code__.co_varnames[: f.__code__.co_argcount] if name in INPUTS)
    )
    got = got if isinstance(got, tuple) else (got,)
    names = ", ".join(f"y{i}" for i in range(len(got)))
    inputs = "".join(f"input {name}: {kind}\n" for name, (kind, _) in INPUTS.items())
    program = gf.compile(f"{inputs}{names} = {text}\noutput {names}", backend="interpreter")
    check(got, list(program(*(value for _, value in INPUTS.values())).values()))


def test_a_number_that_starts_a_loop_takes_the_type_of_its_step():
    def tally(x):
        return gf.fori_loop(0, x.size, lambda i, s: [s[0] + x[i], s[1] + 1], [0, 0])

    check(run(tally, np.float32([1, 2.5])), [np.float32(3.5), np.int64(2)])


def test_each_operation_of_the_library_is_reached():
    """A new one needs a spelling in Python, and a case above."""
    sources = "".join(file.read_text() for file in (ROOT / "ir/operations").glob("*.cpp"))
    names = set(re.findall(r'^ +\{"(\w+)", "', sources, re.MULTILINE))
    as_numpy_has_them = """all any argmax argmin argsort broadcast concatenate count literal maximum pick
        product replicate scatter_unique searchsorted transpose unique"""
    assert len(names) > 60
    assert names - set(re.findall(r"(\w+)\(", " ".join(CASES))) <= set(as_numpy_has_them.split())
