"""The shared library as another language sees it."""

import re
import subprocess

from conftest import ROOT


def test_it_exports_the_c_api_and_gridfolds_own_names_only(library_path):
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", library_path], text=True)
    names = {line.split(maxsplit=2)[2] for line in listing.splitlines()}
    assert not [name for name in names if "llvm" in name.lower()]
    declared = set(
        re.findall(r"GRIDFOLD_API[^(]*?(gf_\w+)\(", (ROOT / "include/gridfold/c_api.h").read_text())
    )
    assert {name for name in names if "gridfold::" not in name} == declared
