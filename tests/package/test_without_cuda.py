"""GRIDFOLD_CUDA=OFF. The build links that library too, so this puts it under the usual command."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def library(library_path, tmp_path):
    folder = tmp_path / "lib"
    shutil.copytree(library_path.parents[1] / "without-cuda", folder, symlinks=True)
    for module in library_path.parent.glob("libgridfold-jit*"):
        shutil.copy(module, folder)
    return folder / library_path.name


@pytest.fixture
def without_cuda(library):
    return {"LD_LIBRARY_PATH": str(library.parent), "LD_BIND_NOW": "1"}


def test_it_configures_with_no_toolkit(tmp_path):
    options = ("-DGRIDFOLD_CUDA_ROOT=/missing", "-DCMAKE_CXX_COMPILER_LAUNCHER=")
    subprocess.run(["cmake", "--preset=cpu", "-S", ROOT, "-B", tmp_path, *options], check=True)
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    assert any("refusals" in entry["command"] for entry in commands)
    assert not any("gridfold_cuda_objects" in entry["command"] for entry in commands)


def test_it_has_the_whole_interface(library, library_path):
    def symbols(path):
        lines = subprocess.check_output(["nm", "-DC", "--defined-only", path], text=True).splitlines()
        return {line.split(maxsplit=2)[2] for line in lines if line.split()[1] == "T"}

    assert symbols(library) == symbols(library_path)
    assert "gridfold" not in subprocess.check_output(["nm", "-DC", "--undefined-only", library], text=True)


def test_it_runs_plans_and_lists_on_the_cpu(gridfold, without_cuda):
    run = ("run", "drawdown.gf", "--input", "prices=[2, 1]")
    printed, loaded = gridfold(*run, LD_DEBUG="libs", **without_cuda)
    assert printed == b"worst: f32 = 0.5\nbackend: cpu\n"
    assert "libnvrtc" not in loaded and "libcuda" not in loaded
    assert gridfold.json(*run, "--profile", **without_cuda)["profile"]["device"] == "cpu"
    assert gridfold.json("plan", "drawdown.gf", "--size", "n=9", **without_cuda)["device"] == "cpu"
    assert b"define" in gridfold("emit", "drawdown.gf", "--as", "llvm", **without_cuda)[0]


@pytest.mark.parametrize(
    "arguments",
    [
        "run drawdown.gf --input prices=[1] --device 0",
        "plan drawdown.gf --size n=9 --backend cuda",
        "emit drawdown.gf --as ptx",
        "cache fill drawdown.gf --device h100",
    ],
)
def test_what_needs_cuda_says_so(gridfold, without_cuda, arguments):
    assert "built without CUDA" in gridfold(*arguments.split(), status=1, **without_cuda)[1]
