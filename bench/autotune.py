"""Gives the regret of the autotune policy after 30 calls, against a sweep that was made on this model of GPU.

usage: python3 bench/autotune.py sweeps/h100-held-out.json sweeps/held-out

As in a sweep, the inputs are random, and a read of three times the L2 cache comes before each call.
"""

import re
import sys
from pathlib import Path
from typing import Any

import gridfold as gf
import torch

CALLS = 30
TYPES = {"f": "float", "i": "int", "u": "uint", "bf": "bfloat"}


def random_leaf(name: str, shape: list[int]) -> Any:
    kind = name.rstrip("0123456789")
    values = (
        1 - torch.rand(shape, device="cuda") if "f" in kind else torch.randint(1, 101, shape, device="cuda")
    )
    return values.to(getattr(torch, TYPES[kind] + name.removeprefix(kind)))


def random_inputs(text: str, sizes: dict[str, int]) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    for name, element, extents in re.findall(r"^input (\w+): ([^[\n]+)(?:\[(.*)\])?", text, re.MULTILINE):
        if not extents:
            inputs[name] = sizes.get(name, 1)
            continue
        shape = [sizes.get(extent) or int(extent) for extent in extents.split(", ")]
        leaves = [random_leaf(leaf, shape) for leaf in re.findall(r"\w+", element)]
        inputs[name] = tuple(leaves) if len(leaves) > 1 else leaves[0]
    return inputs


def settled_launches(file: Path, values: list[int], displacer: Any) -> dict[str, gf.Launch]:
    program = gf.compile(file, policy="autotune", backend="cuda")
    inputs = random_inputs(file.read_text(), dict(zip(program.program.sizes, values, strict=True)))
    program.prepare(**inputs)
    for _ in range(CALLS):
        displacer.sum()
        program.start(**inputs).wait()
    return {
        kernel.name: gf.Launch(kernel.block, kernel.grid, kernel.items_per_thread, "", kernel.layout_index)
        for kernel in program.plan(**inputs).kernels
    }


def main() -> None:
    sweep, folder = gf.Sweep.load(sys.argv[1]), Path(sys.argv[2])
    displacer = torch.ones(3 * sweep.device.l2_bytes // 4, device="cuda")
    settled: dict[tuple[str, tuple[int, ...]], dict[str, gf.Launch]] = {}
    launches = []
    for kernel in sweep.kernels:
        if (case := (kernel.program, tuple(kernel.sizes))) not in settled:
            settled[case] = settled_launches(folder / f"{kernel.program}.gf", kernel.sizes, displacer)
        launches.append(settled[case][kernel.traits.name])
    in_order = iter(launches)
    score = sweep.score(lambda *_: next(in_order), estimate=True)
    print(score.table())
    print(score)


if __name__ == "__main__":
    main()
