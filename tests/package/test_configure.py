"""What cmake/Cuda.cmake makes of each way that CUDA can be laid out."""

import subprocess

import pytest
from conftest import ROOT

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(probe NONE)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
include({ROOT}/cmake/Cuda.cmake)
file(WRITE found "${{GRIDFOLD_NVRTC_DIR}};${{GRIDFOLD_CUDA_INCLUDE_DIRS}}")
"""
# The folders of the library, and of the runtime's, NVRTC's and NVTX's headers.
TOOLKIT = ("lib64", "include", "include", "include")
DEBIAN = ("lib/x86_64-linux-gnu", *TOOLKIT[1:])
WHEELS_13 = ("nvidia/cu13/lib", *["nvidia/cu13/include"] * 3)
WHEELS_12 = tuple(
    f"nvidia/{part}"
    for part in ("cuda_nvrtc/lib", "cuda_runtime/include", "cuda_nvrtc/include", "nvtx/include")
)


def lay_out(root, layout, version):
    library, runtime, nvrtc, nvtx = (root / folder for folder in layout)
    for file in (
        library / f"libnvrtc.so.{version // 1000}",
        runtime / "cuda_occupancy.h",
        nvrtc / "nvrtc.h",
        nvtx / "nvtx3/nvToolsExt.h",
    ):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (runtime / "cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
    return list(dict.fromkeys(map(str, (library, runtime, nvrtc, nvtx))))


def configure(folder, root):
    """Returns the folders that were found, or the complaint."""
    (folder / "CMakeLists.txt").write_text(PROJECT)
    command = ["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", f"-DGRIDFOLD_CUDA_ROOT={root}"]
    done = subprocess.run(command, capture_output=True, text=True)
    return " ".join(done.stderr.split()) if done.returncode else (folder / "found").read_text().split(";")


@pytest.mark.parametrize(
    ("layout", "version", "named"),
    [
        (TOOLKIT, 12000, ""),
        (DEBIAN, 12040, ""),
        (WHEELS_13, 13000, ""),
        (WHEELS_13, 13000, "nvidia/cu13"),
        (WHEELS_12, 12090, ""),
        (WHEELS_12, 12090, "nvidia"),
    ],
)
def test_a_layout_is_found(tmp_path, layout, version, named):
    wanted = lay_out(tmp_path / "my cuda", layout, version)
    assert configure(tmp_path, tmp_path / "my cuda" / named) == wanted


def test_an_old_toolkit_is_refused_and_a_new_root_takes_effect(tmp_path):
    lay_out(tmp_path / "old", DEBIAN, 11080)
    complaint = configure(tmp_path, tmp_path / "old")
    assert "needs CUDA 12.0 or later" in complaint
    assert "found 11.8" in complaint
    wanted = lay_out(tmp_path / "new", WHEELS_12, 12090)
    assert configure(tmp_path, tmp_path / "new") == wanted


def test_a_missing_part_is_named(tmp_path):
    assert "needs CUDA's headers" in configure(tmp_path, tmp_path / "cuda")
    lay_out(tmp_path / "cuda", TOOLKIT, 13000)
    (tmp_path / "cuda/lib64/libnvrtc.so.13").rename(tmp_path / "cuda/lib64/libnvrtc.so.12")
    assert "needs libnvrtc.so.13" in configure(tmp_path, tmp_path / "cuda")
