"""PyTorch and JAX, on a GPU if there is one. Each test is skipped where its framework is missing."""

import os
import subprocess
import sys

import gridfold as gf
import numpy as np
import pytest
from conftest import ROOT

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

running = gf.jit(lambda x: gf.scanl1(x, gf.add))
double = gf.jit(lambda x: x * 2)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        yield torch


@pytest.fixture
def jnp():
    return pytest.importorskip("jax.numpy")


def test_torch_tensors_of_each_type_and_layout_go_in_and_out(torch):
    for dtype in (torch.int8, torch.uint8, torch.int64, torch.float16, torch.bfloat16, torch.float32):
        m = torch.arange(24).reshape(4, 6).to(dtype)
        for x in (m, m.T, m[1:, ::2], m[:1].expand(3, 6), m[2, 3], m[:0]):
            y = torch.from_dlpack(double(x))
            assert y.device == x.device and y.dtype == dtype and torch.equal(y, x * 2)
    assert torch.from_dlpack(gf.asarray(m)).data_ptr() == m.data_ptr()
    assert torch.equal(torch.from_dlpack(gf.jit(lambda x: ~x)(m > 3)), m <= 3)


def test_out_is_a_write_that_autograd_knows_of(torch):
    x, weight = torch.ones(3), torch.ones(3, requires_grad=True)
    loss = (x * weight).sum()
    assert running(x, out=x) is x and x.tolist() == [1, 2, 3]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert running(x, out=torch.empty(3)).tolist() == [1, 3, 6]


def test_a_tensor_that_would_lose_its_meaning_is_refused(torch):
    weight = torch.ones(3, requires_grad=True)
    with pytest.raises(gf.ArgumentError, match="detach"):
        double(weight)
    with torch.no_grad():
        assert double(weight).tolist() == [2, 2, 2]
    with pytest.raises(gf.ArgumentError, match="resolve_neg"):
        double(torch.tensor([1j]).conj().imag)
    with pytest.raises(gf.UnsupportedError, match="no element type"):
        double(torch.tensor([1j]))


def test_a_function_may_close_over_a_tensor(torch):
    weights = torch.tensor([1.0, 2.0])
    result = gf.jit(lambda k: k * gf.asarray(weights))(3)
    assert result.tolist() == [3, 6] and result.device.startswith(weights.device.type)


def test_torch_compile_keeps_a_custom_operator_whole(torch):
    @gf.jit
    def spread(x, scale: float = 2.0):
        centred = (x - x.mean(1, keepdims=True)) * scale
        return centred, gf.diff(centred).max(1)

    operator, graphs = spread.torch_op("tests::spread"), []

    def f(x):
        centred, steps = operator(x + 1)
        return centred.sin() + steps[:, None]

    def backend(graph, _):
        graphs.append([str(node.target) for node in graph.graph.nodes])
        return graph

    whole = torch.compile(f, backend=backend, fullgraph=True, dynamic=True)
    for x in (torch.rand(5, 7), torch.rand(9, 3)):
        centred = 2 * (x - x.mean(1, keepdim=True))
        wanted = centred.sin() + centred.diff().amax(1, keepdim=True)
        torch.testing.assert_close(whole(x), wanted)
    assert len(graphs) == 1 and sum("tests.spread" in target for target in graphs[0]) == 1
    torch.testing.assert_close(torch.compile(f, fullgraph=True)(x), wanted)
    torch.library.opcheck(
        torch.ops.tests.spread.default, (x, 3.0), test_utils=("test_schema", "test_faketensor")
    )


def test_an_operators_output_may_have_a_worked_out_or_a_counted_length(torch):
    operator = gf.jit(lambda x, k=2: (gf.scanl(x, 0, gf.add), x[x > k], x[:k])).torch_op()
    x = torch.arange(5)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        results = torch.compile(lambda x: operator(x * 1, 3), backend="aot_eager", fullgraph=True)(x)
    assert [y.tolist() for y in results] == [[0, 0, 1, 3, 6, 10], [4], [0, 1, 2]]


def test_the_example(torch):
    printed = subprocess.check_output(
        [sys.executable, "-B", ROOT / "examples/python/torch_pipeline.py"], text=True
    )
    assert "under torch.compile" in printed


def test_jax_arrays_go_in_and_out(jnp):
    for dtype in ("int32", "float32", "bfloat16"):
        x = jnp.ones(100, dtype) + 1
        y = jnp.from_dlpack(double(x))
        assert y.devices() == x.devices() and y.dtype == x.dtype and (y == 4).all()
        assert np.asarray(double(np.asarray(x))).dtype == x.dtype
    with pytest.raises(gf.ArgumentError, match="cannot be written"):
        double(x, out=x)


def test_one_call_takes_arrays_of_several_frameworks(torch, jnp):
    total = gf.jit(lambda a, b, c: a + b + c)(torch.ones(3), jnp.ones(3), np.ones(3, "f4"))
    assert total.tolist() == [3, 3, 3]
