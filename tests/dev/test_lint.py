"""Pasting a folder's files together hides no fault from clang-tidy, and moves none."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

CLANG_TIDY = re.findall(r"^clang_tidy=(.*)", (ROOT / "dev").read_text(), re.MULTILINE)[0]
INCLUDE = '#include "shared.h"\n'

pytestmark = pytest.mark.skipif(not shutil.which(CLANG_TIDY), reason="./dev lint installs clang-tidy")


def lint(folder, planted, header="", options=()):
    """Lints three files of one target, with `planted` from the second line of the middle one."""
    (folder / "shared.h").write_text(f"#pragma once\n{header}\nnamespace other {{ int thing(); }}\n")
    entries = []
    for name in "abc":
        file = folder / f"{name}.cpp"
        file.write_text(f"{INCLUDE}{planted if name == 'b' else ''}\nint {name}() {{ return 0; }}")
        command = f"c++ -std=c++20 -Wall -Werror -o CMakeFiles/t.dir/{name}.o -c {file}"
        entries.append({"directory": str(folder), "file": str(file), "command": command})
    (folder / "build").mkdir()
    (folder / "build/compile_commands.json").write_text(json.dumps(entries))
    command = [sys.executable, ROOT / ".ci/tidy.py", CLANG_TIDY, folder / "build", folder, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, re.findall(r"(\w+\.\w+:\d+):\d+: error: .*\[([\w-]+)", done.stdout)


def test_clean_files_may_include_the_same_header(tmp_path):
    assert lint(tmp_path, "") == (0, [])


@pytest.mark.parametrize(
    ("planted", "check"),
    [
        ("using other::thing;", "misc-unused-using-decls"),
        ("namespace alias = other;", "misc-unused-alias-decls"),
        ("const int unused = 1;", "clang-diagnostic-unused-const-variable"),
        (INCLUDE, "readability-duplicate-include"),
        ("int *none() { return 0; }", "modernize-use-nullptr"),
    ],
)
def test_a_fault_is_reported_at_its_own_line(tmp_path, planted, check):
    assert lint(tmp_path, planted) == (1, [("b.cpp:2", check)])


def test_a_header_is_checked_too(tmp_path):
    assert lint(tmp_path, "", header="int BadName();") == (
        1,
        [("shared.h:2", "readability-identifier-naming")],
    )


def test_a_file_alone_cannot_lean_on_its_neighbour(tmp_path):
    assert lint(tmp_path, "int d() { return a(); }", options=["--alone"]) == (
        1,
        [("b.cpp:2", "clang-diagnostic-error")],
    )
