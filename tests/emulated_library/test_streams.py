"""The Python package on the emulator, beside a framework that has CuPy's interface.

This loads another library in place of the build's, so it needs a process of its own.
"""

import ctypes
import gc
import sys
import types
import weakref
from ctypes import c_bool, c_size_t, c_void_p

import numpy as np
import pytest
from conftest import PREFIX

if "gridfold" in sys.modules:
    pytest.skip("the build's own library is in use", allow_module_level=True)
# The emulator's kernels take the C++ library from the process.
library = ctypes.CDLL(str(PREFIX / "emulated/libgridfold.so"), ctypes.RTLD_GLOBAL)
import gridfold as gf  # noqa: E402


def machine(name, result, *parameters):
    return ctypes.CFUNCTYPE(result, *parameters)((f"gf_emulated_{name}", library))


create_stream, destroy_stream = machine("create_stream", c_void_p), machine("destroy_stream", None, c_void_p)
synchronize, is_idle = machine("synchronize", None, c_void_p), machine("is_idle", c_bool, c_void_p)
allocate, clear = (
    machine("allocate", c_void_p, c_size_t),
    machine("clear", None, c_void_p, c_size_t, c_void_p),
)
begin_capture, end_capture = (
    machine("begin_capture", None, c_void_p),
    machine("end_capture", c_void_p, c_void_p),
)
replay, destroy_graph = (
    machine("replay", c_bool, c_void_p, c_void_p),
    machine("destroy_graph", None, c_void_p),
)
pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stream:
    """The emulator throws if one is used after its last reference has gone."""

    def __init__(self):
        self.ptr = create_stream()
        weakref.finalize(self, destroy_stream, self.ptr).atexit = False

    def __enter__(self):
        entered.append(self)
        return self

    def __exit__(self, *_):
        entered.pop()


entered = [types.SimpleNamespace(ptr=0)]


class Tensor:
    """In the emulator's memory, which `values` shows. It is a producer that has no current stream."""

    def __init__(self, values):
        values = np.asarray(values, "i4")
        self.address = allocate(values.nbytes)
        self.values = np.ndarray(
            values.shape, "i4", (ctypes.c_char * values.nbytes).from_address(self.address)
        )
        self.values[...] = values
        self.streams = []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        self.streams.append(stream)
        capsule = self.values.__dlpack__()
        # The device's type follows the address.
        ctypes.c_int32.from_address(pointer_in(capsule, b"dltensor") + 8).value = 2
        return capsule


class Streamed(Tensor):
    def touch(self):
        """Unfinished work on the current stream."""
        clear(self.address, 0, entered[-1].ptr)
        return self


cuda = types.SimpleNamespace(get_current_stream=lambda _: entered[-1])
sys.modules["cupy"] = types.SimpleNamespace(ndarray=Streamed, cuda=cuda)

running = gf.jit(lambda x: gf.scanl1(x, gf.add), quick_start=False)
add = gf.jit(lambda x, y: x + y, quick_start=False)
pick = gf.jit(lambda x, i: x[i], quick_start=False)


def test_a_call_goes_on_the_current_stream_and_does_not_wait():
    x = Streamed([1, 2, 3])
    with Stream() as first:
        y = running(x)
        assert y.device == "cuda:0" and not is_idle(first.ptr)
    with Stream() as second:
        z = running(y)
        assert not is_idle(second.ptr) and z.__cuda_array_interface__["stream"] == second.ptr
        z.wait()
    assert is_idle(first.ptr) and is_idle(second.ptr)
    assert (y.tolist(), z.tolist()) == ([1, 3, 6], [1, 4, 10])
    assert running(x).__cuda_array_interface__["stream"] == 1


def test_slices_with_constant_ends_cannot_fault_and_so_do_not_wait():
    smooth = gf.jit(lambda u: u[:-2, 1:-1] + u[2:, 1:-1] + u[1:][1:, 2:], quick_start=False)
    u = Streamed(np.arange(20).reshape(4, 5))
    with Stream() as stream:
        result = smooth(u)
        assert not is_idle(stream.ptr)
    assert np.array_equal(result, smooth.__wrapped__(u.values))


def test_other_producers_are_told_the_stream():
    x, plain = Streamed([1, 2]), Tensor([10, 20])
    with Stream() as stream:
        assert add(plain, x).tolist() == [11, 22]
    assert add(plain, np.int32([1, 1])).tolist() == [11, 21]
    assert plain.streams == [stream.ptr, 1]


def test_a_named_stream_is_ordered_with_the_current_one_both_ways():
    x, y, named = Streamed([1, 2]), Streamed([0, 0]), Stream()
    with Stream() as current:
        running(x.touch(), out=y, stream=named)
        synchronize(named.ptr)
        assert is_idle(current.ptr)
        running(x, out=y, stream=named.ptr)
        synchronize(current.ptr)
        assert is_idle(named.ptr)
    assert y.values.tolist() == [1, 3]


@pytest.mark.parametrize("make", [running, gf.asarray, lambda x: running(x).view(gf.uint32)])
def test_a_consumers_stream_waits_and_lasts_as_long_as_its_tensor(make):
    with Stream() as producer:
        y = make(Streamed([1, 2]).touch())
    with Stream() as consumer:
        capsule = y.__dlpack__(stream=consumer.ptr, max_version=(1, 0))
    synchronize(consumer.ptr)
    assert is_idle(producer.ptr)
    streams = weakref.ref(producer), weakref.ref(consumer)
    del producer, consumer, y
    assert streams[1]() is not None
    del capsule
    gf.trim()
    assert [stream() for stream in streams] == [None, None]


def test_an_input_on_a_side_stream_is_held_until_its_work_has_finished():
    x = Streamed([1, 2])
    counts = [sys.getrefcount(x.values)]
    running(x)
    counts.append(sys.getrefcount(x.values))
    with Stream():
        y = running(x)
        counts.append(sys.getrefcount(x.values))
        y.tolist()
        running._call((x,), {"out": x}, gf._core.Manner.OPERATOR)
    counts.append(sys.getrefcount(x.values))
    assert [count - counts[0] for count in counts] == [0, 0, 1, 0]


def test_calls_are_captured_even_if_they_are_first_or_can_fault():
    x, y, i = Streamed([1, 2, 3]), Streamed([0, 0, 0]), Streamed([-1])
    shifted = gf.jit(lambda x: x + np.int32([10, 20, 30]), quick_start=False)
    with Stream() as stream:
        begin_capture(stream.ptr)
        running(x, out=y)
        last, checked = pick(shifted(y), i), pick.start(x, i)
        graph = end_capture(stream.ptr)
        assert graph
        for value in (1, 2):
            x.values[:] = value
            assert replay(graph, stream.ptr) and last.tolist() == [3 * value + 30]
        i.values[:] = 3
        replay(graph, stream.ptr)
        with pytest.raises(gf.Fault):
            checked.wait()
    destroy_graph(graph)


def test_a_fault_is_raised_by_the_call():
    for options in ({}, {"out": Streamed([0])}):
        with pytest.raises(gf.Fault, match="test_streams.py.*the index is 7"):
            pick(Streamed([1, 2]), Streamed([7]), **options)


def test_arrays_move_only_where_they_must():
    weights = Streamed([1, 2])
    scaled = gf.jit(lambda k: k * gf.asarray(weights), quick_start=False)
    assert scaled(2).device == "cuda:0"
    weights.values[0] = 5
    assert scaled(2).tolist() == [10, 4]
    assert running.with_options(backend="cuda")(np.int32([1, 2])).device == "cuda:0"
    assert running.with_options(backend="interpreter")(weights).device == "cpu"
    assert gf.asarray(np.int32([1, 2]), device="cuda").to_device("cpu").tolist() == [1, 2]
    with pytest.raises(gf.ArgumentError, match="must be on the device"):
        running(weights, out=np.zeros(2, "i4"))
    with pytest.raises(gf.ArgumentError, match="needs a copy"):
        scaled(2).__array__(copy=False)
    swap = gf.compile("input p: (i32, i32)[n]\nq = map(p, ((a, b)) => (b, a))\noutput q", quick_start=False)
    assert [y.tolist() for y in swap((weights, running(weights)))["q"]] == [[5, 7], [5, 2]]


def test_a_callback_gets_arrays_and_the_stream():
    def scan(operands, result, stream):
        running(operands[0], out=result, stream=stream)

    f = gf.jit(lambda x: gf.foreign("scan", [x], x), callbacks={"scan": scan})
    with Stream():
        assert f(Streamed([1, 2, 3])).tolist() == [1, 3, 6]


def test_memory_does_not_grow():
    x, stream = Streamed([1, 2, 3]), Stream()

    def use_after(calls):
        for _ in range(calls):
            running(x).__dlpack__()
            with stream:
                assert running(x).__cuda_array_interface__["shape"] == (3,)
        gf.trim()
        gc.collect()
        return gf.memory_usage().used, sys.getrefcount(x), sys.getrefcount(stream), len(gc.get_objects())

    use_after(5)
    assert use_after(5) == use_after(100)


def test_a_sweep_shows_progress_stops_and_resumes(tmp_path, capsys):
    total, file = gf.jit(lambda x: x.sum(dtype=x.dtype)), tmp_path / "sweep.json"
    options = {"into": file, "blocks": [64, 128], "items": [1], "grids": [1], "repeats": 1}
    stopped = total.sweep(gf.Spec(500, "i32"), progress=lambda *_: False, **options)
    assert not stopped.kernels[0].complete and gf.Sweep.load(file).table() == stopped.table()
    sweep = total.sweep(gf.Spec(500, "i32"), **options)
    assert sweep.kernels[0].complete and "gridfold_sum at 500" in capsys.readouterr().err
    assert {64, 128} <= {row["block"] for row in sweep.table()} and sweep.score(
        sweep.tune(tmp_path / "t")
    ).worst == 1
    assert "launches were timed" in total.plan(gf.Spec(500, "i32"), sweeps=[sweep]).to_html()
    assert total.profile(Streamed([1, 2])).table()[0]["launches"] == 1


def test_a_kernel_of_ones_own_is_swept_from_a_path_and_any_mapping(tmp_path):
    kernel = """extern "C" __global__ void twice(const int *xs, long long n, int *ys) {
      const long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) ys[i] = ADDERS * xs[i];
    }"""
    # As `emulable` in tests/support/laboratory.cpp has it.
    (tmp_path / "own.cu").write_text(
        f"{kernel}\n#define QUOTED(text) #text\n#define VALUE(name) QUOTED(name)\n"
        '__device__ char copy[] = "// A copy for the emulator\\n#define ADDERS " '
        f'VALUE(ADDERS) R"c(\n{kernel})c";'
    )
    parameters = types.MappingProxyType({"ADDERS": [2, 3]})
    own = gf.OwnKernel(tmp_path / "own.cu", ["xs", "n", "ys"], parameters=parameters)
    reference = gf.compile("input xs: i32[n]\nys = map(xs, x => 2 * x)\noutput ys")
    sweep = reference.sweep(n=100, kernel=own, blocks=[64], repeats=1, progress=lambda *_: None)
    assert {(row["ADDERS"], row["correct"]) for row in sweep.table()} == {("2", True), ("3", False)}
