"""pip gives a package that works in a new environment, outside the checkout.

By default, the wheel takes this build's binaries. With GRIDFOLD_PRESET=thorough, pip compiles them in each of
its three ways, and takes NVRTC from each extra, which needs the network.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import gridfold as gf
import numpy as np
import pytest
from conftest import PREFIX, ROOT

TOOLS = ROOT / ".deps/python"
#: Its `install` is the build's own.
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(built NONE)
add_custom_target(gridfold_python)
add_custom_target(gridfold_command)
install(SCRIPT {PREFIX}/python/cmake_install.cmake COMPONENT python)
"""
USE = """
import gridfold as gf, numpy as np, pathlib, sys
folder = pathlib.Path(gf.__file__).parent
assert folder.is_relative_to(sys.prefix)
assert (folder / "py.typed").exists() and (folder / "_core.pyi").exists()
total = gf.jit(lambda x: x.sum())
print(total(np.arange(5)), gf.Sweep.shipped().device.architecture)
mapped = {line.split()[-1] for line in open("/proc/self/maps") if "libgridfold" in line}
assert len(mapped) == 2 and all(path.startswith(sys.prefix) for path in mapped), mapped
"""
PLAN = "plan", "p.gf", "--device", "h100", "--size", "n=1000"


def output_of(*command, cwd, **variables):
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "GRIDFOLD_NVRTC")}
    done = subprocess.run(command, cwd=cwd, env=kept | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_installed(folder, **variables):
    (folder / "p.gf").write_text((ROOT / "examples/drawdown.gf").read_text())
    assert output_of("env/bin/python", "-c", USE, cwd=folder, **variables).split() == ["10", "90"]
    assert "worst: f32 = 0.5" in output_of(
        "env/bin/gridfold", "run", "p.gf", "--input", "prices=[2, 1]", cwd=folder
    )
    assert "throughput" in output_of("env/bin/gridfold", "score", cwd=folder)


def test_a_wheel_of_this_build(tmp_path):
    if not (TOOLS / "scikit_build_core").exists():
        pytest.skip("./dev has not fetched scikit-build-core")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    build = "import sys, scikit_build_core.build as b\n"
    build += "b.build_wheel(sys.argv[1], {'cmake.source-dir': sys.argv[1]})"
    output_of(sys.executable, "-B", "-c", build, tmp_path, cwd=ROOT, PYTHONPATH=str(TOOLS))
    (wheel,) = tmp_path.glob(f"gridfold-{gf.__version__}-*.whl")
    output_of(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    output_of("env/bin/pip", "install", "--no-deps", "--no-index", wheel, cwd=tmp_path)
    (tmp_path / "lent").mkdir()
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / "lent" / folder.name).symlink_to(folder)
    check_installed(tmp_path, PYTHONPATH=str(tmp_path / "lent"))

    if oldest := os.environ.get("GRIDFOLD_OLDEST_CUDA"):
        (site,) = tmp_path.glob("env/lib/*/site-packages")
        (site / "nvidia").symlink_to(Path(oldest) / "nvidia")
        assert "NVRTC 12.0" in output_of("env/bin/gridfold", *PLAN, cwd=tmp_path)


@pytest.mark.skipif(os.environ.get("GRIDFOLD_PRESET") != "thorough", reason="this compiles the library again")
@pytest.mark.parametrize(("way", "cuda"), [("folder", 12), ("wheel", 13), ("git", None)])
def test_pip_builds_it(way, cuda, tmp_path):
    output_of(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    source = f"git+file://{ROOT}" if way == "git" else ROOT
    if way == "wheel":
        output_of("env/bin/pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    output_of("env/bin/pip", "install", f"{source}[cu{cuda}]" if cuda else source, cwd=tmp_path)
    check_installed(tmp_path)
    if cuda:
        assert f"NVRTC {cuda}." in output_of("env/bin/gridfold", *PLAN, cwd=tmp_path)


def test_the_stub_has_all_that_the_extension_has():
    """If not, build the target gridfold_python_stub."""
    declared = set(
        re.findall(
            r"^ *(?:def |class )?(\w+)(?:[(:]| =)", (ROOT / "python/gridfold/_core.pyi").read_text(), re.M
        )
    )
    scopes = [gf._core, *(each for each in vars(gf._core).values() if isinstance(each, type))]
    assert {name for scope in scopes for name in vars(scope) if not name.startswith("_")} <= declared
