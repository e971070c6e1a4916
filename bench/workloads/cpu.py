"""Times the CPU back end on whole programs, beside NumPy, Numba, JAX, PyTorch and torch.compile.

First a pool of processes compiles each job's entrants into their disk caches, and checks them against a
reference in f64. Then this process times them, one job at a time, over calls that allocate their outputs.
Each has its calls together, since a peer's threads spin for a while after one. A time is the best of them.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

sys.dont_write_bytecode = True
import numpy as np  # noqa: E402
import suite  # noqa: E402
from contest import excused, flaw, reference_of  # noqa: E402
from entrants import ROOT, Entrant, Gridfold, Machine, enter_peer  # noqa: E402
from report import Row, describe, print_header, print_means, print_row  # noqa: E402
from run import load_jobs  # noqa: E402

HERE = Path(__file__).resolve().parent
PEERS = ("numpy", "numba", "jax", "torch", "torch.compile")
GROUPS = ("axes", "rows", "stencils", "pairs", "order", "loops", "updates", "flat")
#: Other spellings of jobs that are here already.
LEFT_OUT = ("nbody-fast", "q1-associative")
#: The peers call BLAS for these, so they have a group of their own.
PRODUCTS = ("matmul", "matmul-fast")

#: In place of a GPU's sizes. Most arrays then take 64 MiB.
SIZES: dict[Any, Any] = {
    2**26: 2**24,
    2**24: 2**22,
    2**20: 2**18,
    16384: 4096,
    8192: 4096,
    1024: 512,
    (8192, 8192): (4096, 4096),
    (2**20, 2**24): (2**18, 2**22),
    **{(2**26 // cols, cols): (2**24 // cols, cols) for cols in (128, 4096, 131072)},
}
#: Some peers take seconds to sort more.
SORT_SIZES = SIZES | {2**26: 2**22, 2**24: 2**21}

#: An entrant is timed for at least this long.
SECONDS = 0.2


class HostData(suite.Data):
    """With a CPU's sizes, and NumPy's own distributions, which are quicker."""

    def __init__(self, job: suite.Job, small: bool) -> None:
        super().__init__(np, small)
        self._sizes = SORT_SIZES if job.name in ("sort", "argsort", "top-100", "merge") else SIZES

    def size(self, full: Any, small: Any) -> Any:
        return small if self.small else self._sizes.get(full, full)

    def integers(self, shape: Any, low: int, high: int, dtype: Any = np.int32) -> suite.Array:
        drawn = dtype if np.issubdtype(dtype, np.integer) else np.int32 if high < 2**31 else np.int64
        return self._random.integers(low, high, shape, drawn).astype(dtype, copy=False)


class Field:
    """The jobs and their entrants, in one process."""

    def __init__(self, library: Path, peers: tuple[str, ...], threads: int, small: bool) -> None:
        shared = [peer.replace("numpy", "cupy") for peer in peers if peer != "numba"]
        self.machine, self.threads = Machine("cpu", shared, small), threads
        self.missing = dict(self.machine.missing)
        self.kernels: dict[str, Any] = {}
        try:
            if "numba" in peers:
                self.kernels = import_module("numba_peers").KERNELS
        except ImportError as error:
            self.missing["numba"] = error
        warnings.simplefilter("ignore")
        self.gridfold = Gridfold(library, self.machine, None)
        self.jobs = {
            name: job for name, job in load_jobs(HERE).items() if job.group in GROUPS and name not in LEFT_OUT
        }

    def inputs(self, job: suite.Job) -> Sequence[Any]:
        return job.inputs(HostData(job, self.machine.small))

    def entrants(self, job: suite.Job, inputs: Sequence[Any], row: Row) -> Iterator[tuple[str, Entrant]]:
        """All but the peers that the row has a note on."""
        program = job.program or job.name
        text = (HERE / "programs" / f"{program}.gf").read_text()
        yield "gridfold", self.gridfold.enter(self.gridfold.compile(text), inputs)
        if program in self.kernels and "numba" not in row.notes:
            yield "numba", Entrant(partial(self.kernels[program], *inputs, self.threads), self.machine.wait)
        for name, function in self.machine.peers_of(job):
            if name not in row.notes:
                with excused(name, row):
                    yield name, enter_peer(name, function, job, inputs, self.machine)


field_of = cache(Field)


def check(settings: tuple[Any, ...], row: Row) -> Row:
    field = field_of(*settings)
    job = field.jobs[row.job]
    inputs = field.inputs(job)
    wanted = reference_of(job, inputs, field.machine)
    for name, entrant in field.entrants(job, inputs, row):
        with excused(name, row):
            if problem := flaw(entrant.first_call(field.machine, 0)[1], wanted, job.tolerance):
                row.notes[name] = problem
    row.correct = "gridfold" not in row.notes
    field.machine.tidy()
    return row


def best_us(entrant: Entrant, seconds: float) -> float:
    entrant.finish()
    times = [entrant.seconds(1)]
    while sum(times) < seconds:
        times.append(entrant.seconds(1))
    return round(min(times) * 1e6, 1)


def time_job(field: Field, row: Row, seconds: float) -> None:
    job = field.jobs[row.job]
    times = {}
    for name, entrant in field.entrants(job, field.inputs(job), row):
        with excused(name, row):
            times[name] = best_us(entrant, seconds)
    row.set_times(times)
    field.machine.tidy()


def keep_to(threads: int, caches: Path) -> None:
    """Libraries count the cores as they load, so this starts the process again."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    wanted = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")} | {
        "NUMBA_CACHE_DIR": f"{caches}/numba",
        "JAX_COMPILATION_CACHE_DIR": f"{caches}/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "TORCHINDUCTOR_CACHE_DIR": f"{caches}/torch",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        # LLVM's OpenMP would spin for 200 ms, into the next entrant's time.
        "KMP_BLOCKTIME": "5",
    }
    if not wanted.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    cores = len(os.sched_getaffinity(0))
    caches = Path(tempfile.gettempdir()) / f"gridfold-peers-{os.getuid()}"
    add("library", type=Path, nargs="?", default=ROOT / "build/lib/libgridfold.so", help="its path")
    add("--threads", type=int, default=cores, choices=range(1, cores + 1), metavar="N", help="cores for all")
    add("--only", nargs="+", metavar="NAME", help="jobs or groups")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="by default all that are installed")
    add("--caches", type=Path, default=caches, metavar="FOLDER", help="for the peers' compiled code")
    add("--unchecked", action="store_true", help="only time, after a run that has checked and compiled")
    add("--json", type=Path, metavar="FILE", help="a file to rewrite after each job")
    add("--small", action="store_true", help="tiny inputs, to check the results")
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if not options.library.is_file():
        parser.error(f"there is no {options.library}; build it, or give its path")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    keep_to(options.threads, options.caches)

    start = time.perf_counter()
    settings = options.library, tuple(options.peers), options.threads, options.small
    field = Field(*settings)
    for peer, failure in field.missing.items():
        print(f"{peer} is left out: {describe(failure)}")
    rows = [Row(name, "products" if name in PRODUCTS else job.group) for name, job in field.jobs.items()]
    if options.only:
        if unknown := set(options.only) - {word for row in rows for word in (row.job, row.group)}:
            parser.error(f"there is no job or group {min(unknown)}")
        rows = [row for row in rows if row.job in options.only or row.group in options.only]
    if not options.unchecked:
        # Each process has the whole set of threads, which must not spin while they share the cores.
        with (
            patch.dict(os.environ, OMP_WAIT_POLICY="passive", KMP_BLOCKTIME="0"),
            ProcessPoolExecutor(options.threads, multiprocessing.get_context("spawn")) as pool,
        ):
            # The last take longest.
            rows = list(pool.map(partial(check, settings), rows[::-1]))[::-1]
        print(f"compiled and checked in {time.perf_counter() - start:.0f} s")

    print_header()
    for done, row in enumerate(rows, 1):
        row.correct |= options.unchecked
        time_job(field, row, 0 if options.small else SECONDS)
        print_row(row)
        if options.json:
            options.json.write_text(json.dumps([asdict(each) for each in rows[:done]], indent=1) + "\n")
    print_means([row for row in rows if row.group != "products"])
    return 0 if all(row.correct for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
