"""The CPU's benchmarks, at small sizes. No time is checked."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "bench/workloads/cpu.py"


def test_jobs_are_checked_and_timed_beside_numpy(library_path, tmp_path):
    options = ("--small", "--threads=1", "--peers", "numpy", "--only", "stencils", "pagerank", "matmul")
    subprocess.run([sys.executable, SCRIPT, library_path, *options, "--json", tmp_path / "t.json"], check=True)
    rows = json.loads((tmp_path / "t.json").read_text())
    assert [row["job"] for row in rows] == ["jacobi", "life", "matmul", "pagerank"]
    assert all(row["correct"] and row["ours_us"] and row["peer"] == "numpy" for row in rows)


def test_the_basic_kernels_are_checked_and_timed(library_path):
    program = library_path.parents[1] / "bin/gridfold-cpu-bench"
    if not program.exists():
        pytest.skip("the benchmarks are not built")
    printed = subprocess.check_output([program, "--log2-size=18", "--threads=3"], text=True)
    assert printed.count("running sum") == 2
