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
    return [
        (k.layout, k.elements, k.bytes_moved, k.when, k.instructions)
        for k in program.plan(*inputs, device="h100").kernels
    ]


@pytest.mark.parametrize("name", TRACED)
def test_a_job_in_python_is_its_program(name):
    inputs = JOBS[name].inputs(Data(np, small=True))
    traced = TRACED[name].with_options(backend="interpreter")
    written = gf.compile(WORKLOADS / f"programs/{name}.gf", backend="interpreter")
    got = traced(*inputs)
    check(got if isinstance(got, tuple) else (got,), list(written(*inputs).values()))

    ours, theirs = kernels_of(traced, inputs), kernels_of(written, inputs)
    assert [kernel[:-1] for kernel in ours] == [kernel[:-1] for kernel in theirs]
    assert sum(kernel[-1] for kernel in ours) <= 1.1 * sum(kernel[-1] for kernel in theirs)
