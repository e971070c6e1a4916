"""The benchmark's jobs in Python give the bits and the kernels of their .gf programs."""

import runpy
import sys

import gridfold as gf
import numpy as np
import pytest
from arrays import check
from conftest import ROOT

WORKLOADS = ROOT / "bench/workloads"
sys.path.append(str(WORKLOADS))
from suite import Data  # noqa: E402
from traced import TRACED  # noqa: E402

JOBS = {job.program or job.name: job for job in reversed(runpy.run_path(str(WORKLOADS / "jobs.py"))["JOBS"])}


def kernels_of(program, inputs):
    """Fusion is the same for every back end, and the CPU's compiles soonest."""
    return [
        (k.layout, k.elements, k.bytes_moved, k.when) for k in program.plan(*inputs, device="cpu").kernels
    ]


def first_on_a_gpu(program, inputs):
    """What a policy is told of the first kernel, before anything is compiled."""

    def stop(kernel, *_):
        raise StopIteration(kernel.traits)

    with pytest.raises(StopIteration) as stopped:
        program.plan(*inputs, device="h100", policy=stop)
    return stopped.value.value


@pytest.mark.parametrize("name", TRACED)
def test_a_job_in_python_is_its_program(name):
    inputs = JOBS[name].inputs(Data(np, small=True))
    traced = TRACED[name].with_options(backend="cpu")
    written = gf.compile(WORKLOADS / f"programs/{name}.gf", backend="cpu")
    got = traced(*inputs)
    check(got if isinstance(got, tuple) else (got,), list(written(*inputs).values()))

    assert kernels_of(traced, inputs) == kernels_of(written, inputs)
    ours, theirs = first_on_a_gpu(traced, inputs), first_on_a_gpu(written, inputs)
    assert (ours.skeleton, ours.layout, ours.read_bytes) == (
        theirs.skeleton,
        theirs.layout,
        theirs.read_bytes,
    )
    assert ours.element_cost <= 1.1 * theirs.element_cost
