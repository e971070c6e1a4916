import json
import re

import pytest

PRICES = ("--input", "prices=[100, 120, 90]")


def test_run_prints_results_and_the_back_end(gridfold):
    backend = "cuda" if gridfold.json("devices")["devices"] else "cpu"
    assert gridfold.json("run", "drawdown.gf", *PRICES) == {
        "backend": backend,
        "outputs": {"worst": 0.25},
        "files": {},
    }
    assert (
        gridfold("run", *PRICES, "drawdown.gf", "--backend", "interpreter")[0]
        == b"worst: f32 = 0.25\nbackend: interpreter\n"
    )


def test_json_carries_tuples_extremes_and_non_finite_floats(gridfold):
    program = gridfold.write(
        "p.gf", "input t: (u64, (f32, bool))[n, m]\ninput k: f64\ninput e: i8[a, b]\noutput t, k, e"
    )
    t = [[[2**64 - 1, ["nan", True]], [0, [0.1, False]]]]
    result = gridfold.json("run", program, "--input", f"t={json.dumps(t)}", "k=-inf", "e=[[], []]")
    assert result["outputs"] == {"t": t, "k": "-inf", "e": [[], []]}


def test_a_long_result_is_cut_only_for_people(gridfold):
    program = gridfold.write("p.gf", "y = generate([5000], i => i)\noutput y")
    assert b"[0, 1, 2, ..., 4997, 4998, 4999] (--output" in gridfold("run", program)[0]
    assert gridfold.json("run", program)["outputs"]["y"] == list(range(5000))
    empty = gridfold.write("p.gf", "y = generate([10000000000, 0], (i, j) => i)\noutput y")
    assert b"[[], [], [], ..., [], [], []]" in gridfold("run", empty)[0]


def test_a_vast_empty_result_needs_a_file(gridfold):
    program = gridfold.write("p.gf", "y = generate([10000000000, 0], (i, j) => i)\nz = 1\noutput y\noutput z")
    gridfold.fails(
        "run", program, "--json", "--output", "z=z.npy", saying=["10000000000 empty", "--output y="]
    )
    assert not (gridfold.folder / "z.npy").exists()
    assert gridfold.json("run", program, "--output", "y=y.npy")["files"] == {"y": "y.npy"}


def test_minus_zero_keeps_its_sign(gridfold):
    program = gridfold.write("p.gf", "input xs: f32[n]\noutput xs")
    assert b"[-0.0, 0.0]" in gridfold("run", program, "--input", "xs=[-0, 0]")[0]


@pytest.mark.parametrize(
    ("value", "saying"),
    [
        ("[[1, 2], [3]]", "expected a list of 2, like the first at [1], but found a list of 1"),
        ("[1, 2]", "rank 2 at [0], but found 1"),
        ("[[1, 256]]", "expected a number that u8 can hold at [0][1], but found 256"),
        ("[[1.5]]", "but found 1.5"),
        ("[[-1]]", "but found -1"),
        ("[[1,", "neither a file nor valid JSON"),
        ("missing.npy", "cannot read missing.npy: No such file"),
    ],
)
def test_a_bad_value_names_the_input(gridfold, value, saying):
    program = gridfold.write("p.gf", "input m: u8[a, b]\noutput m")
    gridfold.fails("run", program, "--input", f"m={value}", saying=["input m: ", saying])


def test_bad_input_is_status_1(gridfold):
    gridfold.fails("run", "drawdown.gf", saying=["input prices: is missing"])
    gridfold.fails("run", "drawdown.gf", "--input", "price=[1]", saying=["no such input", "prices"])
    gridfold.fails("run", "drawdown.gf", "--input", "prices=[1e39]", saying=["f32", "1e39"])
    gridfold.fails(
        "run", "drawdown.gf", *PRICES, "--output", "best=a.npy", saying=["no such output", "worst"]
    )
    gridfold.fails("run", "nothing.gf", saying=["nothing.gf", "No such file"])
    gridfold.fails(
        "run", gridfold.write("p.gf", "y = 1 +\n"), "--json", saying=["p.gf:1:8: error", "\n       ^"]
    )
    gridfold.fails("run", gridfold.write("p.gf", "y = 1 / 0\noutput y"), saying=["division by zero"])
    gridfold.fails("plan", "drawdown.gf", saying=["--size n=N"])
    gridfold.fails("plan", "drawdown.gf", "--size", "n=2^99", saying=["size n", "'2^99'"])
    gridfold.fails("plan", "drawdown.gf", "--size", "n=1", "--device", "h1000", saying=["h1000", "h100"])
    with open("/dev/full", "wb") as full:
        assert "standard output" in gridfold("run", "drawdown.gf", *PRICES, stdout=full, status=1)[1]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "frobnicate",
        "run",
        "run drawdown.gf --backend tpu",
        "run drawdown.gf --input prices",
        "run drawdown.gf --input prices=[1] --input prices=[2]",
        "emit drawdown.gf",
        "emit drawdown.gf --as sass",
        "cache fill",
        "cache clear drawdown.gf",
    ],
)
def test_bad_usage_is_status_2(gridfold, line):
    gridfold.fails(*line.split(), status=2, saying=["--help"])


def test_bad_usage_names_its_cause(gridfold):
    gridfold.fails("rn", "drawdown.gf", status=2, saying=["no command named 'rn'"])
    for command in ("run", "sweep"):
        gridfold.fails(command, "drawdown.gf", "--device=h100", status=2, saying=["a GPU's number"])


def test_help_has_examples(gridfold):
    assert re.fullmatch(rb"gridfold \d+\.\d+\.\d+\n", gridfold("--version")[0])
    for command in ["run", "plan", "emit", "devices", "cache"]:
        assert f"\n  gridfold {command}".encode() in gridfold(command, "--help")[0]


def test_plan_needs_no_gpu(gridfold):
    plan = gridfold.json("plan", "drawdown.gf", "--device", "h100", "--size", "n=2^28")
    assert [kernel["elements"] for kernel in plan["kernels"]] == [2**28]
    assert (plan["bytes_moved"], plan["temporary_bytes"]) == (2**30 + 4, 0)
    for kernel in plan["kernels"]:
        assert kernel["occupancy"] == kernel["active_blocks"] * kernel["block"] / 2048
        assert all(
            kernel[key]
            for key in ["grid", "items_per_thread", "dynamic_smem", "registers", "limiters", "reason"]
        )
    assert b"over 1000000 elements" in gridfold("plan", "drawdown.gf", "--size", "n=1e6")[0]
    assert "h100" in [profile["name"] for profile in gridfold.json("devices")["profiles"]]


def test_emit_shows_every_stage(gridfold):
    program = gridfold.write("p.gf", "input xs: f32[n]\nys = scanl1(scanl1(xs, add), max)\noutput ys")

    def emit(stage):
        return gridfold("emit", program, "--as", stage, "--device", "h100")[0]

    assert emit("ir").startswith(b"version 1\ninput xs: f32[n]\n")
    assert b"# gridfold_scanl1_2: reads t0; computes ys; writes ys\n" in emit("fused")
    assert emit("cuda").count(b"GF_KERNEL") == 2
    assert re.findall(rb"\.entry (\w+)", emit("ptx")) == [b"gridfold_scanl1", b"gridfold_scanl1_2"]
    assert gridfold.json("emit", program, "--as", "cubin", "-o", "p.cubin") == {
        "stage": "cubin",
        "file": "p.cubin",
    }
    assert (gridfold.folder / "p.cubin").read_bytes().startswith(b"\x7fELF")
    assert gridfold.json("emit", program, "--as", "ir")["text"] == emit("ir").decode()


def test_the_log_shows_what_is_asked_for(gridfold):
    plan = ("plan", "drawdown.gf", "--size", "n=9")
    log = gridfold(*plan, GRIDFOLD_LOG="all")[1]
    assert "[passes] after simplify" in log
    assert "[compile] gridfold_scanl1" in log
    assert "[passes]" not in gridfold(*plan, GRIDFOLD_LOG="compile")[1]
    assert gridfold(*plan)[1] == ""


def test_the_log_shows_launches(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    assert (
        "[launch] gridfold_scanl1_map_fold: 3 elements"
        in gridfold("run", "drawdown.gf", *PRICES, GRIDFOLD_LOG="launch")[1]
    )
