"""Runs in pieces: streamed, and on the ranks of mpi4py and of torch.distributed."""

import os
import shutil
import subprocess
import sys

import gridfold as gf
import numpy as np
import pytest
from conftest import LOCAL_MPI, ROOT

ON_EACH_RANK = """
import numpy as np, pytest, gridfold as gf
from mpi4py import MPI

world = MPI.COMM_WORLD
program = gf.compile('''input xs: f32[n]
sums = scanl1(stencil_wrap(xs, [2], (a, b, c, d, e) => a + e), add)
kept, total = (filter(xs, x => x > 0.5), sum(xs))
output sums, kept, total''')
xs = np.random.default_rng(1).random(10_007, np.float32)
expected = {name: np.asarray(array) for name, array in program(xs).items()}
for communicator in (world, world.Split(world.rank % 2)):
    own = np.split(xs, [0, 333][3 - communicator.size :])[communicator.rank]
    parts = program.split("n", communicator)(xs=own)
    for name in ("sums", "kept"):
        assert np.array_equal(np.concatenate(communicator.allgather(np.asarray(parts[name]))), expected[name])
    assert np.asarray(parts["total"]) == expected["total"]
for wrong in ({"xs": xs.astype(np.int8)}, {"ys": xs}):
    with pytest.raises(gf.ArgumentError, match="on rank 1"):
        program.split("n", world)(**wrong if world.rank == 1 else {"xs": xs})
print("agrees")
"""


def test_a_limit_streams_a_call():
    xs = np.random.default_rng(1).random(100_000, np.float32)
    program = gf.compile(
        "input xs: f32[n]\nys = scanr1(prescanl(xs, 0, add), max)\nzs = zip(ys, xs)\noutput zs"
    )
    expected = np.asarray(program(xs)["zs"][0])
    assert np.array_equal(np.asarray(program.with_options(device_memory=1 << 16)(xs)["zs"][0]), expected)
    assert np.array_equal(np.asarray(program.split("n")(xs)["zs"][0]), expected)
    with pytest.raises(gf.OutOfMemoryError, match="sort: cannot be split along n"):
        gf.compile("input xs: f32[n]\nys = sum(sort(xs))\noutput ys", device_memory=1 << 16)(xs)


def test_a_traced_function_splits_all_its_equal_sizes():
    sums = gf.jit(lambda xs, ys: gf.cumsum(xs * ys))
    xs = np.arange(100_000) % 7
    assert np.array_equal(np.asarray(sums.with_options(device_memory=1 << 16)(xs, xs)), np.cumsum(xs * xs))
    (part,) = gf.compile(sums.trace(xs, xs)).split("xs_n0,ys_n0")(xs, xs).values()
    assert np.array_equal(np.asarray(part), np.cumsum(xs * xs))
    with pytest.raises(gf.ShapeError, match="must be equal, but are 1 and 2"):
        gf.compile("input a: f32[n]\ninput b: f32[m]\noutput a, b").split("n,m")([1], [1, 2])


def test_what_a_collective_raises_comes_out():
    class Broken:
        rank, size = 0, 2

        def all_gather(self, mine, everyones):
            raise ConnectionError("no peer")

        all_to_all = all_gather

    program = gf.compile("input xs: f32[n]\noutput xs")
    with pytest.raises(ConnectionError, match="no peer"):
        program.split("n", Broken())([1.0])
    with pytest.raises(gf.ArgumentError, match="not a str"):
        program.split("n", "world")


def launched(*command):
    variables = LOCAL_MPI | {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_mpi4py():
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    pytest.importorskip("mpi4py")
    assert (
        launched("mpirun", "-n", "3", sys.executable, "-m", "mpi4py", "-c", ON_EACH_RANK).count("agrees") == 3
    )


def test_the_example_of_torch_distributed():
    pytest.importorskip("torch")
    run = ("-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", "3")
    assert launched(sys.executable, *run, ROOT / "examples/python/torch_ranks.py").count("the same bits") == 3
