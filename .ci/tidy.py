"""Runs clang-tidy on the sources under the paths given, or on all of them.

Nearly all of clang-tidy's time goes to the headers that a file includes. So the files that a layer gives to
one target are checked as one. They are pasted together, since some checks and warnings pass over a file that
is only included. They keep the unity build's order, so a name is hidden or ambiguous in both or in neither.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

# readability-duplicate-include forgets what it has seen whenever a macro changes.
SEPARATOR = "#undef GRIDFOLD_NEXT_FILE\n"


@dataclass
class Unit:
    files: list[Path]
    directory: str
    command: list[str]


def layer_of(file: Path) -> Path:
    """As cmake/Unity.cmake has it."""
    project = next((folder for folder in file.parents if (folder / "CMakeLists.txt").exists()), file.parent)
    return project if file.parent == project else project / file.relative_to(project).parts[0]


def units_under(paths: list[Path], build: Path) -> list[Unit]:
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        # clang cannot parse CUDA 13's own headers, which leaves out .cu files.
        is_source = file.suffix in (".c", ".cpp") and not file.is_relative_to(build)
        # nanobind's own sources are built too.
        if is_source and ".deps" not in file.parts and any(file.is_relative_to(path) for path in paths):
            words = shlex.split(entry["command"])
            output = words.index("-o")
            target = words[output + 1].partition(".dir/")[0]
            groups[layer_of(file), target, entry["directory"], tuple(words[:output])].append(file)
    return [Unit(files, directory, list(command)) for (_, _, directory, command), files in groups.items()]


def check(unit: Unit, clang_tidy: list[str]) -> str:
    """Returns the complaints, at their places in the real files."""
    text = b""
    places: list[str] = []
    for file in unit.files:
        source = file.read_bytes() + b"\n" + SEPARATOR.encode()
        places += [f"{file}:{line + 1}" for line in range(source.count(b"\n"))]
        text += source
    first = unit.files[0]
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder) / f"whole{first.suffix}"
        whole.write_bytes(text)
        entry = {
            "directory": unit.directory,
            "file": str(whole),
            "arguments": [*unit.command, "-iquote", str(first.parent), "-c", str(whole)],
        }
        (Path(folder) / "compile_commands.json").write_text(json.dumps([entry]))
        done = subprocess.run([*clang_tidy, "-p", folder, whole], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    report = re.sub(rf"{re.escape(str(whole))}:(\d+)", lambda at: places[int(at[1]) - 1], done.stdout)
    return report or f"{first.parent}: clang-tidy ended with {done.returncode}\n{done.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang_tidy", help="the program to run")
    parser.add_argument("build", type=Path, help="a folder with a compile command for each file")
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument(
        "--alone", action="store_true", help="paste nothing, which finds missing includes too"
    )
    arguments = parser.parse_args()
    units = units_under([path.resolve() for path in arguments.paths], arguments.build.resolve())
    if arguments.alone:
        units = [replace(unit, files=[file]) for unit in units for file in unit.files]
    if not units:
        print("clang-tidy: no .c or .cpp file there. A header is checked through the files that include it.")
    # The longest go first, so that the cores finish together.
    units.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files))
    settings = Path(__file__).resolve().parent.parent / ".clang-tidy"
    clang_tidy = [
        arguments.clang_tidy,
        "--quiet",
        f"--config-file={settings}",
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-c2y-extensions",  # Catch2's macros use __COUNTER__.
    ]
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in pool.map(lambda unit: check(unit, clang_tidy), units):
            print(report, end="", flush=True)
            failed |= bool(report)
    sys.exit(failed)


if __name__ == "__main__":
    main()
