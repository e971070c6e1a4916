"""bench/workloads, at small sizes. No time is checked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

WORKLOADS = Path(__file__).resolve().parents[2] / "bench/workloads"

FAULTY_JOBS = """
from itertools import count
from suite import Job

calls = count()

def double(m, x):
    return 2 * x

def tires(m, x):
    if next(calls) > 2:
        raise MemoryError("out of memory")
    return 2 * x

def inputs(d):
    return [d.uniform(100)]

PEERS = {"cupy": double, "cupy:wrong": lambda m, x: x, "cupy:raises": lambda m, x: 1 / 0, "cupy:tires": tires}
JOBS = [
    Job("missing", "own", inputs, double, {}),
    Job("wrong", "own", inputs, lambda m, x: 3 * x, {}, "double"),
    Job("double", "own", inputs, double, PEERS),
]
"""


@pytest.fixture
def run(tmp_path):
    """Gives the rows by name, and all that was printed. To import PyTorch or JAX ends the run."""
    for module in ("torch", "jax"):
        (tmp_path / f"{module}.py").write_text(f"raise SystemExit('{module} was imported')")

    def run(*arguments, status=0):
        times = tmp_path / "times.json"
        command = [sys.executable, WORKLOADS / "run.py", "--small", "--device=cpu"]
        done = subprocess.run(
            [*command, "--json", times, *arguments],
            env=os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        rows = json.loads(times.read_text()) if times.exists() else []
        return {row["job"]: row for row in rows}, done.stdout + done.stderr

    return run


def test_every_program_and_numpy_agree_with_the_reference(run):
    rows, _ = run("--peers", "cupy")
    assert {name: row["notes"] for name, row in rows.items() if row["notes"] or not row["correct"]} == {}
    for program in (WORKLOADS / "programs").iterdir():
        assert any(name.startswith(program.stem) for name in rows), program
    assert rows["transpose"]["peer"] == "numpy"


def test_with_no_peers_it_times_gridfold_and_the_copy(run):
    rows, _ = run("--only", "stencils", "dot", "--peers", "--policy", "fixed:block=256", "--python")
    assert list(rows) == ["jacobi", "life", "dot"]
    assert all(row["ours_us"] and row["floor_us"] and row["peers_us"] == {} for row in rows.values())
    assert [bool(row["python_us"]) for row in rows.values()] == [True, True, False]


def test_warm_calls_are_timed():
    script = [sys.executable, "-B", WORKLOADS / "warm_calls.py", "--device=cpu", "--frameworks", "numpy"]
    printed = subprocess.check_output(script, text=True)
    assert "gridfold on numpy, out=" in printed and "import gridfold" in printed


def test_a_first_call_is_timed_in_other_processes(run):
    rows, _ = run("--only", "next-program", "--peers")
    assert rows["next-program"]["correct"] and rows["next-program"]["ours_us"]


def test_a_failure_costs_only_its_row_or_its_cell(run, tmp_path):
    (tmp_path / "jobs.py").write_text(FAULTY_JOBS)
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs/double.gf").write_text("input x: f32[n]\ny = map(x, v => 2 * v)\noutput y")
    rows, _ = run("--jobs", tmp_path, "--peers", "cupy", status=1)
    assert [row["correct"] for row in rows.values()] == [False, False, True]
    assert "has an error" in rows["wrong"]["notes"]["gridfold"]
    assert list(rows["double"]["peers_us"]) == ["numpy"]
    assert list(rows["double"]["notes"]) == ["numpy:wrong", "numpy:raises", "numpy:tires"]


@pytest.mark.parametrize("option", ["--only", "--policy"])
def test_a_misspelling_is_refused_before_any_job(run, option):
    rows, printed = run("--peers", option, "nonesuch", status=2)
    assert rows == {} and "nonesuch" in printed
