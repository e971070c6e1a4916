"""./dev takes a CUDA that the machine's driver and GPUs can run."""

import os
import subprocess

import pytest
from conftest import ROOT

WHEELS_12 = "nvidia-cuda-nvrtc-cu12==12."
WHEELS_13 = "nvidia-cuda-nvrtc==13."
TOOLKIT = "it."


@pytest.mark.parametrize(
    ("gpus", "toolkit", "choice", "reason"),
    [
        ("535.247.01, 8.6", 11080, WHEELS_12, "gridfold needs 12 or later"),
        ("550.163.01, 9.0", 13000, WHEELS_12, "Driver 550.163.01 runs CUDA 12"),
        ("550.163.01, 9.0", 12040, TOOLKIT, "is CUDA 12"),
        ("580.65.06, 9.0", 11080, WHEELS_13, "is CUDA 11"),
        ("580.65.06, 12.0", 13000, TOOLKIT, "is CUDA 13"),
        ("580.65.06, [N/A]", 12000, TOOLKIT, "is CUDA 12"),
        ("580.65.06, 7.0\n580.65.06, 9.0", 13000, WHEELS_12, "capability 7.0"),
        ("470.256.02, 7.5", 13000, WHEELS_12, "needs 525 or later"),
        ("No devices were found", 11080, WHEELS_13, "is CUDA 11"),
    ],
)
def test_the_choice_follows_the_driver(tmp_path, gpus, toolkit, choice, reason):
    (tmp_path / "include").mkdir()
    for name in ("nvrtc.h", "cuda_occupancy.h", "cuda.h"):
        (tmp_path / "include" / name).write_text(f"#define CUDA_VERSION {toolkit}\n")
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{gpus}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    machine = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_HOME": str(tmp_path)}
    said = subprocess.check_output([ROOT / "dev", "cuda"], env=os.environ | machine, text=True)
    assert f"Using {choice}" in said
    assert reason in said
