"""The check for cycles of includes catches each kind, and names its steps."""

import subprocess
import sys

from conftest import ROOT


def check(folder, includes):
    for name, headers in includes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"#include {header}\n" for header in headers))
    command = [sys.executable, ROOT / ".ci/cycles.py", *includes]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.stderr == ""
    return done.returncode, {line.strip() for line in done.stdout.splitlines()}


def test_layers_pass(tmp_path):
    includes = {
        "a/low.h": ["<vector>", "<high.h>"],
        "a/low.cpp": ['"a/low.h"'],
        "a/high.h": ['"low.h"'],
        "a/b/top.cpp": ['"a/high.h"', '"a/low.h"'],
    }
    assert check(tmp_path, includes) == (0, set())


def test_a_header_and_its_source_are_one_file(tmp_path):
    includes = {"a/x.h": [], "a/x.cpp": ['"a/y.h"'], "a/y.h": ['"z.h"'], "a/z.h": ['"a/x.h"']}
    assert check(tmp_path, includes) == (
        1,
        {"A cycle between files:", "a/x.cpp includes a/y.h", "a/y.h includes a/z.h", "a/z.h includes a/x.h"},
    )


def test_a_subfolder_is_apart_from_its_parent(tmp_path):
    includes = {"a/top.cpp": ['"a/b/middle.h"'], "a/b/middle.h": ['"a/low.h"'], "a/low.h": []}
    assert check(tmp_path, includes) == (
        1,
        {"A cycle between folders:", "a/top.cpp includes a/b/middle.h", "a/b/middle.h includes a/low.h"},
    )


def test_public_headers_count(tmp_path):
    includes = {"include/p/x.h": ["<p/y.h>"], "include/p/y.h": ["<p/x.h>"]}
    assert "include/p/x.h includes include/p/y.h" in check(tmp_path, includes)[1]
