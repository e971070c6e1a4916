"""Fails if the #include lines of the sources that are given form a cycle between files or between folders.

A header and the source of the same name are one file. A folder's own files are one folder, and each of its
subfolders is another. Run it from the project's root.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]', re.MULTILINE)

# A source, and a header that it includes.
Use = tuple[Path, Path]


def uses_among(files: list[Path]) -> list[Use]:
    known = set(files)
    uses = []
    for file in files:
        for bracket, name in INCLUDE.findall(file.read_text(encoding="utf-8")):
            places = [file.parent / name, Path(name)] if bracket == '"' else [Path("include", name)]
            if header := next((place for place in places if place in known), None):
                uses.append((file, header))
    return uses


def find_cycle(uses: list[Use], group_of: Callable[[Path], Path]) -> list[Use]:
    """Returns one use for each step of a cycle between groups, or none."""
    graph: defaultdict[Path, dict[Path, Use]] = defaultdict(dict)
    for file, header in uses:
        if group_of(file) != group_of(header):
            graph[group_of(file)].setdefault(group_of(header), (file, header))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # It lists each group before the one that uses it.
        return [graph[user][used] for user, used in pairwise(reversed(error.args[1]))]
    return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    uses = uses_among(sorted(parser.parse_args().files))
    cycles = {
        "files": find_cycle(uses, lambda file: file.with_suffix("")),
        "folders": find_cycle(uses, lambda file: file.parent),
    }
    for kind, cycle in cycles.items():
        if cycle:
            print(f"A cycle between {kind}:")
        for file, header in cycle:
            print(f"  {file} includes {header}")
    sys.exit(any(cycles.values()))


if __name__ == "__main__":
    main()
