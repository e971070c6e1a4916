"""Plans, occupancy, policies and scores, with no GPU."""

import json

import gridfold as gf
import numpy as np
import pytest
from conftest import ROOT

total = gf.jit(lambda x: x.sum())
LARGE = gf.Spec(2**24)


def one_wave(kernel, device, n, constraints):
    items = kernel.traits.vector_width
    grid = kernel.grid(n, 256, items)
    if kernel.traits.skeleton != "scan":
        grid = min(grid, kernel.occupancy(256, items).active_blocks * device.sm_count)
    return gf.Launch(256, grid, items, "one <wave>")


def test_a_plan_is_the_commands_own(gridfold):
    plan = gf.compile(gridfold.folder / "drawdown.gf").plan(n=1e6, device="h100")
    assert json.loads(plan.to_json()) == gridfold.json(
        "plan", "drawdown.gf", "--device", "h100", "--size", "n=1e6"
    )
    heading, columns, row, *_ = str(plan).splitlines()
    assert heading == "plan for h100: 1 kernel"
    assert dict(zip(columns.split(), row.split(), strict=True))["block"] == str(plan.kernels[0].block)
    assert plan._repr_html_().count("&lt;svg") >= 2 and "reason" in plan.explain()


def test_a_plan_takes_arrays_or_sizes_and_names_the_functions_lines():
    x = np.zeros(1000, "f4")
    (kernel,) = total.plan(x, device=gf.device_profile("a100")).kernels
    assert (kernel.elements, kernel.lines) == (1000, [total.__wrapped__.__code__.co_firstlineno])
    assert total.plan(x).table()[0]["threads"] == 1 and "<table>" in total.plan(x)._repr_html_()
    program = gf.compile("input x: f32[n + 1]\ninput y: f32[n]\nz = sum(x)\noutput z")
    assert program.plan(x, x[1:]).kernels[0].elements == program.plan(n=999).kernels[0].elements == 1000
    for wrong in ({}, {"m": 1}, {"n": 1.5}, {"n": 9, "device": "h9000"}):
        with pytest.raises(gf.ArgumentError):
            program.plan(**wrong)
    assert "fold.cuh" in total.emit("cuda", LARGE) and total.emit("cubin", LARGE)[:4] == b"\x7fELF"


def test_a_python_function_is_a_policy():
    plan = total.plan(LARGE, device="h100", policy=one_wave)
    (kernel,) = plan.kernels
    assert (kernel.block, kernel.items_per_thread, kernel.reason) == (256, 4, "one <wave>")
    assert kernel.grid == kernel.occupancy.active_blocks * 132
    assert "<wave>" not in plan.to_html() + plan.table()._repr_html_()

    def halved(*question):
        launch = gf.Policy("fixed:block=512")(*question)
        launch.block //= 2
        return launch

    assert total.with_options(kernel_policies={0: halved}).plan(LARGE, device="h100").kernels[0].block == 256
    limited = total.with_options(constraints=gf.LaunchConstraints(max_block=64))
    assert limited.plan(LARGE, device="h100").kernels[0].block <= 64


def test_a_wrong_policy_is_an_error_and_no_crash():
    kept = []
    for policy, error in [
        (lambda *_: 1 / 0, ZeroDivisionError),
        (lambda kernel, *_: kept.append(kernel), gf.LaunchError),
        (lambda *_: gf.Launch(33, 1), gf.LaunchError),
        (7, gf.ArgumentError),
    ]:
        with pytest.raises(error):
            total.plan(LARGE, device="h100", policy=policy)
    assert kept[0].traits.skeleton == "fold"
    with pytest.raises(gf.ArgumentError, match="until the policy returns"):
        kept[0].grid(1, 32, 1)


def test_occupancy_of_any_kernel(gridfold):
    kernel = gf.kernel(gf.Resources(registers=40), "h100")
    residency = kernel.residency(256, 4096)
    assert (residency.occupancy.active_blocks, residency.occupancy.limiters) == (6, ["registers"])
    assert "registers=40" in repr(kernel.attributes)
    assert (
        kernel.best_block(lambda block: 200 * block).block
        == max(kernel.table(lambda block: 200 * block), key=lambda row: (row["occupancy"], row["block"]))[
            "block"
        ]
    )
    launch = kernel.bounds(smem_per_thread=8).launch(10**6, block=128, max_blocks=1000)
    assert (launch.block, launch.grid, launch.dynamic_smem) == (128, 1000, 1024)
    with pytest.raises(ZeroDivisionError):
        kernel.best_block(lambda block: 1 / 0)
    own = gf.kernel(ROOT / "examples/own_sum.cu", "h100", options=["-DITEMS=4", "-DADDERS=1"])
    assert own.best_block(lambda block: 4 * block).block == 1024
    with pytest.raises(gf.ArgumentError):
        gf.kernel(object(), "h100")


def test_scores_are_the_commands_own_and_pandas_takes_the_tables(gridfold, tmp_path):
    pandas = pytest.importorskip("pandas")
    sweep = gf.Sweep.shipped("h100-held-out")
    scores = pandas.DataFrame(sweep.scores(one_wave)).set_index("policy")
    assert scores.loc["one_wave", "geometric_mean"] > scores.loc["throughput", "geometric_mean"] >= 1
    printed = gridfold("score", str(ROOT / "sweeps/h100-held-out.json"), "--policy", "throughput")[0].decode()
    assert f"{scores.loc['throughput', 'geometric_mean']:.3f}" in printed
    cases = sweep.score(one_wave, estimate=True).table().to_pandas()
    assert len(cases) == len(sweep.kernels) == len(sweep.best()) and (cases["block"] == 256).all()
    assert len(pandas.DataFrame(sweep.table())) == len(sweep.to_csv().splitlines()) - 1

    sweep.save(tmp_path / "copy.json")
    assert gf.Sweep.load(tmp_path / "copy.json").table() == sweep.table()
    regrets = [row["regret"] for row in sweep.score(sweep.tune(tmp_path / "tuning.json")).table()]
    winners = json.loads((tmp_path / "tuning.json").read_text())["devices"][0]["winners"]
    assert regrets.count(1) >= len(winners) > 90
    with pytest.raises(gf.Error):
        sweep.tune(tmp_path / "copy.json")
    assert gf.Sweep.load(tmp_path / "copy.json").best() == sweep.best()


def test_a_profile_times_each_kernel():
    profile = total.profile(np.ones(1000, "f4"))
    assert [row["launches"] for row in profile.table()] == [1] and "gridfold_sum" in str(profile)
    assert "<svg" in profile.to_html()
    with pytest.raises(gf.ArgumentError, match="real array"):
        total.profile(LARGE)
