"""Tracing, calls, results and errors, on the CPU back end."""

import array
import gc
import inspect
import subprocess
import sys
import threading
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import gridfold as gf
import numpy as np
import pytest
from arrays import check

double = gf.jit(lambda x: x * 2)
running = gf.jit(lambda x: gf.scanl1(x, gf.add))
needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="this NumPy lacks DLPack 1's read-only flag"
)


def next_line():
    return f"test_calls.py:{inspect.currentframe().f_back.f_lineno + 1}: "


def counted(f, **options):
    traces = []

    def noting(*args):
        traces.append(args)
        return f(*args)

    return gf.jit(noting, backend="interpreter", **options), traces


def test_a_new_shape_needs_a_trace_only_if_its_rank_or_its_ones_change():
    f, traces = counted(lambda x, y: (x - y).sum(-1))
    for shapes, count in [
        (((3, 4), (3, 4)), 1),
        (((5, 5), (5, 5)), 1),
        (((0, 2), (0, 2)), 1),
        (((3, 4), (3, 1)), 2),
        (((7, 2), (7, 1)), 2),
        (((3, 4), (4,)), 3),
    ]:
        x, y = (np.random.default_rng(1).integers(9, size=shape) for shape in shapes)
        check(f(x, y), (x - y).sum(-1))
        assert len(traces) == count
    f(x.astype("int8"), y)
    f.trace(gf.Spec((9, 9), int), y)
    assert len(traces) == 4


def test_numbers_are_traced_and_other_objects_are_static():
    f, traces = counted(lambda x, k, g, mode: g(x) * k if mode == "times" else x)
    x = np.float32([1, 4])
    for k in (2.0, 3.0):
        check(f(x, k, gf.sqrt, "times"), np.sqrt(x) * np.float32(k))
    assert len(traces) == 1
    check(f(x, 2.0, gf.abs, "times"), x * 2)
    check(f(x, 2.0, gf.abs, None), x)


def test_static_arguments_that_are_equal_in_python_are_told_apart():
    f = gf.jit(lambda x, k: x * k, static_argnames="k", backend="interpreter")
    x = np.int8([1])
    assert [f(x, k).dtype for k in (1, 1.0, 1)] == [gf.int8, gf.float64, gf.int8]
    assert [np.signbit(f(x, k).item()) for k in (0.0, -0.0)] == [False, True]
    g = gf.jit(lambda x, axis=(0,): x.sum(axis), static_argnames=["axis"], backend="interpreter")
    assert [g(np.ones((2, 3)), **options).shape for options in ({}, {"axis": (1,)}, {"axis": [0, 1]})] == [
        (3,),
        (2,),
        (),
    ]


def test_arguments_and_results_keep_their_structure():
    Pair = namedtuple("Pair", "low high")

    @gf.jit(backend="interpreter")
    def f(bounds, *rest, scale=2, **named):
        return {"z": Pair(bounds.low * scale, None), "a": [rest[0][1] + named["table"]["b"], 1.5]}

    x = np.int64([1, 2])
    result = f(Pair(x, x), [x, x + 1], table={"b": x, "a": -x})
    assert list(result) == ["z", "a"] and result["z"].high is None
    check([result["z"].low, *result["a"]], [2 * x, 2 * x + 1, np.float64(1.5)])


def test_methods_nested_calls_and_closures():
    table, weights = np.arange(100.0), [1, 2, 1]

    class Model:
        @gf.jit(backend="interpreter")
        def apply(self, i):
            return running(double(gf.asarray(table)[i])) * weights + double(np.float64(1))

    model = Model()
    check(model.apply(np.int32([1, 2, 3])), np.float64([4, 14, 14]))
    table[:] = 0
    check(model.apply(np.int32([1, 2, 3])), np.float64([4, 14, 14]))


def test_parameters_may_have_any_name():
    f = gf.jit(
        lambda input, out, stream, größe, result: input + out + stream + größe + result, backend="interpreter"
    )
    assert f(np.ones(2), out=1, stream=2, größe=3, result=4).tolist() == [11, 11]


def unaligned():
    return np.frombuffer(b"\0" + np.float64([1, 2, 3]).tobytes(), "f8", offset=1)


@pytest.mark.parametrize(
    "x",
    [
        [1.0, 2, 3],
        np.float64([3, 2, 1])[::-1],
        np.float64([[1, 0], [2, 0], [3, 0]])[:, 0],
        np.float64([1, 2, 3]).astype(">f8"),
        np.array([(0, 1), (0, 2), (0, 3)], "u1, f8")["f1"],
        unaligned(),
        array.array("d", [1, 2, 3]),
        gf.asarray([1, 2, 3], dtype=gf.float64),
    ],
)
def test_any_array_on_the_host_is_an_input(x):
    check(running(x), np.float64([1, 3, 6]))


def test_a_pandas_column_is_an_input():
    check(running(pytest.importorskip("pandas").Series([1.0, 2.0])), np.float64([1, 3]))


@pytest.mark.parametrize(
    ("x", "saying"),
    [
        (np.ones(2, complex), "complex128"),
        (np.array(["a"]), "no element type"),
        (np.array(["2020-01-01"], "M8[D]"), "no element type"),
        (np.ma.array([1, 2], mask=[0, 1]), "mask"),
        (2**70, "does not fit"),
        ("text", "must return an array|expected an array"),
        ({1, 2}, "unhashable"),
    ],
)
def test_what_is_no_array_is_refused(x, saying):
    with pytest.raises((gf.Error, TypeError), match=saying):
        gf.jit(lambda x: gf.asarray(x))(x)


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(RecursionError):
        double(loop)


def test_nothing_is_copied_or_kept():
    x = np.arange(3.0)
    assert np.shares_memory(np.asarray(gf.asarray(x)), x)
    references, result = sys.getrefcount(x), double(x)
    assert sys.getrefcount(x) == references
    assert np.shares_memory(np.asarray(result), np.from_dlpack(result))
    assert not np.shares_memory(np.asarray(gf.jit(lambda x: x)(x)), x)
    capsule = gf.asarray(x).__dlpack__(max_version=(1, 0))
    assert "dltensor_versioned" in repr(capsule) and sys.getrefcount(x) == references + 1
    del capsule
    assert sys.getrefcount(x) == references


def test_a_function_that_is_dropped_is_freed():
    f = gf.jit(lambda x: x + 1, backend="interpreter", policy=lambda *_: None)
    f(np.ones(2))
    gone = weakref.ref(f)
    del f
    gc.collect()
    assert gone() is None


def test_a_result_behaves_as_an_array():
    y, total = gf.jit(lambda x: (x * 2, x.sum()))(np.int32([[1, 2]]))
    assert (y.shape, y.ndim, y.size, len(y), y.device) == ((1, 2), 2, 2, 1, "cpu")
    assert y.dtype == gf.int32 and y.dtype == np.int32 and np.dtype(y.dtype) == "int32"
    assert repr(y) == "Array([[2, 4]], dtype=int32)" and y[0, 1] == 4 and y.tolist() == [[2, 4]]
    assert (int(total), float(total), f"{total:03d}", [0, 1, 2, 7][total]) == (3, 3.0, "003", 7)
    assert total == 3 and total < 4 and not hasattr(y, "__cuda_array_interface__")
    assert np.asarray(y, dtype="f4").dtype == "f4" and y.view(gf.uint32).dtype == gf.uint32
    with pytest.raises(BufferError):
        y.__dlpack__(dl_device=(2, 0), copy=False)


def test_bfloat16_goes_in_and_out():
    halves = gf.asarray(np.uint16([0x3FC0, 0xC000])).view(gf.bfloat16)
    assert double(halves).dtype == gf.bfloat16 and double(halves).tolist() == [3, -4]


def test_out_writes_into_the_callers_arrays():
    x, y, total = np.int64([1, 2, 3]), np.zeros(3, "i8"), np.zeros((), "i8")
    assert running(x, out=y) is y and y.tolist() == [1, 3, 6]
    running(y, out=y)
    assert y.tolist() == [1, 4, 10]
    both = gf.jit(lambda x: {"z": -x, "a": x.sum()})
    both(x, out={"a": total, "z": y})
    assert (y.tolist(), total) == ([-1, -2, -3], 6)
    kept = gf.jit(lambda x: x[x > 1])(x, out=y)
    assert kept.tolist() == [2, 3] and np.shares_memory(np.asarray(kept), y)
    with pytest.raises(gf.ArgumentError, match="structure"):
        both(x, out={"b": total, "z": y})


def read_only():
    return np.frombuffer(bytes(24))


@pytest.mark.parametrize(
    ("out", "saying"),
    [
        (np.zeros(4), r"expected f64\[3\]"),
        (np.zeros(3, "f4"), "expected f64"),
        (np.zeros(6)[::2], "row-major"),
        (np.zeros(3, ">f8"), "in place"),
        (read_only(), "read-only"),
        ([0.0, 0.0, 0.0], "takes arrays"),
        ((np.zeros(3), np.zeros(3)), "structure"),
        ("text", "out"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused(out, saying):
    with pytest.raises(gf.Error, match=saying):
        double(np.ones(3), out=out)


@needs_dlpack_1
def test_only_what_came_in_read_only_goes_out_so():
    assert np.from_dlpack(double(read_only())).flags.writeable
    assert not np.from_dlpack(gf.asarray(read_only())).flags.writeable
    assert np.from_dlpack(gf.asarray(read_only()), copy=True).flags.writeable


def test_an_if_says_where_it_is_and_what_to_write():
    @gf.jit
    def f(x):
        global place
        place = next_line()
        return x if x.sum() > 0 else -x

    with pytest.raises(gf.ProgramError, match="gridfold.where.*gridfold.cond") as caught:
        f(np.ones(2))
    assert place in str(caught.value)


@pytest.mark.parametrize(
    ("f", "saying"),
    [
        (lambda x: [x for _ in range(x.shape[0])], "fori_loop"),
        (lambda x: "text", "expected an array"),
        (lambda x: len(x), r"x\.shape\[0\]"),
        (lambda x: np.asarray(x), "gridfold's functions"),
        (lambda x: x.__setitem__(0, 1), r"x\.at"),
        (lambda x: x << 1, "works on integers"),
        (lambda x: x.sum(3), "axis 3"),
        (lambda x: x.sum(x.shape[0]), "static_argnames"),
        (lambda x: gf.int8(x) + 300, "300 does not fit"),
        (lambda x: gf.ones(2) + gf.ones(3), "do not broadcast"),
        (lambda x: gf.fold(x, 0, lambda a, b: (a, b)), "structure"),
        (lambda x: gf.map(lambda v: (x * v).sum(), x), "do not nest"),
        (lambda x: gf.while_loop(lambda s: s > 0, lambda s: s, x), "any or all"),
    ],
)
def test_a_mistake_names_its_line(f, saying):
    with pytest.raises(gf.Error, match=f"test_calls.py:{f.__code__.co_firstlineno}: .*{saying}"):
        gf.jit(f)(np.ones(3))


def test_a_shape_error_and_a_fault_name_their_lines():
    places = []

    @gf.jit
    def f(x, y, i):
        places.append(next_line())
        z = x + y
        places.append(next_line())
        return z[i] * 2

    with pytest.raises(gf.ShapeError, match=r"\[3\] and \[4\]") as caught:
        f(np.ones(3), np.ones(4), 0)
    assert places[0] in str(caught.value)
    with pytest.raises(gf.Fault, match="the index is 7") as caught:
        f(np.ones(3), np.ones(3), 7)
    assert places[1] in str(caught.value)
    started = f.start(np.ones(3), np.ones(3), 7)
    with pytest.raises(gf.Fault):
        started.outputs()
    assert f.start(np.ones(3), np.ones(3), 2).outputs() == 4


def test_a_fault_in_another_file_names_that_file(tmp_path):
    helpers = {}
    exec(compile("\ndef share(x):\n    return 12 // x", "helpers.py", "exec"), helpers)
    with pytest.raises(gf.Fault, match="^helpers.py:3: .*division by zero"):
        gf.jit(lambda x: helpers["share"](x) + 1)(np.int32([1, 0]))


def test_operations_and_tracers_work_only_within_their_trace():
    leaked = []
    gf.jit(lambda x: leaked.append(x) or x).trace(np.ones(2))
    with pytest.raises(gf.ProgramError, match="@gridfold.jit"):
        gf.sum(np.ones(2))
    with pytest.raises(gf.ProgramError, match="another program"):
        gf.jit(lambda x: x + leaked[0])(np.ones(2))


@pytest.mark.parametrize("options", [{"backend": "tpu"}, {"policy": "nonesuch"}, {"static_argnames": "y"}])
def test_a_wrong_option_is_refused_at_once(options):
    with pytest.raises(gf.ArgumentError):
        gf.jit(lambda x: x, **options)


def test_threads_share_one_trace():
    f, traces = counted(lambda x: x.cumsum())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: f(np.ones(n))[-1], range(2, 60))) == list(range(2, 60))
    assert len(traces) == 1


def test_the_gil_is_released_during_a_call():
    """The call ends only once this thread has written to its input."""
    spin = gf.jit(
        lambda flag: gf.while_loop(lambda s: flag[s % 2] == 0, lambda s: s + 1, 0), backend="interpreter"
    )
    flag = np.zeros(2, "i8")
    assert spin(flag + 1) == 0
    spin = spin.with_options(backend="cpu")
    thread = threading.Thread(target=spin, args=[flag], daemon=True)
    thread.start()
    thread.join(0.3)
    assert thread.is_alive()
    flag[:] = 1
    thread.join()


def test_importing_it_imports_no_framework_and_exit_is_clean():
    script = """
import sys, gridfold as gf
assert not {"numpy", "torch", "jax", "cupy", "pandas"} & set(sys.modules)
import numpy as np
kept = np.from_dlpack(gf.jit(lambda x: x + 1)(np.ones(3))), gf.asarray(np.ones(3)).__dlpack__()
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
