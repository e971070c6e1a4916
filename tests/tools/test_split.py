"""Runs in pieces, from the command: streamed, and on real MPI ranks of this machine."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import LOCAL_MPI, PREFIX, ROOT

PROGRAMS = ROOT / "bench/workloads/programs"
SCAN = "input xs: f32[n]\nys = scanl1(xs, add)\noutput ys"
ENDLESS = """input xs: f32[n]
ys, _ = while([xs, 0], (_, t) => t < 1000000000, (v, t) => [map(v, x => x + 0 * sum(v)), t + 1])
output ys"""
SLOW_MAP = """input xs: f32[n]
ys = map(xs, x => loop((x, 0), s => s.1 < 100000, s => (sin(s.0), s.1 + 1)).0)
output ys"""
needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and list(PREFIX.glob("lib/libgridfold-mpi*"))), reason="built with no MPI"
)


def start_job(gridfold, *groups):
    """Each group is a number of ranks, and their command."""
    words = [word for count, *command in groups for word in (":", "-n", str(count), *command)]
    return subprocess.Popen(
        ["mpirun", *words[1:]],
        cwd=gridfold.folder,
        env=os.environ | LOCAL_MPI | {"GRIDFOLD_CACHE_DIR": str(gridfold.cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_job(gridfold, *groups, succeeds=True):
    job = start_job(gridfold, *groups)
    try:
        out, errors = job.communicate(timeout=100)
    finally:
        job.terminate()
    assert (job.returncode == 0) == succeeds, errors
    return out, errors


def rank(*arguments):
    return (PREFIX / "bin/gridfold", "run", "--backend", "cpu", *arguments)


def save(gridfold, name, shape):
    array = np.random.default_rng(len(name)).random(shape, np.float32) - np.float32(0.4)
    np.save(gridfold.folder / name, array)
    return array


def names_in(gridfold):
    return {path.name for path in gridfold.folder.iterdir()} - {"cache"}


def test_a_file_ten_times_the_memory_goes_through_a_scan(gridfold):
    cap = 96 << 20
    n = 10 * cap // 4
    xs = np.lib.format.open_memmap(gridfold.folder / "xs.npy", "w+", np.int32, (n,))
    xs[:: 1 << 20] = 1
    del xs
    gridfold.write("scan.gf", SCAN.replace("f32", "i32"))
    arguments = (
        "scan.gf",
        "--backend",
        "cpu",
        "--threads",
        "2",
        "--input",
        "xs=xs.npy",
        "--output",
        "ys=ys.npy",
    )
    process = gridfold.start(
        "run", *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    assert usage.ru_maxrss << 10 < 2 * cap
    ys = np.load(gridfold.folder / "ys.npy", mmap_mode="r")
    places = np.r_[0:n:99_991, n - 1]
    assert ys.shape == (n,) and (ys[places] == (places >> 20) + 1).all()
    for name in ("xs.npy", "ys.npy"):
        (gridfold.folder / name).unlink()


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_limit_on_addresses_holds_threads_files_and_kept_arrays(gridfold, order):
    cap = 480 << 20
    rows = cap // 8 + 1000
    xs = np.lib.format.open_memmap(gridfold.folder / "xs.npy", "w+", np.int32, (rows, 2), order == "F")
    xs[:: 1 << 20] = [1, 2]
    del xs
    gridfold.write(
        "p.gf",
        "input xs: i32[n, c]\nup = scanl1(xs, add, 0)\n"
        "steps = sum(generate([n, c], (i, j) => up[i, j] - up[max(i - 1, 0), j]), 0)\noutput steps",
    )
    printed, _ = gridfold(
        *("run", "p.gf", "--backend", "cpu", "--threads", "200", "--input", "xs=xs.npy"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert b"= [60, 120]" in printed
    (gridfold.folder / "xs.npy").unlink()


def test_an_input_that_shrinks_under_a_kernel_is_an_error(gridfold):
    save(gridfold, "xs.npy", 1 << 22)
    gridfold.write("p.gf", SLOW_MAP)
    gridfold.write("ys.npy", "old")
    process = gridfold.start(
        "run", "p.gf", "--backend", "cpu", "--input", "xs=xs.npy", "--output", "ys=ys.npy"
    )
    try:
        while "xs.npy" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        os.truncate(gridfold.folder / "xs.npy", 1000)
        _, errors = process.communicate(timeout=100)
    finally:
        process.kill()
    assert process.returncode == 1 and "became shorter" in str(errors)
    assert (gridfold.folder / "ys.npy").read_text() == "old"


@pytest.mark.parametrize("option", ["--device-memory=-1", "--device-memory=0K", "--threads=0"])
def test_limits_are_positive(gridfold, option):
    gridfold.write("scan.gf", SCAN)
    assert "must be 1 or more" in gridfold("run", "scan.gf", "--input", "xs=[1]", option, status=2)[1]


@pytest.mark.parametrize("size", ["rows", "cols"])
@pytest.mark.parametrize("form", ["plain", "fortran", "big-endian"])
def test_any_file_streams_along_any_axis(gridfold, size, form):
    array = np.arange(700 * 500, dtype=np.int32).reshape(700, 500)
    stored = {"plain": array, "fortran": np.asfortranarray(array), "big-endian": array.astype(">i4")}[form]
    np.save(gridfold.folder / "a.npy", stored)
    gridfold.write(
        "p.gf", "input a: i32[rows, cols]\nb = zip(scanl1(a, add, 0), map(a, x => u8(x)))\noutput b"
    )
    arguments = ("p.gf", "--backend", "cpu", "--input", "a=a.npy", "--output", "b=b.npy")
    gridfold("run", *arguments, "--split", size, "--device-memory", "400K")
    b = np.load(gridfold.folder / "b.npy")
    assert (b["f0"] == array.cumsum(0)).all() and (b["f1"] == array.astype(np.uint8)).all()


def test_a_limit_streams_a_filter_and_names_what_cannot(gridfold):
    xs = save(gridfold, "xs.npy", 500_000)
    gridfold.write("p.gf", "input xs: f32[n]\nys = filter(xs, x => x > 0.5)\noutput ys")
    arguments = ("run", "p.gf", "--backend", "cpu", "--input", "xs=xs.npy", "--device-memory", "256K")
    gridfold(*arguments, "--output", "ys=ys.npy")
    assert np.array_equal(np.load(gridfold.folder / "ys.npy"), xs[xs > 0.5])
    assert gridfold(*arguments, "--output", "ys=/dev/stdout")[0] == (gridfold.folder / "ys.npy").read_bytes()
    gridfold.write("p.gf", "input xs: f32[n]\nys = sort(xs)\noutput ys")
    gridfold.fails(*arguments, saying=["the limit is 262144", "line 2: sort: cannot be split along n"])


def test_a_full_disk_leaves_the_old_output(gridfold):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    save(gridfold, "xs.npy", 500_000)
    gridfold.write("scan.gf", SCAN)
    gridfold.write("ys.npy", "old")
    before = names_in(gridfold)
    arguments = ("scan.gf", "--backend", "cpu", "--input", "xs=xs.npy", "--output", "ys=ys.npy")
    _, errors = gridfold("run", *arguments, "--device-memory", "256K", status=1, preexec_fn=fill_up)
    assert "cannot write ys.npy" in errors
    assert names_in(gridfold) == before and (gridfold.folder / "ys.npy").read_text() == "old"


@pytest.mark.parametrize("kill", [signal.SIGINT, signal.SIGKILL])
def test_a_long_run_shows_progress_and_a_kill_leaves_nothing(gridfold, kill):
    save(gridfold, "xs.npy", 1000)
    gridfold.write("p.gf", ENDLESS)
    before = names_in(gridfold)
    process = gridfold.start("run", "p.gf", "--split", "n", "--input", "xs=xs.npy", "--output", "ys=ys.npy")
    assert b"% of 1000 positions" in process.stderr.readline()
    process.send_signal(kill)
    assert process.wait(timeout=60) == -kill and names_in(gridfold) == before


def test_plan_shows_passes_pieces_and_what_crosses(gridfold):
    def plan(name, *arguments):
        return gridfold.json("plan", PROGRAMS / f"{name}.gf", "--backend", "cpu", *arguments)["passes"]

    (only,) = plan("linrec", "--size", "n=2^30", "--split", "n", "--device-memory", "1M")
    assert only["piece"] * only["pieces"] == 2**30 and only["piece"] * 12 <= 2**20
    totals, values = plan("linrec", "--size", "n=2^30", "--split", "n", "--ranks", "8")
    assert totals["crossings"] == [{"what": "the totals of scanl1", "bytes": 24}] and not values["crossings"]
    (step,) = plan("jacobi100", "--size", "rows=4096,cols=1000", "--split", "rows", "--ranks", "4")
    assert step["when"] == "in each round of a while" and step["crossings"][0]["bytes"] == 8000


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 5])
def test_ranks_write_the_bytes_of_one_process(gridfold, ranks):
    save(gridfold, "xs.npy", 300_007)
    gridfold.write(
        "p.gf",
        """input xs: f32[n]
        input few: f32[k]
        sums = scanl(xs, 0.1, add)
        kept = filter(stencil_wrap(xs, [1], (a, b, c) => a + b + c), x => x > 0.3)
        back = map(xs, reverse(xs), (x, y) => x * y + few[1])
        total = sum(kept)
        output sums, kept, back, total""",
    )

    def command(tag):
        files = [f"{name}={name}-{tag}.npy" for name in ("sums", "kept")]
        return rank("p.gf", "--input", "xs=xs.npy", "few=[1,2]", "--output", *files)

    single, _ = gridfold(*command("one")[1:])
    shared, _ = run_job(gridfold, (ranks, *command("all"), "--split", "n"))
    assert shared == single.decode().replace("-one", "-all")
    for name in ("sums", "kept"):
        assert (gridfold.folder / f"{name}-all.npy").read_bytes() == (
            gridfold.folder / f"{name}-one.npy"
        ).read_bytes()


@needs_mpi
def test_standard_output_gets_only_the_array_under_mpirun(gridfold):
    save(gridfold, "xs.npy", 10_003)
    gridfold.write("scan.gf", SCAN)
    command = rank("scan.gf", "--input", "xs=xs.npy", "--output", "ys=/dev/stdout")
    job = start_job(gridfold, (2, *command, "--split", "n"))
    assert job.stdout.buffer.read() == gridfold(*command[1:])[0]
    assert "written to" in job.stderr.read() and job.wait() == 0


@needs_mpi
def test_more_ranks_than_elements(gridfold):
    gridfold.write("scan.gf", SCAN)
    out, _ = run_job(gridfold, (3, *rank("scan.gf", "--input", "xs=[1,2]", "--split", "n")))
    assert out.count("ys: f32[2] = [1.0, 3.0]") == 1


@needs_mpi
@pytest.mark.parametrize(
    ("program", "xs", "complaint"),
    [
        ("other.gf", "[1,2,3]", "rank 2 has another program"),
        ("p.gf", "missing.npy", "cannot read missing.npy"),
        ("p.gf", "[1,2,0]", "integer division by zero (on rank 2)"),
        ("p.gf", "[1,2,3,4]", "input xs: rank 2 has another shape"),
    ],
)
def test_one_ranks_error_is_every_ranks(gridfold, program, xs, complaint):
    gridfold.write("p.gf", "input xs: i32[n]\nys = map(xs, x => 6 / x)\noutput ys")
    gridfold.write("other.gf", "input xs: i32[n]\nys = map(xs, x => 7 / x)\noutput ys")
    before = names_in(gridfold)
    rest = ("--split", "n", "--output", "ys=ys.npy", "--input")
    groups = (2, *rank("p.gf", *rest, "xs=[1,2,3]")), (1, *rank(program, *rest, f"xs={xs}"))
    _, errors = run_job(gridfold, *groups, succeeds=False)
    assert errors.count(complaint) == 3 and names_in(gridfold) == before


@needs_mpi
@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_job_and_leaves_nothing(gridfold, victim):
    save(gridfold, "xs.npy", 1000)
    gridfold.write("p.gf", ENDLESS)
    before = names_in(gridfold)
    job = start_job(
        gridfold, (2, *rank("p.gf", "--split", "n", "--input", "xs=xs.npy", "--output", "ys=ys.npy"))
    )
    try:
        while "positions" not in (line := job.stderr.readline()):
            assert line
        tasks = Path(f"/proc/{job.pid}/task").iterdir()
        ranks = sorted(int(pid) for task in tasks for pid in (task / "children").read_text().split())
        os.kill(ranks[victim], signal.SIGKILL)
        job.communicate(timeout=60)
    finally:
        job.terminate()
    time.sleep(0.1)
    assert job.returncode != 0 and names_in(gridfold) == before


@needs_mpi
def test_the_c_example_and_that_only_the_module_links_mpi(gridfold, library_path):
    out, _ = run_job(gridfold, (3, PREFIX / "bin/mpi_sums"))
    assert sorted(out.splitlines()) == ["rank 1: sums[0] is 1", "rank 2: sums[1] is 2"]
    for path in (library_path, PREFIX / "bin/gridfold"):
        assert b"libmpi" not in subprocess.check_output(["ldd", path])
