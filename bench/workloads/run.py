"""Times gridfold on whole programs, beside the fastest of PyTorch, torch.compile, JAX and CuPy.

Every result is checked against a reference in f64. All are timed alike: by the host's clock, over calls back
to back that allocate their outputs. The floor is a copy that moves the bytes of the inputs and outputs once.
"""

import argparse
import json
import multiprocessing
import os
import runpy
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

sys.dont_write_bytecode = True
import first_calls  # noqa: E402
import suite  # noqa: E402
from contest import measure, reference_of  # noqa: E402
from entrants import Gridfold, Machine, enter_peer, load_jax_compiler  # noqa: E402
from report import Row, describe, print_header, print_means, print_row  # noqa: E402
from traced import TRACED  # noqa: E402

#: Their compile times are long, and are not reported.
REHEARSED = ("torch.compile", "cupy")


def load_jobs(folder: Path) -> dict[str, suite.Job]:
    """A job binds the peers' modules, so the `Machine` must come first."""
    return {job.name: job for job in runpy.run_path(str(folder / "jobs.py"))["JOBS"]}


def rehearse(options: argparse.Namespace, peers: Sequence[str], name: str) -> None:
    machine = Machine(options.device, peers, options.small)
    job = load_jobs(options.jobs)[name]
    with suppress(Exception):
        inputs = machine.inputs(job)
        reference_of(job, inputs, machine)
        for peer, function in machine.peers_of(job):
            with suppress(Exception):
                enter_peer(peer, function, job, inputs, machine).finish()
        del inputs
    machine.tidy()


def fill_peers_caches(names: Sequence[str], machine: Machine, options: argparse.Namespace) -> None:
    """Compiles in parallel what the run would otherwise compile in turn. A failure shows in the run."""
    peers = [peer for peer in REHEARSED if peer in machine.peers]
    workers = min(8, len(names), len(os.sched_getaffinity(0)) // 2)
    if machine.cuda and peers and workers > 2:
        context = multiprocessing.get_context("spawn")
        with suppress(BrokenExecutor), ProcessPoolExecutor(workers, context) as pool:
            for name in names:
                pool.submit(rehearse, options, peers, name)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help=f"jobs or groups; by default all but {first_calls.GROUP}")
    add("--peers", nargs="*", choices=suite.PEERS, help="by default all that are installed; may be empty")
    add("--policy", help="gridfold's launch policy, such as fixed:block=256")
    add("--python", action="store_true", help="also time each program that traced.py has in Python")
    add("--json", type=Path, metavar="FILE", help="a file to rewrite after each job")
    add("--small", action="store_true", help="tiny inputs, to check the results")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="on a CPU, NumPy stands in for CuPy")
    add("--jobs", type=Path, default=Path(__file__).parent, help="a folder with a jobs.py and programs/")
    return parser


def choose_rows(jobs: Sequence[suite.Job], only: Sequence[str] | None) -> list[Row]:
    rows = [Row(job.name, job.group) for job in jobs]
    if not only:
        return rows
    rows += [Row(case, first_calls.GROUP) for case in first_calls.CASES]
    if unknown := set(only) - {word for row in rows for word in (row.job, row.group)}:
        groups = ", ".join(dict.fromkeys(row.group for row in rows))
        raise ValueError(f"there is no job or group {min(unknown)}; the groups are {groups}")
    return [row for row in rows if row.job in only or row.group in only]


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if not (options.jobs / "jobs.py").is_file():
        parser.error(f"there is no jobs.py in {options.jobs}")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")

    # A first call must compile, and no pool of compilers may start while a job is timed.
    os.environ.update(GRIDFOLD_CACHE_MAX_MB="0", TORCHINDUCTOR_COMPILE_THREADS="1")
    machine = Machine(options.device, suite.PEERS if options.peers is None else options.peers, options.small)
    for peer, failure in machine.missing.items():
        print(f"{peer} is left out: {describe(failure)}")
    jobs = load_jobs(options.jobs)
    try:
        rows = choose_rows(list(jobs.values()), options.only)
        gf = Gridfold(machine, options.policy)
        # This refuses a misspelt policy before any time is spent.
        gf.compile("input x: f32[n]\noutput x")
        gf.load_compiler(machine)
    except (ValueError, RuntimeError, OSError) as error:
        parser.error(str(error))
    fill_peers_caches([row.job for row in rows if row.job in jobs], machine, options)
    if suite.jax:
        # If JAX cannot run, each row will say so.
        with suppress(Exception):
            load_jax_compiler()

    print_header()
    for done, row in enumerate(rows, 1):
        try:
            machine.tidy()
            if job := jobs.get(row.job):
                stem = job.program or job.name
                text = (options.jobs / "programs" / f"{stem}.gf").read_text()
                measure(job, text, row, gf, machine, TRACED.get(stem) if options.python else None)
            else:
                first_calls.measure_first_call(row, machine, options)
        except Exception as error:
            row.correct, row.notes["error"] = False, describe(error)
        print_row(row)
        if options.json:
            options.json.write_text(json.dumps([asdict(each) for each in rows[:done]], indent=1) + "\n")
    print_means(rows)
    return 0 if all(row.correct for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
