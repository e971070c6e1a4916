"""The oldest NVRTC that gridfold supports. ./dev test fetches it, under the strict preset."""

import json
import os
import subprocess

import pytest
from conftest import PREFIX, ROOT

WHEELS = os.environ.get("GRIDFOLD_OLDEST_CUDA")
OLDEST = {"GRIDFOLD_NVRTC": f"{WHEELS}/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"}

pytestmark = pytest.mark.skipif(not WHEELS, reason="GRIDFOLD_OLDEST_CUDA names no wheels")


def test_every_skeleton_compiles(gridfold):
    program = ROOT / "tests/codegen/cuda/every_skeleton.gf"
    sources = ""
    # The sizes choose between layouts.
    for device, sizes in (("h100", "r=9000,c=8,k=99,h=99"), ("t4", "r=200,c=9000,k=2^33,h=99")):
        options = (program, "--device", device, "--size", sizes, "--policy", "fixed:block=64,items=2")
        plan = gridfold.json("plan", *options, **OLDEST)
        assert plan["compiler"] == "NVRTC 12.0"
        assert all(kernel["registers"] > 0 for kernel in plan["kernels"])
        sources += gridfold("emit", *options, "--as", "cuda", **OLDEST)[0].decode()
    headers = {file.name: file.read_text() for file in (ROOT / "codegen/cuda/skeletons").rglob("*.cuh")}
    reached = {name for name in headers if f'#include "{name}"' in sources}
    for _ in headers:
        reached |= {name for name in headers if any(f'#include "{name}"' in headers[by] for by in reached)}
    # Only CUDA 12.4 and later take a loop on the device, and only a run has stand-ins.
    assert reached == {name for name in headers if name != "control.cuh" and not name.startswith("plain_")}


def test_the_plain_skeletons_compile():
    cases = [PREFIX / "bin/gridfold-tests", "~[gpu]plain skeletons stand in*"]
    assert "All tests passed" in subprocess.check_output(cases, env=os.environ | OLDEST, text=True)


def test_barriers_are_counted_though_the_log_leaves_them_out():
    case = [PREFIX / "bin/gridfold-tests", "a compiled kernel's barriers are counted"]
    assert "All tests passed" in subprocess.check_output(case, env=os.environ | OLDEST, text=True)


def test_its_kernels_serve_a_machine_with_no_nvrtc(gridfold):
    plan = ("plan", "drawdown.gf", "--device", "h100", "--size", "n=9")
    wanted = gridfold.json(*plan, **OLDEST)["kernels"]
    assert gridfold.json(*plan, GRIDFOLD_NVRTC="/missing")["kernels"] == wanted


def test_the_wheels_headers_and_assembler_are_found(gridfold):
    source = "#include <cuda_fp16.h>\n__global__ void k(__half *x) { *x = __float2half(1); }\n"
    gridfold("occupancy", gridfold.write("k.cu", source), "--device", "h100", **OLDEST)
    ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"
    gridfold("occupancy", gridfold.write("k.ptx", ptx), "--device", "h100", PATH="/missing", **OLDEST)


def test_volta_compiles_and_an_older_gpu_is_refused(gridfold):
    profile = gridfold.json("devices", "--export", "t4")

    def plan(architecture, status):
        device = gridfold.write("gpu.json", json.dumps(profile | {"architecture": architecture}))
        return gridfold("plan", "drawdown.gf", "--device", device, "--size", "n=9", status=status, **OLDEST)

    assert b"-arch=sm_70" in plan(70, status=0)[0]
    assert "targets sm_70 and later" in plan(61, status=1)[1]
