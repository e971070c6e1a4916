"""Times `gridfold run --split` on ranks of this machine, and checks that they write one process's bytes.

On the CPU, R ranks of one thread meet one process of R threads. On a GPU, the ranks share the card.
"""

import argparse
import filecmp
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).resolve().parent / "workloads" / "programs"
# The ranks talk through shared memory, and their launcher through the loopback interface.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
Shapes = dict[str, tuple[int, ...]]


def jobs(n: int) -> dict[str, tuple[str, Shapes, list[str], str]]:
    """Each one's size to split, its arrays, its other inputs and its output."""
    bodies = (int(n**0.5) * 8 + 1,)
    return {
        "linrec": ("n", {"a": (n + 1,), "b": (n + 1,)}, [], "h"),
        "colsum": ("rows", {"a": (n // 1024 + 1, 1024)}, [], "sums"),
        "softmax": ("rows", {"logits": (n // 1024 + 1, 1024)}, [], "shares"),
        "jacobi100": ("rows", {"start": (n // 4096 + 1, 1024)}, ["rounds=100"], "relaxed"),
        "nbody": ("n", dict.fromkeys(("x", "y", "z", "mass"), bodies), [], "ax"),
        "kmeans": ("n", {"points": (n // 16 + 1, 16), "centres": (32, 16)}, [], "moved"),
    }


def seconds_of(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        # Python's own timeout would look for the end only every 50 ms.
        subprocess.run(
            ["timeout", "120", *command], check=True, stdout=subprocess.DEVNULL, env=os.environ | LOCAL_MPI
        )
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gridfold", help="the command's path")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--log2-size", type=int, default=26)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=list(jobs(0)), default=list(jobs(0)))
    options = parser.parse_args()
    random = np.random.default_rng(1)
    print(f"{'seconds':10} {'unsplit':>8} {'1 rank':>8} {options.ranks:2} ranks   bits")
    for name in options.only:
        size, shapes, others, output = jobs(2**options.log2_size)[name]
        with tempfile.TemporaryDirectory() as folder:
            for array, shape in shapes.items():
                np.save(f"{folder}/{array}.npy", random.random(shape, np.float32))
            run = [options.gridfold, "run", f"{PROGRAMS}/{name}.gf", "--backend", options.backend, "--input"]
            run += [f"{array}={folder}/{array}.npy" for array in shapes] + others
            times = []
            for number, (ranks, split) in enumerate([(1, False), (1, True), (options.ranks, True)]):
                command = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks), *run]
                command += ["--output", f"{output}={folder}/{number}.npy"] + ["--split", size] * split
                command += ["--threads", str(options.ranks // ranks)] * (options.backend == "cpu")
                times.append(seconds_of(command, options.repeats))
            same = all(filecmp.cmp(f"{folder}/0.npy", f"{folder}/{k}.npy", shallow=False) for k in (1, 2))
            print(
                f"{name:10} {times[0]:8.2f} {times[1]:8.2f} {times[2]:8.2f}   {'same' if same else 'DIFFER'}"
            )
            if not same:
                raise SystemExit(1)


if __name__ == "__main__":
    main()
