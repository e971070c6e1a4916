"""The CPU back end, through the command and as it is shipped."""

import os
import shutil
import subprocess

import pytest

RUN = ("run", "drawdown.gf", "--input", "prices=[2, 1]")
ON_CPU = (*RUN, "--backend", "cpu")
PLAN = ("plan", "drawdown.gf", "--backend", "cpu", "--size", "n=2^26")


def test_it_needs_no_nvrtc_and_alone_loads_the_jit(gridfold):
    printed, loaded = gridfold(*ON_CPU, LD_DEBUG="files", GRIDFOLD_NVRTC="/missing/libnvrtc.so")
    assert printed == b"worst: f32 = 0.5\nbackend: cpu\n"
    assert "libgridfold-jit" in loaded and "libnvrtc" not in loaded and "libcuda" not in loaded
    assert "libgridfold-jit" not in gridfold(*RUN, "--backend", "interpreter", LD_DEBUG="files")[1]


def test_it_is_the_default_where_no_gpu_is_seen(gridfold):
    assert gridfold.json(*RUN, "--threads", "2", CUDA_VISIBLE_DEVICES="")["backend"] == "cpu"


def test_the_jit_shows_nothing_of_llvm(library_path):
    (module,) = library_path.parent.glob("libgridfold-jit*")
    assert subprocess.check_output(["nm", "-Dj", "--defined-only", module]).split() == [b"gridfold_jit"]
    assert b"LLVM" not in subprocess.check_output(["ldd", module])


def test_a_library_without_its_jit_says_so(gridfold, library_path, tmp_path):
    (tmp_path / "lib").mkdir()
    for file in library_path.parent.glob("libgridfold.so*"):
        shutil.copy(file, tmp_path / "lib")
    errors = gridfold(*ON_CPU, status=1, LD_LIBRARY_PATH=str(tmp_path / "lib"))[1]
    assert "libgridfold-jit" in errors and "interpreter" in errors


def test_machine_code_is_cached_and_rebuilt_if_damaged(gridfold):
    assert "compiled by LLVM" in gridfold(*ON_CPU, GRIDFOLD_LOG="compile")[1]
    assert "read from the disk cache" in gridfold(*ON_CPU, GRIDFOLD_LOG="compile")[1]
    (entry,) = gridfold.cache.glob("*.gfkernel")
    entry.write_bytes(entry.read_bytes()[:-9])
    printed, log = gridfold(*ON_CPU, GRIDFOLD_LOG="compile")
    assert b"0.5" in printed and "compiled by LLVM" in log


def test_threads_follow_the_affinity_unless_they_are_given(gridfold):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert gridfold.json(*PLAN)["kernels"][0]["threads"] == 1
        assert gridfold.json(*PLAN, "--threads", "7")["kernels"][0]["threads"] == 7
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_loop_shares_a_kernel_among_more_threads_unless_it_is_small(gridfold):
    gridfold.write("once.gf", "input xs: f32[n]\nys = map(xs, x => x + 1)\noutput ys")
    gridfold.write(
        "loop.gf",
        "input xs: f32[n]\nys = while([xs], v => v[0] < 9, v => [map(v, x => x + 1)])\noutput ys",
    )

    def threads(name, n):
        plan = gridfold.json("plan", name, "--backend", "cpu", "--threads", "16", "--size", f"n={n}")
        return max(kernel["threads"] for kernel in plan["kernels"])

    assert [threads(name, 1 << 18) for name in ("once.gf", "loop.gf")] == [4, 16]
    assert threads("loop.gf", 1 << 16) == 1


def test_both_listings_hold_the_kernel(gridfold):
    name = gridfold.json(*PLAN)["kernels"][0]["name"]
    assert (
        f"define internal void @{name}.each(" in gridfold.json("emit", "drawdown.gf", "--as", "llvm")["text"]
    )
    assert f"\n{name}.each:" in gridfold.json("emit", "drawdown.gf", "--as", "asm")["text"]


def test_a_profile_times_each_kernel(gridfold, tmp_path):
    profile = gridfold.json(*ON_CPU, "--profile", "--html", tmp_path / "page.html")["profile"]
    assert (profile["device"], [kernel["launches"] for kernel in profile["kernels"]]) == ("cpu", [1])
    assert profile["kernels"][0]["name"] in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        (*RUN, "--backend", "interpreter", "--threads", "2"),
        (*ON_CPU, "--threads", "0"),
        (*ON_CPU, "--device", "0"),
        (*PLAN, "--device", "h100"),
        (*PLAN, "--policy", "accelerate"),
    ],
)
def test_an_option_of_another_back_end_is_bad_usage(gridfold, arguments):
    assert arguments[-2] in gridfold(*arguments, status=2)[1]
