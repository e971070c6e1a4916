"""The disk cache, across processes."""

import json

PLAN = ("plan", "drawdown.gf", "--device", "h100", "--size", "n=2^28")


def compilations(gridfold, *arguments, **variables):
    return gridfold(*arguments, GRIDFOLD_LOG="compile", **variables)[1].count("compiled by NVRTC")


def test_a_second_process_compiles_nothing(gridfold):
    assert compilations(gridfold, *PLAN) == 1
    assert compilations(gridfold, *PLAN) == 0
    assert gridfold.json(*PLAN) == gridfold.json(*PLAN, GRIDFOLD_CACHE_MAX_MB="0")


def test_a_filled_cache_serves_every_size(gridfold):
    filled = gridfold.json("cache", "fill", "drawdown.gf", "--device", "h100")
    assert filled["compiled"] == filled["entries"] >= 2
    for n in (0, 1000, 500_000, 3_000_000_000):
        assert compilations(gridfold, *PLAN[:-1], f"n={n}") == 0
    if any(gpu["architecture"] == 90 for gpu in gridfold.json("devices")["devices"]):
        assert compilations(gridfold, "run", "drawdown.gf", "--input", "prices=[2, 1]") == 0


def test_a_filled_cache_serves_every_layout(gridfold):
    text = "input a: f64[r, c]\ns = sum(a)\noutput s"
    program = gridfold.write("rows.gf", text)
    options = ("--device", "h100", "--policy", "accelerate")
    gridfold("cache", "fill", program, *options)
    layouts = set()
    for sizes in ("r=9,c=1", "r=10000,c=24", "r=3,c=3000", "r=2,c=5000000"):
        out, log = gridfold("plan", program, *options, "--size", sizes, "--json", GRIDFOLD_LOG="compile")
        assert "compiled by NVRTC" not in log
        layouts.add(json.loads(out)["kernels"][0]["layout"])
    assert len(layouts) >= 3


def test_filling_for_one_size_covers_what_the_data_decides(gridfold):
    program = gridfold.write("p.gf", "input k: i64[n]\ny = iota(sum(k))\noutput y")
    assert gridfold.json("cache", "fill", program, "--device", "h100", "--size", "n=9")["compiled"] > 2
    log = gridfold("plan", program, "--device", "h100", "--size", "n=2^28", GRIDFOLD_LOG="compile")[1]
    assert "gridfold_iota for sm_90: read from the disk cache" in log


def test_the_programs_may_follow_the_sizes(gridfold):
    assert gridfold.json("cache", "fill", "--device", "h100", "--size", "n=9", "drawdown.gf")["compiled"] == 1


def test_eight_processes_fill_one_cold_entry(gridfold):
    program = gridfold.write("p.gf", "input xs: f32[n]\ny = fold1(xs, add)\noutput y")
    processes = [gridfold.start("plan", program, "--size", "n=9") for _ in range(8)]
    results = {(*process.communicate(), process.returncode) for process in processes}
    assert len(results) == 1
    assert results.pop()[1:] == (b"", 0)
    assert len(list(gridfold.cache.iterdir())) == 1
    assert compilations(gridfold, "plan", program, "--size", "n=9") == 0


def test_a_damaged_entry_is_rebuilt(gridfold):
    gridfold(*PLAN)
    entry = next(gridfold.cache.iterdir())
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compilations(gridfold, *PLAN) == 1
    assert compilations(gridfold, *PLAN) == 0


def test_an_unwritable_folder_costs_only_time(gridfold):
    gridfold.cache.write_text("a file, where the folder should be")
    assert gridfold(*PLAN)[1] == ""
    gridfold.fails("cache", "fill", "drawdown.gf", "--size", "n=9", saying=["cannot write to the cache"])


def test_clear_removes_only_the_caches_files(gridfold):
    gridfold(*PLAN)
    (gridfold.cache / "mine.txt").write_text("keep")
    assert gridfold.json("cache")["entries"] == 1
    assert gridfold.json("cache", "clear")["entries"] == 0
    assert [file.name for file in gridfold.cache.iterdir()] == ["mine.txt"]
    assert "GRIDFOLD_CACHE_MAX_MB" in gridfold("cache", status=1, GRIDFOLD_CACHE_MAX_MB="lots")[1]
