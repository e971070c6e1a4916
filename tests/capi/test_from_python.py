"""The shared library as another language sees it, through the example's ctypes binding."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples/python"))
from gridfold_ctypes import GridfoldError, Library, Program  # noqa: E402


def test_it_exports_the_c_api_and_gridfolds_own_names_only(library_path):
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", library_path], text=True)
    names = {line.split(maxsplit=2)[2] for line in listing.splitlines()}
    assert not [name for name in names if "llvm" in name.lower()]
    declared = set(
        re.findall(r"GRIDFOLD_API[^(]*?(gf_\w+)\(", (ROOT / "include/gridfold/c_api.h").read_text())
    )
    assert {name for name in names if "gridfold::" not in name} == declared


def test_numpy_arrays_go_in_and_out_through_dlpack(library_path):
    program = Program(
        Library(library_path), "input xs: i64[n]\nys = scanl1(map(xs, x => 12 / x), add)\noutput ys"
    )
    xs, ys = np.array([1, 2, 3]), np.zeros(3, np.int64)
    references = sys.getrefcount(xs)
    program.run([xs], [ys])
    assert ys.tolist() == [12, 18, 22]
    assert sys.getrefcount(xs) == references
    with pytest.raises(GridfoldError, match="division by zero"):
        program.run([xs - 1], [ys])
    with pytest.raises(GridfoldError, match="contiguous"):
        program.run([xs[::-1]], [ys])


def test_numpy_takes_the_outputs_that_gridfold_allocates(library_path):
    library = Library(library_path)
    program = Program(library, "input xs: i64[n]\nys = scanl1(xs, add)\ntotal = sum(xs)\noutput ys, total")
    outputs = program.start([library.borrow(np.array([1, 2, 3]), None)]).outputs()
    assert [np.from_dlpack(output).tolist() for output in outputs] == [[1, 3, 6], 6]


def test_the_pytorch_example_agrees_with_pytorch(library_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has no GPU")
    script = ROOT / "examples/python/torch_pipeline.py"
    assert "Triton loaded: True" in subprocess.check_output(
        [sys.executable, "-B", script, library_path], text=True
    )
