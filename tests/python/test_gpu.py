"""PyTorch, CuPy and JAX in one process with gridfold: streams, graphs, memory and the laboratory."""

import gc
import os
import resource
import weakref

import gridfold as gf
import numpy as np
import pytest
from conftest import ROOT

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = pytest.mark.skipif(gf.gpu_count() == 0, reason="this machine has no GPU")

N = 100_003
SUMS = np.arange(1, N + 1)
#: Cycles, for about 50 ms. Work that ignored its stream would run ahead of this.
DELAY = 100_000_000
running = gf.jit(lambda x: gf.scanl1(x, gf.add))
add = gf.jit(lambda *xs: sum(xs[1:], xs[0]))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jnp():
    if pytest.importorskip("jax").default_backend() != "gpu":
        pytest.skip("this JAX has no GPU support")
    return pytest.importorskip("jax.numpy")


def warm(f, *arguments):
    f.prepare(*arguments)
    f(*arguments).wait()


def ones(torch):
    x = torch.ones(N, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    return x


def delay(torch, address):
    with torch.cuda.stream(torch.cuda.ExternalStream(address) if address else torch.cuda.default_stream()):
        torch.cuda._sleep(DELAY)


def test_a_call_is_ordered_on_torchs_current_stream_and_does_not_wait(torch):
    x = ones(torch)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            warm(running, x)
            (torch.from_dlpack(running(x.fill_(1))) + 0).sum().item()
            torch.cuda._sleep(10 * DELAY)
            y = torch.from_dlpack(running(x.fill_(2))) + 0
            assert not stream.query()
            assert np.array_equal(y.cpu().numpy(), 2 * SUMS)


def test_a_result_is_ready_on_any_consumers_stream(torch, cupy, jnp):
    x = ones(torch)
    warm(running, x)
    takers = (
        lambda y: torch.from_dlpack(y).cpu().numpy(),
        lambda y: torch.as_tensor(y, device="cuda").cpu().numpy(),
        lambda y: cupy.from_dlpack(y).get(),
        lambda y: cupy.asarray(y).get(),
        lambda y: np.asarray(jnp.from_dlpack(y) + 0),
        np.asarray,
    )
    for value, take in enumerate(takers, 2):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(DELAY)
            y = running(x.fill_(value))
        with cupy.cuda.Stream(non_blocking=True):
            assert np.array_equal(take(y), value * SUMS), value


def test_three_frameworks_on_streams_of_their_own_meet_in_one_call(torch, cupy, jnp):
    a, b, z = ones(torch), cupy.ones(N, "i4"), cupy.zeros(N, "i4")
    c = jnp.ones(N, "int32")
    warm(add, a, b, c)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True) as theirs:
        delay(torch, theirs.ptr)
        b.fill(20)
        assert np.array_equal(np.asarray(add(a.fill_(1), b, c * 300)), np.full(N, 321))
        torch.cuda._sleep(DELAY)
        add(a.fill_(2), b, c, out=z)
        b.fill(0)
        assert np.array_equal(z.get(), np.full(N, 23))


def test_a_result_outlives_its_cupy_stream(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        result = running(cupy.ones(N, "i4"))
        taken = cupy.from_dlpack(running(result))
        stream.synchronize()
    del stream
    gc.collect()
    assert np.array_equal(result, SUMS) and taken[1] == 3
    del result, taken
    gf.trim()


def test_a_stream_can_be_named(torch):
    x, stream = ones(torch), torch.cuda.Stream()
    warm(running, x)
    for value, name in ((2, stream), (3, stream.cuda_stream)):
        torch.cuda._sleep(DELAY)
        assert np.array_equal(running(x.fill_(value), stream=name), value * SUMS)


def test_torch_cannot_reuse_an_input_that_a_side_stream_will_read(torch):
    x, y = ones(torch), ones(torch)
    warm(running, x)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        running(x, out=y)
    del x
    torch.full((N,), 7, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    assert np.array_equal(y.cpu().numpy(), SUMS)


@pytest.mark.parametrize("is_warm", [False, True])
def test_torch_captures_calls_and_replays_them(torch, is_warm):
    x, y, at = ones(torch), ones(torch), torch.tensor([0, -1], device="cuda")
    scan, pick = gf.jit(lambda x: gf.scanl1(x, gf.add)), gf.jit(lambda x, at: x[at] + np.int32([10, 20]))
    if is_warm:
        pick(scan(x), at)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scan(x, out=y)
        ends = pick(y, at)
        doubled = torch.from_dlpack(scan(x * 1)) * 2
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        assert ends.tolist() == [value + 10, value * N + 20]
        assert np.array_equal(doubled.cpu().numpy(), 2 * value * SUMS)


def test_a_custom_operator_is_captured_under_torch_compile(torch):
    operator = running.torch_op()
    compiled = torch.compile(lambda x: operator(x + 1) * 2, mode="reduce-overhead", fullgraph=True)
    for value in range(4):
        assert np.array_equal(compiled(ones(torch) * value).cpu().numpy(), 2 * (value + 1) * SUMS)


def test_cupy_captures_a_blocking_stream(cupy):
    x, y = cupy.ones(N, "i4"), cupy.zeros(N, "i4")
    earlier = running(x)
    with cupy.cuda.Stream(non_blocking=False) as stream:
        stream.begin_capture()
        running(x, out=y)
        del earlier
        stream.end_capture().launch()
        stream.synchronize()
    assert np.array_equal(y.get(), SUMS)


def test_host_pinned_and_managed_memory(torch, cupy):
    on_gpu, x = running.with_options(backend="cuda"), torch.ones(N, dtype=torch.int32)
    for given in (x, x.pin_memory(), x.numpy()):
        result = on_gpu(given)
        assert result.device == "cuda:0" and np.array_equal(result, SUMS)
    result = running.with_options(backend="cpu")(x.cuda())
    assert result.device == "cpu" and np.array_equal(result, SUMS)
    managed = cupy.ndarray(N, "i4", cupy.cuda.malloc_managed(4 * N))
    managed.fill(1)
    assert np.array_equal(running(managed), SUMS)
    lent = weakref.ref(managed)
    del managed
    gf.trim()
    assert lent() is None


def test_memory_does_not_grow_over_100000_calls(torch, cupy, jnp):
    arrays = torch.ones(1000, device="cuda"), cupy.ones(1000, "f4"), jnp.ones(1000)
    side, out = torch.cuda.Stream(), torch.empty(1000, device="cuda")
    warm(running, out)

    def use_after(rounds):
        for _ in range(rounds):
            for x in arrays:
                running(x)
            running(arrays[0], out=out)
            with torch.cuda.stream(side):
                torch.from_dlpack(running(arrays[0] * 2))
        torch.cuda.synchronize()
        running(out).wait()
        with open("/proc/self/statm") as file:
            resident = int(file.read().split()[1]) * resource.getpagesize()
        return np.array([resident, gf.memory_usage().reserved, torch.cuda.memory_reserved()])

    before = use_after(2_000)
    growth = use_after(20_000) - before
    print(f"growth over 100,000 calls, in bytes, of the host, gridfold's pool and PyTorch's: {growth}")
    # Any one object for each call would take more.
    assert (growth < 3 * 2**20).all()


def test_a_callback_fills_a_foreign_calls_result(cupy):
    def halve(operands, result, stream):
        cupy.divide(cupy.from_dlpack(operands[0]), 2, out=cupy.from_dlpack(result))

    f = gf.jit(lambda x: gf.foreign("halve", [x + 1], x).sum(), callbacks={"halve": halve})
    assert f(cupy.full(10, 7, "f4")) == 40


def test_the_occupancy_of_a_cupy_kernel_is_the_drivers(cupy):
    raw = cupy.RawKernel('extern "C" __global__ void k(float *x) { x[threadIdx.x] *= 2; }', "k")
    kernel = gf.kernel(raw)
    assert kernel.attributes.resources.registers == raw.num_regs
    wanted = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(raw.kernel.ptr, 128, 20_000)
    assert kernel.residency(128, 20_000).occupancy.active_blocks == wanted
    assert gf.kernel(raw, "t4").best_block().min_grid == 40


def test_sweeps_of_a_function_and_of_a_kernel_of_ones_own(tmp_path):
    total, steps = gf.jit(lambda x: x.sum(dtype=x.dtype)), []
    narrow = {"blocks": [128, 256], "items": [4], "repeats": 2}
    sweep = total.sweep(
        gf.Spec(2**20), into=tmp_path / "s.json", progress=lambda *step: steps.append(step), **narrow
    )
    assert steps[-1][1] == steps[-1][2] and all(row["correct"] for row in sweep.table())
    assert gf.Sweep.load(tmp_path / "s.json").score("throughput").worst >= 1

    parameters = {"ADDERS": [1, 32]}
    own = gf.OwnKernel(
        ROOT / "examples/own_sum.cu",
        ["xs", "n", "total=0"],
        parameters=parameters,
        items_macro="ITEMS",
        strides=True,
        smem="4 * block",
    )
    sweep = gf.compile(ROOT / "examples/own_sum.gf").sweep(n=1e5, kernel=own, **narrow)
    assert [row["ADDERS"] for row in sweep.best()] == ["1", "32"]
