"""The .npy reader and writer, against files that NumPy itself writes and reads."""

import os

import numpy as np
import pytest

TYPES = {"bool": "b1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "u8": "u1", "u16": "u2"}
TYPES |= {"u32": "u4", "u64": "u8", "f16": "f2", "f32": "f4", "f64": "f8"}


def identity(gridfold, element, rank):
    extents = ", ".join(f"n{axis}" for axis in range(rank))
    return gridfold.write("p.gf", f"input x: {element}[{extents}]\ny = map(x, v => v)\noutput y")


def round_trip(gridfold, element, array, version=None):
    with open(gridfold.folder / "x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    result = gridfold.json(
        "run", identity(gridfold, element, array.ndim), "--input", "x=x.npy", "--output", "y=y.npy"
    )
    assert result["files"] == {"y": "y.npy"}
    back = np.load(gridfold.folder / "y.npy", max_header_size=10**6)
    assert back.shape == array.shape
    return back


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("order", "<>")
def test_every_type_in_either_byte_order(gridfold, element, order):
    array = (np.arange(24).reshape(2, 3, 4) * 37.5).astype(order + TYPES[element])
    for layout in (array, np.asfortranarray(array)):
        back = round_trip(gridfold, element, layout)
        assert back.dtype == np.dtype(TYPES[element])
        assert np.array_equal(back, array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,)])
def test_every_version_and_edge_shape(gridfold, version, shape):
    array = np.random.default_rng(1).random(shape)
    assert np.array_equal(round_trip(gridfold, "f64", array, version), array)


@pytest.mark.parametrize("align", [False, True])
def test_structures_are_tuples(gridfold, align):
    dtype = np.dtype(
        [(("a title", "it's"), "u1"), ("größe≥", [("x", ">f8"), ("ok", "?")]), ("n", "<i2")], align=align
    )
    array = np.array([[(1, (0.5, True), -3), (2, (1.5, False), 4)]] * 3, dtype, order="F")
    assert round_trip(gridfold, "(u8, (f64, bool), i16)", array, (3, 0)).tolist() == array.tolist()


def test_a_wide_tuple_gets_a_long_header(gridfold):
    array = np.arange(8000, dtype="f4").view([(f"c{i}", "f4") for i in range(4000)])
    assert round_trip(gridfold, f"({', '.join(['f32'] * 4000)})", array, (2, 0)).tolist() == array.tolist()


def test_bf16_is_two_bytes_of_void(gridfold):
    array = np.array([0x3FC0, 0xC000], "u2").view("V2")
    assert round_trip(gridfold, "bf16", array).tobytes() == array.tobytes()
    assert gridfold.json("run", "p.gf", "--input", "x=x.npy")["outputs"]["y"] == [1.5, -2.0]


@pytest.mark.parametrize(
    ("array", "saying"),
    [
        (np.zeros(3), "expected f32 of rank 1, but found f64[3]"),
        (np.zeros((3, 2), "f4"), "expected f32 of rank 1, but found f32[3, 2]"),
        (np.zeros(3, "c8"), "'<c8'"),
        (np.array(["a"]), "'<U1'"),
        (np.array([None]), "'|O'"),
        (np.zeros(3, [("v", "f4", (2,)), ("w", "f4")]), "the field 'v' is itself an array"),
    ],
)
def test_the_wrong_array_is_described(gridfold, array, saying):
    np.save(gridfold.folder / "x.npy", array)
    gridfold.fails("run", "drawdown.gf", "--input", "prices=x.npy", saying=["input prices: x.npy", saying])


def test_a_damaged_file_is_described(gridfold):
    path = gridfold.folder / "x.npy"
    np.save(path, np.zeros(10, "f4"))
    whole = path.read_bytes()
    cases = [(whole[:cut], "truncated") for cut in (0, 3, 7, 9, 60)] + [
        (whole[:-5], "truncated: expected 40 bytes of data for f32[10], but found 35"),
        (whole + b"x", "goes on after its array"),
        (whole.replace(b"(10,), }" + b" " * 17, b"(9000000000000000000,), }"), "impossibly large"),
        (whole.replace(b"'shape'", b"'shope'"), "'shope'"),
        (whole[:6] + b"\x09" + whole[7:], "version 9"),
        (b"1,2,3\n", "not a .npy file"),
        (b"PK\x03\x04", "numpy.savez"),
    ]
    for damaged, saying in cases:
        path.write_bytes(damaged)
        gridfold.fails("run", "drawdown.gf", "--input", "prices=x.npy", saying=["input prices", saying])


def test_a_huge_or_endless_file_of_another_kind_is_refused_unread(gridfold):
    with open(gridfold.folder / "sparse.npy", "wb") as file:
        file.truncate(2**40)
    for path in ("sparse.npy", "/dev/zero"):
        gridfold.fails("run", "drawdown.gf", "--input", f"prices={path}", saying=["not a .npy file"])


def test_a_failed_run_leaves_old_files_alone(gridfold):
    program = gridfold.write("p.gf", "input k: i32\na = k + 1\nb = 1 / k\noutput a, b")
    old = gridfold.folder / gridfold.write("a.npy", "precious")
    before = sorted(os.listdir(gridfold.folder))
    run = ("run", program, "--backend", "interpreter", "--output", "a=a.npy", "--input")
    gridfold.fails(*run, "k=0", saying=["division by zero"])
    gridfold.fails(*run, "k=1", "--output", "b=no/such/b.npy", saying=["cannot write no/such/b.npy"])
    gridfold.fails(*run, "k=1", "--output", "b=/dev/full", saying=["No space"])
    gridfold.fails(*run, "k=1", "--output", "b=./a.npy", saying=["two outputs"], status=2)
    gridfold.fails(*run, "k=1", "--output", "b=./p.gf", saying=["would replace"], status=2)
    assert old.read_text() == "precious"
    assert sorted(os.listdir(gridfold.folder)) == before
