"""The shared library as another language sees it, through the example's ctypes binding."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples/python"))
from gridfold_ctypes import GridfoldError, Library, Output, Program, capsule_pointer, is_capsule  # noqa: E402

SCAN = "input xs: i64[n]\nys = scanl1(xs, add)\noutput ys"
needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="this NumPy lacks DLPack 1's read-only flag"
)


def shared(library, array):
    """The array's memory, with gridfold as its producer."""
    return Output(library, library.borrow(array, None), (1, 0))


class Edited:
    """A DLPack 1 producer that sets one 32-bit word of its tensors."""

    def __init__(self, output, offset, value):
        self.output, self.offset, self.value = output, offset, value
        self.__dlpack_device__ = output.__dlpack_device__

    def __dlpack__(self, **options):
        capsule = self.output.__dlpack__(**options)
        tensor = capsule_pointer(capsule, b"dltensor_versioned")
        ctypes.c_uint32.from_address(tensor + self.offset).value = self.value
        return capsule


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
    program.run([xs[::-1]], [ys])
    assert ys.tolist() == [4, 10, 22]
    with pytest.raises(GridfoldError, match="must be row-major"):
        program.run([xs], [ys[::-1]])
    program.run([xs], [xs])
    assert xs.tolist() == [12, 18, 22]


def test_numpy_takes_the_outputs_that_gridfold_allocates(library_path):
    library = Library(library_path)
    program = Program(library, "input xs: i64[n]\nys = scanl1(xs, add)\ntotal = sum(xs)\noutput ys, total")
    outputs = program.start([library.borrow(np.array([1, 2, 3]), None)]).outputs()
    assert [np.from_dlpack(output).tolist() for output in outputs] == [[1, 3, 6], 6]


@needs_dlpack_1
def test_a_read_only_numpy_array_is_an_input_and_no_output(library_path):
    program = Program(Library(library_path), SCAN)
    xs, ys = np.array([1, 2, 3]), np.zeros(3, np.int64)
    xs.flags.writeable = False
    program.run([xs], [ys])
    assert ys.tolist() == [1, 3, 6]
    with pytest.raises(GridfoldError, match="output ys: its memory is read-only"):
        program.run([ys], [xs])
    assert xs.tolist() == [1, 2, 3]


@needs_dlpack_1
def test_outputs_reach_numpy_writeable(library_path):
    library = Library(library_path)
    xs = np.array([1, 2, 3])
    (output,) = Program(library, SCAN).start([library.borrow(xs, None)]).outputs()
    np.from_dlpack(output)[0] = 7
    assert np.from_dlpack(output).tolist() == [7, 3, 6]
    xs.flags.writeable = False
    assert not np.from_dlpack(shared(library, xs)).flags.writeable


def test_a_versioned_tensors_flags_and_major_version_are_heeded(library_path):
    library = Library(library_path)
    program = Program(library, SCAN)
    xs, ys = np.array([1, 2, 3]), np.zeros(3, np.int64)
    read_only = Edited(shared(library, xs), offset=24, value=1)
    program.run([read_only], [shared(library, ys)])
    assert ys.tolist() == [1, 3, 6]
    with pytest.raises(GridfoldError, match="read-only"):
        program.run([ys], [read_only])
    with pytest.raises(GridfoldError, match="DLPack 2.0"):
        program.run([Edited(shared(library, xs), offset=0, value=2)], [ys])


@pytest.mark.parametrize(
    ("max_version", "name"),
    [
        (None, b"dltensor"),
        ((0, 8), b"dltensor"),
        ((1, 0), b"dltensor_versioned"),
        ((2, 1), b"dltensor_versioned"),
    ],
)
def test_a_capsule_suits_its_consumer_and_is_released_if_unused(library_path, max_version, name):
    library = Library(library_path)
    xs, other = np.array([1, 2, 3]), shared(library, np.array([4]))
    references = sys.getrefcount(xs)
    capsule = shared(library, xs).__dlpack__(max_version=max_version)
    np.from_dlpack(other)
    assert is_capsule(capsule, name)
    assert sys.getrefcount(xs) == references + 1
    del capsule
    np.from_dlpack(other)
    assert sys.getrefcount(xs) == references


def test_an_output_is_not_copied_or_moved_in_silence(library_path):
    output = shared(Library(library_path), np.array([1]))
    for request in ({"copy": True}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            output.__dlpack__(**request)


def test_the_pytorch_example_agrees_with_pytorch(library_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has no GPU")
    script = ROOT / "examples/python/torch_pipeline.py"
    assert "Triton loaded: True" in subprocess.check_output(
        [sys.executable, "-B", script, library_path], text=True
    )
