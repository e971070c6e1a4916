"""gridfold on a GPU, beside PyTorch, CuPy and JAX. Each test is skipped where its framework is missing."""

import os
import sys
import weakref

import numpy as np
import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "examples/python"))
from gridfold_ctypes import GridfoldError, Library, Program  # noqa: E402

SCAN = "input xs: i32[n]\nys = scanl1(xs, add)\noutput ys"
N = 100_003
SUMS = np.arange(1, N + 1)


@pytest.fixture
def library(library_path):
    library = Library(library_path)
    try:
        library.create("device", "gf_device_open", 0)
    except GridfoldError:
        pytest.skip("this machine has no GPU")
    return library


@pytest.fixture
def torch(library):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(library):
    return pytest.importorskip("cupy")


def test_torch_captures_a_first_run_and_replays_it(library, torch):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    xs, ys = torch.zeros(2, N, dtype=torch.int32, device="cuda")
    program = Program(library, SCAN, 0, stream.cuda_stream)
    with torch.cuda.graph(graph, stream=stream):
        program.start(*([library.borrow(t, stream.cuda_stream)] for t in (xs, ys)))
    for value in (1, 2):
        xs.fill_(value)
        graph.replay()
        assert np.array_equal(ys.cpu().numpy(), value * SUMS)


def test_torch_takes_an_output_during_a_capture(library, torch):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    xs = torch.ones(N, dtype=torch.int32, device="cuda")
    outputs = (
        Program(library, SCAN, 0, stream.cuda_stream)
        .start([library.borrow(xs, stream.cuda_stream)])
        .outputs()
    )
    with torch.cuda.graph(graph, stream=stream):
        doubled = torch.from_dlpack(outputs.pop()) * 2
    # This would take the output's memory, if the graph did not keep it.
    Program(library, SCAN, 0).start([library.borrow(xs * 5, 1)]).wait()
    graph.replay()
    assert np.array_equal(doubled.cpu().numpy(), 2 * SUMS)


def test_torch_cannot_reuse_an_input_that_a_queued_kernel_will_read(library, torch):
    stream = torch.cuda.Stream()
    program = Program(library, SCAN, 0, stream.cuda_stream)
    xs, ys = (torch.ones(N, dtype=torch.int32, device="cuda") for _ in range(2))
    program.run([xs], [ys])
    ys.fill_(7)
    arrays = [[library.borrow(t, stream.cuda_stream)] for t in (xs, ys)]
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1_000_000_000)
    program.start(*arrays)
    del xs, arrays
    torch.full((N,), 7, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    assert np.array_equal(ys.cpu().numpy(), SUMS)


def test_pinned_and_plain_host_tensors_are_inputs_on_a_gpu(library, torch):
    ones = torch.ones(N, dtype=torch.int32)
    for xs in (ones, ones.pin_memory(), ones.numpy()):
        ys = torch.zeros(N, dtype=torch.int32, device="cuda")
        Program(library, SCAN, 0).run([xs], [ys])
        assert np.array_equal(ys.cpu().numpy(), SUMS)


def test_a_blocking_cupy_stream_is_captured_while_default_stream_arrays_come_and_go(library, cupy):
    xs, ys = cupy.ones(N, cupy.int32), cupy.zeros(N, cupy.int32)
    outputs = Program(library, SCAN, 0).start([library.borrow(xs, 1)]).outputs()
    stream = cupy.cuda.Stream(non_blocking=False)
    program = Program(library, SCAN, 0, stream.ptr)
    with stream:
        stream.begin_capture()
        program.start(*([library.borrow(t, stream.ptr)] for t in (xs, ys)))
        cupy.from_dlpack(outputs.pop())
        graph = stream.end_capture()
        graph.launch()
    stream.synchronize()
    assert np.array_equal(ys.get(), SUMS)


def test_managed_cupy_arrays_run_on_the_gpu_and_are_given_back(library, cupy):
    xs, ys = (cupy.ndarray(N, cupy.int32, cupy.cuda.malloc_managed(4 * N)) for _ in range(2))
    xs.fill(1)
    Program(library, SCAN, 0).run([xs], [ys])
    assert np.array_equal(ys.get(), SUMS)
    lent = weakref.ref(xs)
    del xs
    assert lent() is None


def test_jax_arrays_go_in_and_out(library):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU support")
    xs = jax.numpy.ones(N, "int32")
    (output,) = Program(library, SCAN, 0).start([library.borrow(xs, 1)]).outputs()
    assert np.array_equal(jax.dlpack.from_dlpack(output), SUMS)
