"""--input from JSON files, .npz archives and tables, as their usual writers make them."""

import io
import json
import os
import struct
import zipfile

import numpy as np
import pytest


def identity(gridfold, declared):
    return gridfold.write("p.gf", f"input x: {declared}\noutput x")


def save(gridfold, name, content):
    (gridfold.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(gridfold, declared, value):
    run = ("run", identity(gridfold, declared), "--backend=interpreter", "--input", f"x={value}")
    return gridfold.json(*run)["outputs"]["x"]


def refuses(gridfold, declared, value, saying):
    run = ("run", identity(gridfold, declared), "--backend=interpreter", "--input", f"x={value}")
    gridfold.fails(*run, saying=["input x: ", saying])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_python_writes_it(gridfold, encoding):
    floats = [0.1, -0.0, 5e-324, 1.7976931348623157e308, 2.2250738585072011e-308, 1e22]
    text = json.dumps([float("nan"), float("inf"), -float("inf"), *floats], indent=1)
    save(gridfold, "x.json", text.replace("\n", "\r\n").encode(encoding))
    for value in ("x.json", text):
        assert repr(read(gridfold, "f64[n]", value)) == repr(["nan", "inf", "-inf", *floats])


def test_json_keeps_every_bit_of_an_integer(gridfold):
    pairs = [[2**64 - 1, -(2**63)], [2**53 + 1, 2**63 - 1]]
    save(gridfold, "x.json", json.dumps(pairs))
    assert read(gridfold, "(u64, i64)[n]", "x.json") == pairs
    assert read(gridfold, "i64[n]", "[2.0, 1e6, -0]") == [2, 10**6, 0]
    for number in (2**63, -(2**63) - 1, "9007199254740993.0", "NaN"):
        refuses(gridfold, "i64[n]", f"[{number}]", f"i64 can hold at [0], but found {number}")


def test_a_bare_json_scalar(gridfold):
    assert [read(gridfold, "f32", word) for word in ("NaN", "-Infinity", "1e-400")] == ["nan", "-inf", 0]


def test_a_key_of_a_json_object(gridfold):
    save(gridfold, "d.json", json.dumps({"about": {"x": ["text", None]}, "x": [1, 2], "a:b": [3]}))
    assert [read(gridfold, "i32[n]", value) for value in ("d.json", "d.json:a:b")] == [[1, 2], [3]]
    refuses(gridfold, "i32[n]", "d.json:y", 'no key named "y"; it has "about", "x", "a:b"')


@pytest.mark.parametrize(
    ("declared", "text", "saying"),
    [
        ("f32[n]", "[1,\n 2,]", "not valid JSON: line 2, column 4"),
        ("f32[n]", "[1] [2]", "not valid JSON: line 1, column 5"),
        ("f32[n]", "", "not valid JSON"),
        pytest.param("f32[n]", "[1]" + " " * 2**20 + "\0[2]", "zero byte", id="a late zero byte"),
        ("f32[n]", "[1, null]", "at [1], but found null"),
        ("f32[n]", '["1"]', 'but found "1"'),
        ("f32[n]", "[NaN.5]", "but found NaN.5"),
        ("f32[n]", "[[1]]", "a value of f32 at [0], but found a list"),
        ("f32[n]", '{"x": [1], "x": [2]}', "two keys"),
        pytest.param("f32[n]", '{"y": ' + "[" * 10**6, "nested more than 256", id="deep"),
        ("bool[n]", "[1]", "a value of bool"),
        ("(i8, i8)[n]", "[[1, 2], [3]]", "a list of 2 for (i8, i8) at [1], but found a list of 1"),
        ("(i8, i8)[n]", "[[1, 2, 3]]", "at [0], but found a longer one"),
    ],
)
def test_bad_json_is_described(gridfold, declared, text, saying):
    save(gridfold, "x.json", text)
    refuses(gridfold, declared, "x.json", saying)


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_a_member_of_an_archive(gridfold, savez, zip64, monkeypatch):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    matrix = np.asfortranarray(np.random.default_rng(1).random((300, 100)))
    savez(gridfold.folder / "d.npz", x=np.int8([1, 2]), m=matrix, **{"größe": np.int8([3])})
    savez(gridfold.folder / "one.npz", np.int8([4]))
    assert read(gridfold, "f64[a, b]", "d.npz:m") == matrix.tolist()
    values = ("d.npz", "d.npz:x.npy", "d.npz:größe", "one.npz")
    assert [read(gridfold, "i8[n]", value) for value in values] == [[1, 2], [1, 2], [3], [4]]
    refuses(gridfold, "i8[n]", "d.npz:y", 'no member named "y"; it has "x", "m"')
    refuses(gridfold, "i8[n]", "d.npz:m", "d.npz:m: expected i8 of rank 1, but found f64[300, 100]")


def archive(member, method=zipfile.ZIP_STORED):
    made = io.BytesIO()
    with zipfile.ZipFile(made, "w", method) as file:
        file.writestr("x.npy", member)
    return made.getvalue()


def with_stated_size(whole, size):
    for place in (22, whole.index(b"PK\1\2") + 24):
        whole = whole[:place] + struct.pack("<I", size) + whole[place + 4 :]
    return whole


def test_a_bad_archive_is_described(gridfold):
    member = io.BytesIO()
    np.save(member, np.frombuffer(b"payload", "u1"))
    npy = member.getvalue()
    packed = archive(npy, zipfile.ZIP_DEFLATED)
    for content, saying in [
        (archive(npy)[:-30], "truncated"),
        (archive(npy).replace(b"payload", b"PAYLOAD"), "CRC error"),
        (archive(b"text"), "not a .npy file"),
        (with_stated_size(packed, 2**30 + 1), "may grow at most 100 times"),
        (with_stated_size(packed, 2**30), "cannot be read"),
        (with_stated_size(packed, 130), "cannot be read"),
    ]:
        save(gridfold, "d.npz", content)
        refuses(gridfold, "u8[n]", "d.npz", saying)


TABLE = "day,price,note\n2024-01-02,1.5,up\n2024-01-03,-2,\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.rstrip(),
        TABLE + "\n \n,,\n",
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\r\r\n"),
        TABLE.replace("\n", "\n\n"),
        TABLE.replace("\n", ",\n"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", " , "),
        TABLE.replace(",", "|"),
        TABLE.replace(",", "\t").encode("utf-16"),
        ("\ufeff" + TABLE).encode("utf-16-be"),
        TABLE.replace("up", "hé").encode("cp1252"),
        TABLE.replace("price", "Price").replace("1.5", "+15E-1\u00a0"),
        TABLE.replace("price", '"price"').replace("1.5", '"1.5"').replace("up", '"a, ""b"";\nc"'),
        "sep=;\n" + TABLE.replace(",", ";"),
        "Closing prices,,\n,,\n" + TABLE,
        "# made today\n" + TABLE,
    ],
)
def test_a_table_as_people_save_it(gridfold, content):
    save(gridfold, "t.csv", content)
    assert [read(gridfold, "f32[n]", f"t.csv:{column}") for column in ("price", 2)] == [[1.5, -2]] * 2


@pytest.mark.parametrize(
    ("declared", "content", "part", "result"),
    [
        ("i32[n]", "1\n2\n", "", [1, 2]),
        ("i32[n]", "unit price\n1\n", "", [1]),
        ("i32[n]", "1,2,3\n\n", "", [1, 2, 3]),
        ("i32[n]", "a,x\n1,2\n", "", [2]),
        ("i32[n]", "a,b\n", ":b", []),
        ("i32[n]", "AAPL,2\nMSFT,3\n", ":2", [2, 3]),
        ("i32[n]", "name,2019\nA,3\nB,5\n", ":2019", [3, 5]),
        ("i32[n]", ",0,1\n0,7,8\n", ":1", [8]),
        ("i32[n]", '"a,b",c\n1,2\n', ":a,b", [1]),
        ("i32", "k\n7\n", "", 7),
        ("i32[a, b]", "1,2\n3,4\n", "", [[1, 2], [3, 4]]),
        ("i32[a, b]", "a,b,c\n1,2,3\n", ":c,1", [[3, 1]]),
        (
            "(u64, (bool, f32))[n]",
            f"{2**64 - 1},TRUE,NaN\n0,0,-inf\n",
            "",
            [[2**64 - 1, [True, "nan"]], [0, [False, "-inf"]]],
        ),
        ("f64[n]", "a;b\n1.125;0.5\n", ":a", [1.125]),
    ],
)
def test_a_tables_shape_follows_the_input(gridfold, declared, content, part, result):
    save(gridfold, "t.csv", content)
    assert read(gridfold, declared, f"t.csv{part}") == result


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"header": "a b c"}, {"fmt": "%25.17g"}])
def test_a_matrix_from_savetxt(gridfold, options):
    matrix = np.random.default_rng(1).normal(size=(50, 3))
    np.savetxt(gridfold.folder / "m.txt", matrix, **options)
    assert read(gridfold, "f64[a, b]", "m.txt") == matrix.tolist()


@pytest.mark.parametrize(
    ("declared", "content", "part", "saying"),
    [
        ("f32[n]", "a;b\n1;2\n3;4,5\n", ":b", 'line 3, column 2: "4,5" has a decimal comma'),
        ("f32[a, b]", "1,5;2,5\n3;4\n", "", 'line 1, column 1: "1,5" has a decimal comma'),
        ("f32[n]", 'a\n"1,234.5"\n', "", "line 2, column 1"),
        (
            "f32[n]",
            "a\n1,5\n2,5\n",
            "",
            "line 2, column 2: this row has 2 cells, but line 1 has 1; a decimal",
        ),
        ("f32[n]", "1,5\n2,5\n", "", "takes 1 column, but got 2"),
        (
            "i32[n]",
            "a;b\n7;1.000\n",
            ":b",
            'line 2, column 2: "1.000" may have a decimal point or a thousands',
        ),
        ("f32[n]", "a,b\n1,\n", ":b", "line 2, column 2: the cell is empty"),
        ("f32[n]", "a\n1\n\n2\n", "", "line 3, column 1: the cell is empty"),
        ("f32[n]", 'a\n1\n""\n', "", "line 3, column 1: the cell is empty"),
        ("f32[n]", "a\tb\n1\t2\n\t\n3\t4\n", ":b", "line 3, column 2: the cell is empty"),
        ("f32[n]", "p,\nq,5\n", ":2", "line 1, column 2: the cell is empty"),
        ("f32[a, b]", ",a\n0,5\n", "", "unnamed index"),
        ("f32[a, b]", "1,2,3\n4,5\n", "", "line 2, column 3: this row has 2 cells, but line 1 has 3"),
        ("f32[n]", 'a,b\n"x\ny",1\nz,?\n', ":b", 'line 4, column 2: expected a value of f32, but found "?"'),
        ("f32[n]", "k,x\na,1\nTotal,1\n,\n", "", "line 3, column 1: the last row may be the total"),
        ("f32[n]", "#N/A\n1\n", "", "line 1, column 1"),
        ("f32[n]", "$5\n1\n", "", "line 1, column 1"),
        ("f32[n]", "id,2019\n1,5\n", ":2", "line 1, column 2: this may be a number or a column's name"),
        ("u8[n]", "1\n256\n", "", "line 2, column 1: expected a number that u8 can hold"),
        ("f32[n]", 'a,b\n1,"x\n2,y\n', ":a", "line 2, column 2: a quote is never closed"),
        ("f32[n]", 'a,b\n1,5" disk\n', ":a", "line 2, column 2: a quote is out of place"),
        ("f32[n]", "a,a\n1,2\n", ":a", "columns 1 and 2 are both named"),
        ("f32[n]", b"a,\x1b\xff\n1,2\n", "", r'no column named "x"; it has "a", "\x1b'),
        ("f32[n]", "1,2\n", ":3", "numbered from 1 to 2"),
        ("f32[n]", "1,2\n", ":a", "no header"),
        ("f32[n]", "\n", "", "it is empty"),
        ("f32[n]", "1\n".encode("utf-16-le"), "", "UTF-16 with a byte order mark"),
        ("f32", "1\n2\n", "", "one row, but it has 2"),
        ("f32[a, b, c]", "1\n", "", "cannot hold f32 of rank 3"),
    ],
)
def test_a_doubtful_table_is_refused_at_its_place(gridfold, declared, content, part, saying):
    save(gridfold, "t.csv", content)
    refuses(gridfold, declared, f"t.csv{part}", saying)


def test_colons_in_names(gridfold):
    save(gridfold, "12:30.csv", "a:b,c\n1,2\n")
    with open(gridfold.folder / "12:30.csv:c", "wb") as file:
        np.save(file, np.int32([9]))
    assert [read(gridfold, "i32[n]", f"12:30.csv:{part}") for part in ("a:b", "c", 2)] == [[1], [9], [2]]
    refuses(gridfold, "i32[n]", "12:30.csv:c:d", 'no part named "d"')
    refuses(gridfold, "i32[n]", "gone.npz:x", "cannot read gone.npz: No such file")


@pytest.mark.parametrize("text", ["[1, 2]", "1\n2\n"])
def test_text_from_a_pipe(gridfold, text):
    os.mkfifo(gridfold.folder / "pipe")
    process = gridfold.start(
        "run", identity(gridfold, "i32[n]"), "--backend=interpreter", "--input", "x=pipe"
    )
    gridfold.write("pipe", text)
    assert b"[1, 2]" in process.communicate()[0]


def test_too_much_text_is_refused_unread(gridfold):
    with open(gridfold.folder / "t.csv", "wb") as file:
        file.write(b"1\n" * 2**20)
        file.truncate(2**40)
    refuses(gridfold, "i32[n]", "t.csv", f"at most {2**30} bytes")
