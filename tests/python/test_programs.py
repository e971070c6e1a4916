"""Programs from text and from the builder."""

import gridfold as gf
import numpy as np
import pytest
from arrays import check
from conftest import ROOT

SCALED = gf.compile(
    "input x: f32[n]\ninput k: u8\nys = map(x, v => v * f32(k))\nall = sum(ys)\noutput ys, all"
)


def test_inputs_go_by_name_or_in_order_and_numbers_take_their_types():
    x = np.float32([1, 2])
    for result in (SCALED(x, 3), SCALED(k=np.uint8(3), x=x), SCALED([1, 2], k=3)):
        assert list(result) == ["ys", "all"]
        check(list(result.values()), [3 * x, np.float32(9)])
    ys, total = np.zeros(2, "f4"), np.zeros((), "f4")
    assert SCALED(x, 2, out={"all": total, "ys": ys})["ys"] is ys and total == 6


@pytest.mark.parametrize(
    ("inputs", "saying"),
    [
        ({"x": [1]}, "takes x, k, but got x"),
        ({"x": [1], "k": 1, "j": 1}, "but got x, k, j"),
        ({"x": [1], "k": 256}, "256 does not fit u8"),
        ({"x": [1], "k": 1.5}, "1.5 does not fit u8"),
        ({"x": [1e300], "k": 1}, "does not fit f32"),
        ({"x": [[1], [2, 3]], "k": 1}, "does not fit f32"),
        ({"x": np.ones(2), "k": 1}, "input x: expected f32"),
        ({"x": "ones", "k": 1}, "input x: a str is not an array"),
    ],
)
def test_a_wrong_input_is_refused(inputs, saying):
    with pytest.raises(gf.ArgumentError, match=saying):
        SCALED(**inputs)


def test_an_array_of_tuples_is_a_tuple_of_arrays():
    swap = gf.compile("input p: (i8, (f64, bool))[n]\nq = map(p, ((a, (b, c))) => ((c, b), a))\noutput q")
    a, b, c = np.int8([1, 2]), np.float64([3, 4]), np.array([True, False])
    check(swap(p=(a, (b, c)))["q"], ((c, b), a))
    out = ((~c, b * 0), a * 0)
    swap((a, (b, c)), out={"q": out})
    check(out, ((c, b), a))
    for wrong in ((a, (b[:1], c)), (a, (c, b)), (a, b), (a[::-1], (b, c))):
        with pytest.raises(gf.ArgumentError):
            swap(wrong)


def test_files_and_mistakes_in_text():
    assert gf.compile(ROOT / "examples/drawdown.gf")(prices=[2, 1])["worst"] == 0.5
    with pytest.raises(gf.ArgumentError, match="pathlib.Path"):
        gf.compile("examples/drawdown.gf")
    with pytest.raises(gf.ProgramError, match="<text>:1:5"):
        gf.compile("y = z\noutput y")
    with pytest.raises(gf.Fault, match="^line 2: .*division by zero"):
        gf.compile("input k: i64\ny = 1 / k\noutput y")(0)


def test_a_trace_prints_as_a_program_that_gives_the_same():
    f, x = gf.jit(lambda x: (x - x.mean(0))[1:].cumsum(1)), np.float32([[1, 2], [4, 8], [3, 3]])
    check(gf.compile(str(f.trace(x)))(x)["result"], f(x))


def test_the_builder():
    b = gf.Builder()
    xs = b.input("xs", gf.int32, [b.size("n")])
    add = lambda x, y: b.apply("add", [x, y])  # noqa: E731
    zero, one = b.constant(0, "i32"), b.constant(1, "i32")
    before, total = b.scanl_total(xs, zero, add)
    pairs = b.map([xs, before], lambda x, s: b.pack([b.cast("f32", x), s]))
    assert (pairs.type, pairs.rank, b.extent(pairs, 0).identity) == (
        "(f32, i32)",
        1,
        b.extent(xs, 0).identity,
    )
    (grown,) = b.while_loop(
        [total], lambda t: b.apply("lt", [t, b.constant(9, "i32")]), lambda t: [add(t, one)]
    )
    b.output("pairs", pairs)
    b.output("grown", grown)
    b.output("odd", b.call("filter", [xs], [lambda x: b.cast(bool, b.apply("bit_and", [x, one]))])[0])
    with pytest.raises(gf.ProgramError, match="must give a Value"):
        b.map([xs], lambda x: 1)
    with pytest.raises(ZeroDivisionError):
        b.fold(xs, zero, lambda x, y: 1 / 0)
    result = gf.compile(b.finish())([1, 2, 3])
    check(
        list(result.values()), [(np.float32([1, 2, 3]), np.int32([0, 1, 3])), np.int32(9), np.int32([1, 3])]
    )
