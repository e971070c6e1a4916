"""A script against the command of version 0.1: its flags, its exit statuses and its JSON keys."""

import json
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PROFILE, SWEEP, TUNING = (HERE / f"{name}-1.json" for name in ("profile", "sweep", "tuning"))
SUM = "input xs: f32[n]\ntotal = fold(xs, 0, add)\noutput total"
LAUNCH = "block grid items_per_thread"


def has_keys(value, keys):
    return set(keys.split()) <= value.keys()


def test_a_stored_program_gives_its_results(gridfold):
    m = "[[[1, [0.5, true]], [2, [1, false]]], [[3, [2, true]], [4, [-1, true]]]]"
    inputs = [f"--input={each}" for each in ("xs=[3, 1, 4, 2]", f"m={m}", "at=[0, 1, 4]", "k=2")]
    assert gridfold.json("run", HERE / "program-1.gf", *inputs)["outputs"] == {
        "sum": 10, "last": 2, "before": [16, 19, 20, 24], "total": 26,
        "scans": [1, 3, 3, 12, 24, 10, 7, 6, 2, 0, 28, 28, 26, 20],
        "parts": [[3, 3, 3], [8, 4, 7]], "within": [3, 7, 6, 2],
        "moved": [[9, 9], [1, 1]], "flat": [0, 1, 5, 1], "looked_up": [[3, 2], [1, 4]],
        "smooth": [[4, 1, 2, 1], [7, 3, 3, 4], [3, 1, 1, 2], [6, 4, 4, 9]],
        "figures": [10, 24, 1, 4, 1, 2, True, True, 3, 2, 2, 0x3F800000, 16, True],
        "spread": [[3, 1, 0], [5, 2, 1], [2, 1, 7]], "kept": [3, 4, 1],
        "keys": [True, False, True, False], "runs": [3, 1, 4, 2],
        "copies": [3, 3, 3, 1], "places": [0, 1, 2, 0], "chosen": [12, 4, 16, 8],
    }  # fmt: skip


def test_run(gridfold):
    program = gridfold.write("sum.gf", SUM)
    np.save(gridfold.folder / "xs.npy", np.float32([1, 2]))
    result = gridfold.json(
        "run", program, "--input", "xs=xs.npy", "--output", "total=total.npy", "--backend", "interpreter"
    )
    assert (result["backend"], result["files"]) == ("interpreter", {"total": "total.npy"})
    assert np.load(gridfold.folder / "total.npy") == 3
    assert gridfold.json("run", program, "--input", 'xs=["-inf"]')["outputs"] == {"total": "-inf"}
    gridfold("run", program, "--input", "xs=[true]", status=1)
    gridfold("run", "--no-such-flag", status=2)


def test_plan_with_a_stored_profile_and_tuning(gridfold):
    program = gridfold.write("sum.gf", SUM)
    plan = gridfold.json(
        "plan", program, "--device", PROFILE, "--size", "n=2^20", "--policy", f"tuned:{TUNING}"
    )
    assert has_keys(plan, "device compiler compiler_options carve_out bytes_moved temporary_bytes peak_bytes")
    (kernel,) = plan["kernels"]
    assert has_keys(kernel, "name operations elements layout when bytes_moved dynamic_smem static_smem")
    assert has_keys(kernel, "scratch_bytes registers local_bytes active_blocks occupancy limiters reason")
    winners = json.loads(TUNING.read_text())["devices"][0]["winners"]
    (winner,) = (each for each in winners if each["program"] == "fold_sum_f32")
    assert all(kernel[key] == winner[key] for key in LAUNCH.split())
    for policy in (
        "throughput",
        "accelerate",
        "max-occupancy",
        "preferred:ratio=0.5",
        "0=fixed:block=64,items=2,grid=3",
    ):
        gridfold("plan", program, "--device", "h100", "--size", "n=1e3", "--policy", policy)


def test_emit(gridfold):
    program = gridfold.write("sum.gf", SUM)
    for stage in ("ir", "fused", "cuda", "ptx"):
        assert has_keys(gridfold.json("emit", program, "--as", stage, "--device", "h100"), "stage text")
    assert gridfold.json("emit", program, "--as", "cubin", "--size", "n=9")["hex"].startswith("7f454c46")


def test_occupancy(gridfold):
    kernel = (
        "occupancy",
        "--device",
        "h100",
        "--registers",
        "64",
        "--static-smem",
        "0",
        "--max-dynamic-smem",
        "49152",
    )
    best = gridfold.json(*kernel, "--smem-per-thread", "4", "--smem-per-block", "16", "--block-limit", "512")
    assert (best["block"], best["min_grid"], best["active_blocks"], best["dynamic_smem"]) == (
        512,
        264,
        2,
        2064,
    )
    assert has_keys(
        best, "occupancy registers_per_block smem_per_block limits limiters headroom next_step attributes"
    )
    assert gridfold.json(*kernel, "--block", "256")["active_blocks"] == 4


def test_sweep_score_and_tune(gridfold):
    kernel = gridfold.json("sweep", SWEEP, "--html", "page.html")["kernels"][0]
    assert has_keys(kernel, "program kernel elements launches wrong complete picks")
    assert has_keys(kernel["best"], f"{LAUNCH} microseconds")
    assert gridfold.json("tune", SWEEP, "--output", "tuning.json")["added"] == 3
    (score,) = gridfold.json("score", SWEEP, "--policy", "tuned:tuning.json", "--cases")["policies"]
    assert (score["geometric_mean"], score["worst"], score["measured"], score["unmeasured"]) == (1, 1, 3, 0)
    assert has_keys(
        score["cases"][0], f"program kernel elements {LAUNCH} microseconds best_microseconds regret note"
    )


def test_devices_and_cache(gridfold):
    listing = gridfold.json("devices")
    names = {"t4", "a100", "a10", "l4", "rtx4090", "h100", "h200", "b200", "rtx5090"}
    assert "devices" in listing and names <= {profile["name"] for profile in listing["profiles"]}
    assert gridfold.json("devices", "--export", PROFILE)["name"] == "my card"
    filled = gridfold.json(
        "cache", "fill", gridfold.write("sum.gf", SUM), "--device", "h100", "--size", "n=9"
    )
    assert has_keys(filled, "folder entries bytes max_bytes compiled")
    assert gridfold.json("cache", "info")["entries"] > gridfold.json("cache", "clear")["entries"] == 0
