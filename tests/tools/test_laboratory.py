"""The commands that study launches: occupancy, sweep, score, tune, and the pages."""

import csv
import json
import lzma
import re
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser

import pytest
from conftest import ROOT

FIT = ROOT / "sweeps/h100-fit.json"
HELD_OUT = ROOT / "sweeps/h100-held-out.json"
SUM = str(ROOT / "sweeps/fit/fold_sum_f32.gf")
TWO_KERNELS = "input xs: f32[n]\npeak = maximum(compute(scanl1(xs, add)))\noutput peak"
FOREIGN = str(ROOT / "tests/runtime/cuda/data/foreign.cu")
OWN, REFERENCE = (str(ROOT / "examples" / name) for name in ("own_sum.cu", "own_sum.gf"))
OWN_SUM = (OWN, "--reference", REFERENCE, "--arguments=xs,n,total=0")


def shape(launch):
    return launch["block"], launch["items_per_thread"], launch["grid"]


def one_kernel(gridfold, edit=lambda kernel: None):
    """Saves the shipped sweep of a sum of 2^24 elements alone, and returns the kernel's entry."""
    sweep = json.loads(FIT.read_text())
    (kernel,) = (k for k in sweep["kernels"] if k["program"] == "fold_sum_f32" and k["elements"] == 2**24)
    edit(kernel)
    gridfold.write("sum.json", json.dumps({**sweep, "kernels": [kernel]}))
    return kernel


def recorded(name):
    with open(ROOT / "tests/analysis/device/data" / name) as file:
        return list(csv.DictReader(file))[::23]


def flags(row, *names):
    return [f"--{name.replace('_', '-')}={row[name]}" for name in names]


def test_occupancy_gives_the_recorded_answers(gridfold):
    kernel = ("registers", "static_smem", "max_dynamic_smem")
    for row in recorded("h100_active_blocks.csv"):
        arguments = [*flags(row, *kernel, "block"), "--smem-per-block", row["dynamic_smem"]]
        blocks = int(row["active_blocks"])
        out, _ = gridfold("occupancy", "--device=h100", *arguments, "--json", status=int(blocks == 0))
        assert json.loads(out)["active_blocks"] == blocks
    for row in recorded("h100_optimal_block_size.csv"):
        arguments = flags(row, *kernel, "smem_per_thread", "smem_per_block", "block_limit")
        out, _ = gridfold("occupancy", "--device=h100", *arguments, "--json", status=int(row["block"] == "0"))
        assert [json.loads(out)[key] for key in ("block", "min_grid")] == [
            int(row["block"]),
            int(row["min_grid"]),
        ]


def test_occupancy_explains_itself(gridfold):
    arguments = ("occupancy", "--device=t4", "--registers=72", "--block=128", "--smem-per-thread=0.5")
    answer = gridfold.json(*arguments)
    assert answer["limits"] == {"warps": 8, "registers": 7, "shared_memory": 256, "blocks": 16}
    assert (answer["min_grid"], answer["limiters"], answer["dynamic_smem"]) == (280, ["registers"], 64)
    assert answer["next_step"] == {"registers": 8, "smem": 0}
    assert b"limited by registers" in gridfold(*arguments)[0]


def test_a_leading_zero_is_not_octal(gridfold):
    assert gridfold.json("occupancy", "--device=h100", "--registers=32", "--block=0128")["block"] == 128
    assert (
        gridfold("run", "drawdown.gf", "--device=0099", status=1)[1]
        == gridfold("run", "drawdown.gf", "--device=99", status=1)[1]
    )


def test_a_required_block_size_is_the_only_answer(gridfold):
    text = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() .reqntid 96, 1, 1 { ret; }\n"
    ptx = gridfold.write("k.ptx", "\ufeff" + text)
    assert gridfold.json("occupancy", ptx, "--device=h100")["block"] == 96
    gridfold.fails("occupancy", ptx, "--device=h100", "--block=64", saying=["96"])
    gridfold.fails(
        "occupancy", ptx, "--device=h100", "--block-limit=64", saying=["96", "--block-limit is 64"]
    )


def test_tune_reads_a_folder_that_holds_its_own_output(gridfold):
    one_kernel(gridfold)
    assert [gridfold.json("tune", ".")["winners"] for _ in range(2)] == [1, 1]


def test_occupancy_reads_a_file(gridfold):
    answer = gridfold.json("occupancy", FOREIGN, "--kernel=bounded", "--option=-DSTAGED=256", "--device=a100")
    assert (answer["attributes"]["static_smem"], answer["attributes"]["max_threads"]) == (1024, 192)


@pytest.mark.parametrize(
    ("arguments", "status", "saying"),
    [
        ("--registers=128 --block=1024", 1, ["cannot fit", "128 registers"]),
        ("--registers=32 --block=1025", 1, ["limit of 1024"]),
        ("--registers=32 --smem-per-thread=8000", 1, ["32 threads", "232448"]),
        ("--registers=32 --smem-per-block=9 --max-dynamic-smem=8", 1, ["set to 8"]),
        ("--registers=32 --static-smem=-1", 1, ["--static-smem"]),
        ("--registers=32 --smem-per-thread=nan", 1, ["bytes per thread"]),
        ("--registers=32 --block=0", 1, ["block"]),
        ("--registers=300", 1, ["255"]),
        ("--registers=32 --block=64 --block-limit=64", 2, ["excludes"]),
        ("", 2, ["--registers"]),
    ],
)
def test_occupancy_refuses(gridfold, arguments, status, saying):
    gridfold.fails("occupancy", "--device=h100", *arguments.split(), status=status, saying=saying)


def test_an_exported_profile_can_be_edited_and_used(gridfold):
    gridfold("devices", "--export", "l4", "--output", "mine.json")
    profile = json.loads((gridfold.folder / "mine.json").read_text())
    assert (profile["version"], profile["source"], profile["tcc"]) == (1, "datasheet", False)
    gridfold.write("mine.json", json.dumps({**profile, "sm_count": 10}))
    assert gridfold.json("occupancy", "--device=mine.json", "--registers=32")["min_grid"] == 20


def test_policies_apply_to_the_program_or_to_one_kernel(gridfold):
    plan = ("plan", "--device=h100", "--size=n=1e6")
    fixed = "fixed:block=64,items=2,grid=9"
    program = gridfold.write("two.gf", TWO_KERNELS)
    scan, fold = gridfold.json(*plan, "--policy", "accelerate", "--policy", f"1={fixed}", program)["kernels"]
    assert (scan["items_per_thread"], shape(fold)) == (1, (64, 2, 9))
    gridfold.fails(*plan, "drawdown.gf", "--policy=7=accelerate", saying=["kernel '7'"])
    gridfold.fails(*plan, "drawdown.gf", "--policy=fixed:block=65", saying=["multiple of 32"])
    gridfold.fails(*plan, "drawdown.gf", "--policy=tuned:none.json", saying=["none.json"])
    gridfold.fails(*plan, "drawdown.gf", "--policy=tuned", status=2, saying=["needs a tuning file"])
    gridfold.fails(*plan, "drawdown.gf", "--policy=fixed", status=2, saying=["needs a block"])
    gridfold.fails(
        *plan, "drawdown.gf", "--policy=preferred", "--policy=accelerate", status=2, saying=["twice"]
    )


def test_score_replays_the_shipped_sweeps_and_compiles_nothing(gridfold):
    scores = gridfold.json("score")["policies"]
    assert [score["policy"] for score in scores] == ["throughput", "accelerate", "max-occupancy", "preferred"]
    cases = sum(len(json.loads(file.read_text())["kernels"]) for file in ROOT.glob("sweeps/*.json"))
    assert all((score["measured"], score["unmeasured"]) == (cases, 0) for score in scores)
    assert gridfold.json("cache")["entries"] == 0


@pytest.mark.parametrize(
    ("name", "mean", "worst"),
    [
        ("h100-fit", 1.03, 1.2),
        ("h100-held-out", 1.03, 1.2),
        ("h200-fit", 1.03, 1.85),
        ("h200-held-out", 1.03, 1.2),
    ],
)
def test_the_default_policy_is_near_the_best_in_each_shipped_sweep(gridfold, name, mean, worst):
    (score,) = gridfold.json("score", ROOT / f"sweeps/{name}.json", "--policy=throughput")["policies"]
    assert score["geometric_mean"] <= mean
    assert score["worst"] <= worst


def test_the_drawn_programs_are_those_that_were_swept_and_are_planned_well(gridfold, tmp_path):
    subprocess.run([sys.executable, ROOT / "bench/fit_programs.py", "1", tmp_path / "drawn"], check=True)
    text = lzma.decompress((ROOT / "bench/fit_programs.json.xz").read_bytes()).decode()
    drawn = {
        (file.stem, tuple(int(value) for value in re.findall(r"=(\d+)", line)))
        for file in (tmp_path / "drawn").iterdir()
        for line in re.findall(r"# sweep at .*", file.read_text())
    }
    assert drawn == {(kernel["program"], tuple(kernel["sizes"])) for kernel in json.loads(text)["kernels"]}
    (score,) = gridfold.json("score", gridfold.write("drawn.json", text), "--policy=throughput")["policies"]
    assert score["unmeasured"] == 0
    assert score["geometric_mean"] <= 1.035


def test_regret_is_time_over_the_best_and_is_never_guessed(gridfold):
    timings = [
        [64, 4, 1, 10, "finalist"],
        [64, 4, 2, 10.4],
        [64, 4, 3, 15],
        [64, 4, 4, 5, "wrong"],
        [64, 4, 5, 9],
    ]
    one_kernel(gridfold, lambda kernel: kernel.update(timings=timings))
    policies = [f"--policy=fixed:block=64,items=4,grid={grid}" for grid in (1, 2, 3, 4, 5, 6, -1)]
    scores = gridfold.json("score", "sum.json", *policies)["policies"]
    assert [score["worst"] for score in scores] == [1, 1, 1.5, None, 1, None, None]
    notes = [score["cases"][0]["note"] for score in scores if score["unmeasured"]]
    assert ["wrong" in notes[0], "never measured" in notes[1], "grid must be" in notes[2]] == [True] * 3


def test_an_estimate_is_made_on_request_and_is_marked(gridfold):
    timings = [[64, 4, 100, 10, "finalist"], [256, 4, 100, 40]]
    one_kernel(gridfold, lambda kernel: kernel.update(timings=timings))
    command = ("score", "sum.json", "--policy=fixed:block=128,items=4,grid=100", "--estimate", "--cases")
    (score,) = gridfold.json(*command)["policies"]
    assert (score["measured"], score["estimated"], score["unmeasured"]) == (0, 1, 0)
    assert score["cases"][0]["estimated"] and score["worst"] == pytest.approx(2)
    assert all(mark in gridfold(*command)[0] for mark in (b"~2.000", b"an estimated 2.000"))


def test_tune_keeps_winners_by_kernel_device_and_size_class(gridfold):
    timings = [[96, 8, 700, 10, "finalist"], [64, 4, 2, 11, "finalist"]]
    one_kernel(gridfold, lambda kernel: kernel.update(timings=timings))
    winners = gridfold.json("tune", HELD_OUT)["winners"]
    assert winners > 90
    assert [gridfold.json("tune", "sum.json")["winners"] for _ in range(2)] == [winners + 1] * 2
    # Only a case whose winner has given way to another of its class may have any regret.
    cases = gridfold.json("score", HELD_OUT, "--policy=tuned:tuning.json")["policies"][0]["cases"]
    assert sum(case["regret"] == 1 for case in cases) >= winners

    def plan(program, n, device="h100", policy="tuned:tuning.json"):
        return gridfold.json("plan", program, f"--size=n={n}", "--device", device, "--policy", policy)[
            "kernels"
        ][0]

    renamed = gridfold.write("renamed.gf", "input v: f32[n]\ns = fold(v, 0, (a, b) => b + a)\noutput s")
    assert shape(plan(SUM, 2**24)) == shape(plan(renamed, 20_000_000)) == (96, 8, 700)
    for other in [(SUM, 2**25), (SUM, 2**24, "h200"), ("drawdown.gf", 2**24)]:
        assert shape(plan(*other)) == shape(plan(*other, policy="throughput"))
        assert plan(*other)["reason"].startswith("not tuned")


def test_calibrate_writes_a_profile_that_plans(gridfold):
    def slow_down(kernel):
        for timing in kernel["timings"]:
            timing[3] *= 2

    one_kernel(gridfold, slow_down)
    assert b"GRIDFOLD_PROFILE=profile.json" in gridfold("calibrate", "sum.json")[0]

    def modelled(device):
        plan = gridfold.json("plan", SUM, "--size=n=2^24", "--device", device)
        return plan["kernels"][0]["modelled_microseconds"]

    assert modelled("profile.json") > 1.05 * modelled("h100")
    gridfold.fails("calibrate", "sum.json", "-o", "sum.json", status=2, saying=["replace"])
    gridfold.write("notes.json", "{}")
    gridfold.fails("calibrate", "sum.json", "-o", "notes.json", saying=["notes.json"])
    profile = json.loads((gridfold.folder / "profile.json").read_text())
    profile["calibration"][0]["factor"] = 1e9
    gridfold.write("profile.json", json.dumps(profile))
    gridfold.fails("plan", SUM, "--size=n=8", "--device=profile.json", saying=["calibration[0].factor"])


def test_a_programs_own_sizes_are_checked_before_any_timing(gridfold):
    program = gridfold.write("own.gf", "\ufeff# sweep at m=8\r\n" + TWO_KERNELS)
    gridfold.fails("sweep", program, saying=["size m"])


def test_no_command_replaces_a_file_of_another_kind(gridfold):
    one_kernel(gridfold)
    gridfold("tune", "sum.json")
    before = {name: (gridfold.folder / name).read_bytes() for name in ("sum.json", "tuning.json")}
    gridfold.fails("tune", "sum.json", "-o", "sum.json", saying=["not a gridfold-tuning"])
    gridfold.fails("sweep", SUM, "--size=n=8", "-o", "tuning.json", saying=["not a gridfold-sweep"])
    gridfold.fails("sweep", "sum.json", "--html", "sum.json", status=2, saying=["replace"])
    gridfold.fails(
        "plan", SUM, "--size=n=8", "--sweep=sum.json", "--html=sum.json", status=2, saying=["replace"]
    )
    gridfold.fails("sweep", "sum.json", "--size=n=8", status=2, saying=["shown alone"])
    gridfold.fails("sweep", "sum.json", "--html", "tuning.json", status=2, saying=["tuning.json"])
    gridfold.fails("tune", SUM, saying=["gridfold sweep"])
    assert before == {name: (gridfold.folder / name).read_bytes() for name in before}


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        ({"timings": [[64, 4, 1]]}, "kernels[0].timings[0] must be"),
        ({"timings": [[64, 3, 1, 2.5]]}, "power of two"),
        ({"timings": [[64, 4, 1, 0]]}, "above 0"),
        ({"elements": -1}, "kernels[0].elements"),
        ({"resources": {}}, "must be a list"),
    ],
)
def test_a_damaged_sweep_names_the_place(gridfold, edit, saying):
    one_kernel(gridfold, lambda kernel: kernel.update(edit))
    gridfold.fails("score", "sum.json", saying=["sum.json", saying])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, value in attributes if not value.startswith("#"))

    def handle_data(self, data):
        self.text += data

    def check_is_self_contained(self):
        assert not {"script", "img", "link"} & set(self.tags)
        assert not {"src", "href", "onerror"} & self.attributes


def test_a_sweeps_page_keeps_names_as_text(gridfold):
    name = '</title><script>alert(1)</script><img src=x onerror="y">&amp;'

    def rename(kernel):
        kernel["program"] = kernel["kernel"]["name"] = kernel["kernel"]["operations"] = name
        kernel["picks"].append({**kernel["picks"][0], "policy": name})

    one_kernel(gridfold, rename)
    assert gridfold.json("sweep", "sum.json", "--html", "page.html")["kernels"][0]["program"] == name
    page = Page(gridfold.folder / "page.html")
    page.check_is_self_contained()
    assert page.text.count(name) == 4
    # Each pick has a row of the table, and is on each of three charts.
    picks = page.tags.count("tr") - 1
    assert picks >= 5
    assert (page.tags.count("svg"), page.tags.count("circle")) == (3, 3 * picks)


def test_a_sweep_is_exported_with_its_names_as_text(gridfold):
    def spoil(kernel):
        kernel["program"] = '=1+1,"\n'
        kernel["timings"].append([32, 1, 3, 9.5, "wrong"])

    timings = one_kernel(gridfold, spoil)["timings"]
    for _ in range(2):
        gridfold("sweep", "sum.json", "--csv=sum.csv", "--t4=t4.json")
    with open(gridfold.folder / "sum.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["program"] for row in rows} == {"'=1+1,\"\n"}
    assert [float(row["microseconds"]) for row in rows] == [timing[3] for timing in timings]
    assert [row["correct"] for row in rows[-2:]] == ["true", "false"]
    results = json.loads((gridfold.folder / "t4.json").read_text())["results"]
    assert [result["configuration"]["block_size_x"] for result in results] == [each[0] for each in timings]
    assert (results[-1]["invalidity"], results[-1]["measurements"][0]["value"]) == ("correctness", 0.0095)


def test_an_export_replaces_no_sweep(gridfold):
    one_kernel(gridfold)
    other = gridfold.write("other.json", FIT.read_text())
    for option in ("--csv", "--t4"):
        assert "would replace" in gridfold("sweep", "sum.json", option, other, status=2)[1]
    assert (gridfold.folder / "other.json").read_text() == FIT.read_text()


def test_a_plans_page_has_a_heat_map_where_a_sweep_matches(gridfold):
    program = gridfold.write("<i>.gf", (ROOT / "sweeps/fit/fold_sum_f32.gf").read_text())
    for n, charts in [("2^24", 3), ("1000", 2)]:
        gridfold("plan", program, "--device=h100", f"--size=n={n}", "--html=page.html", "--sweep", FIT)
        page = Page(gridfold.folder / "page.html")
        page.check_is_self_contained()
        assert page.tags.count("svg") == charts
        assert all(
            part in page.text for part in ["<i>.gf", "throughput, as planned", "accelerate", "limited by"]
        )


def test_a_profile_is_refused_on_the_interpreter_and_leaves_no_page(gridfold):
    run = ("run", gridfold.write("two.gf", TWO_KERNELS), "--input=xs=[1, 2]", "--html=page.html")
    assert "--profile" in gridfold(*run, status=2)[1]
    assert "no kernels to time" in gridfold(*run, "--profile", "--backend=interpreter", status=1)[1]
    assert not (gridfold.folder / "page.html").exists()


def test_a_run_is_profiled_on_a_gpu(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    program = gridfold.write("<i>.gf", TWO_KERNELS)
    report = gridfold.json("run", program, "--input=xs=[1, 2]", "--profile", "--html=page.html")
    assert report["outputs"] == {"peak": 3}
    assert [(k["lines"], k["launches"]) for k in report["profile"]["kernels"]] == [([2], 1), ([2], 1)]
    page = Page(gridfold.folder / "page.html")
    page.check_is_self_contained()
    assert "Profile of <i>.gf" in page.text and page.tags.count("svg") == 2


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ([OWN], "needs --reference"),
        ([OWN, "--reference", REFERENCE], "--arguments"),
        ([SUM, "--strides"], "--reference"),
        ([SUM, *OWN_SUM[1:]], "is a program"),
        ([*OWN_SUM, "--define=ADDERS"], "NAME=VALUE"),
        ([*OWN_SUM, "-DADDERS=1", "-DADDERS=2"], "twice"),
        ([OWN, "--reference=drawdown.gf", "--arguments=n", "--csv=drawdown.gf"], "drawdown.gf"),
    ],
)
def test_a_kernel_is_described_whole_or_not_at_all(gridfold, arguments, saying):
    gridfold.fails("sweep", "--size", "n=8", *arguments, status=2, saying=[saying])


def test_a_users_kernel_is_swept_and_scored_on_a_gpu(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    command = ("sweep", *OWN_SUM, "--size=n=5001", "--items-macro=ITEMS", "--max-items=2", "--strides")
    command += ("--smem=4 * block", "--repeats=1", "--html=page.html", "--csv=table.csv")
    kernels = gridfold.json(*command, "-DADDERS=1,32")["kernels"]
    assert [(k["parameters"], k["wrong"]) for k in kernels] == [({"ADDERS": "1"}, 0), ({"ADDERS": "32"}, 0)]
    assert sum(kernel["fastest_variant"] for kernel in kernels) == 1
    assert "fastest variant" in Page(gridfold.folder / "page.html").text
    assert {score["measured"] for score in gridfold.json("score", "own_sum.sweep.json")["policies"]} == {2}

    # A tree cannot stop at three.
    assert "than the reference" in gridfold(*command, "-DADDERS=3", status=1)[1]
    with open(gridfold.folder / "table.csv", newline="") as file:
        assert {row["ADDERS"] for row in csv.DictReader(file) if row["correct"] == "false"} == {"3"}


def test_sweep_says_when_there_is_no_gpu(gridfold):
    _, errors = gridfold("sweep", "--size", "n=8,16", SUM, status=1, CUDA_VISIBLE_DEVICES="")
    assert "no GPU" in errors
    assert not list(gridfold.folder.glob("*.json"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_resumes_on_a_gpu(gridfold, how):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    command = (
        "sweep",
        gridfold.write("two.gf", TWO_KERNELS),
        "--size",
        "n=2^10,2^20,2^24",
        "--html",
        "page.html",
    )
    saved = gridfold.folder / "two.sweep.json"
    # A shell's background job starts with SIGINT ignored, and the command would leave it so.
    process = gridfold.start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not saved.exists() and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(how)
    process.communicate()
    assert process.returncode == -how
    first = json.loads(saved.read_text())["kernels"][0]

    kernels = gridfold.json(*command)["kernels"]
    assert [(kernel["complete"], kernel["wrong"]) for kernel in kernels] == [(True, 0)] * 6
    assert not first["complete"] or json.loads(saved.read_text())["kernels"][0] == first
    assert Page(gridfold.folder / "page.html").tags.count("svg") == 18
