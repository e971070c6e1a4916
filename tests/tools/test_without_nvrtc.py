"""A deployment that has a filled cache, and no NVRTC."""

import subprocess

import pytest

PLAN = ("plan", "drawdown.gf", "--device", "h100", "--size", "n=2^28")
NO_NVRTC = {"GRIDFOLD_NVRTC": "/missing/libnvrtc.so"}
RUN = ("run", "drawdown.gf", "--input", "prices=[2, 1]")


def test_the_library_is_not_linked_to_nvrtc(library_path):
    needed = subprocess.check_output(["ldd", library_path], text=True)
    assert "libc.so" in needed
    assert "nvrtc" not in needed


def test_only_compiling_loads_nvrtc(gridfold):
    assert "libnvrtc" not in gridfold("emit", "drawdown.gf", "--as", "fused", LD_DEBUG="files")[1]
    assert "libnvrtc" in gridfold(*PLAN, LD_DEBUG="files")[1]


def test_a_filled_cache_gives_the_same_plan(gridfold):
    wanted = gridfold.json(*PLAN)
    assert gridfold.json(*PLAN, **NO_NVRTC) == wanted | {"compiler": "NVRTC (from the cache)"}


def test_a_filled_cache_runs_on_a_gpu(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    assert gridfold(*RUN, status=1, **NO_NVRTC)[0] == b""
    gridfold("cache", "fill", "drawdown.gf", "--device", "0")
    assert b"worst: f32 = 0.5" in gridfold(*RUN, **NO_NVRTC)[0]


def test_a_miss_says_what_to_do(gridfold):
    errors = gridfold(*PLAN, status=1, **NO_NVRTC)[1]
    for part in ("sm_90", str(gridfold.cache), "/missing/libnvrtc.so", "GRIDFOLD_NVRTC", "cache fill"):
        assert part in errors
    gridfold(*PLAN)
    assert "not in the cache" in gridfold(*PLAN[:3], "a100", *PLAN[4:], status=1, **NO_NVRTC)[1]
    assert "switched off" in gridfold(*PLAN, status=1, GRIDFOLD_CACHE_MAX_MB="0", **NO_NVRTC)[1]
    ptx = ("emit", *PLAN[1:], "--as", "ptx")
    assert "NVRTC cannot be loaded" in gridfold(*ptx, status=1, **NO_NVRTC)[1]


def test_another_library_is_not_taken_for_nvrtc(gridfold, library_path):
    assert "is not NVRTC 12.0 or later" in gridfold(*PLAN, status=1, GRIDFOLD_NVRTC=str(library_path))[1]


def test_a_cubin_needs_no_nvrtc(gridfold):
    gridfold("emit", *PLAN[1:], "--as", "cubin", "--output", "k.cubin")
    occupancy = ("occupancy", "k.cubin", "--device", "h100")
    assert gridfold.json(*occupancy, **NO_NVRTC) == gridfold.json(*occupancy)
