"""Times map-scan-map from its source to its finished result, in processes that have done nothing else.

`measure_first_call` starts this file as such a process.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contest import excused, flaw, reference_of
from entrants import Gridfold, Machine, enter_peer, load_jax_compiler
from report import Row

GROUP = "first-calls"
#: With empty caches; the same after another program has loaded the compiler; and from the disk cache.
CASES = ("first-call", "next-program", "cached-call")
PROCESSES = 3


def first_call_us(who: str, case: str, machine: Machine, policy: str | None) -> float:
    # Only now are the peers imported.
    from groups.pipelines import MAP_SCAN_MAP as job

    inputs = machine.inputs(job)
    if who == "gridfold":
        gf = Gridfold(machine, policy)
        text = (Path(__file__).parent / "programs" / f"{job.name}.gf").read_text()
        if case == "next-program":
            gf.load_compiler(machine)
        start = time.perf_counter()
        entrant = gf.enter(gf.compile(text), inputs)
    else:
        if case == "next-program":
            load_jax_compiler()
        entrant = enter_peer(who, job.reference, job, inputs, machine)
        start = time.perf_counter()
    milliseconds, outputs = entrant.first_call(machine, start)
    if problem := flaw(outputs, reference_of(job, inputs, machine), job.tolerance):
        raise ValueError(problem)
    return milliseconds * 1e3


def median_us(who: str, case: str, options: argparse.Namespace) -> float:
    command = [sys.executable, "-B", __file__, who, case, options.device]
    command += ["--small"] * options.small + [f"--policy={options.policy}"] * bool(options.policy)

    def in_fresh_process(cache: str) -> float:
        environment = os.environ | {
            "GRIDFOLD_CACHE_DIR": f"{cache}/gridfold",
            "CUDA_CACHE_PATH": f"{cache}/driver",
            "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax" if case == "cached-call" else "",
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        environment.pop("GRIDFOLD_CACHE_MAX_MB", None)
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}")
        return float(done.stdout)

    with tempfile.TemporaryDirectory() as folder:
        if case == "cached-call":
            in_fresh_process(folder)
        caches = [folder if case == "cached-call" else f"{folder}/{i}" for i in range(PROCESSES)]
        return round(statistics.median(map(in_fresh_process, caches)), 1)


def measure_first_call(row: Row, machine: Machine, options: argparse.Namespace) -> None:
    times = {"gridfold": median_us("gridfold", row.job, options)}
    if "jax" in machine.peers:
        with excused("jax", row):
            times["jax"] = median_us("jax", row.job, options)
    row.correct = True
    row.set_times(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("who", choices=("gridfold", "jax"))
    parser.add_argument("case", choices=CASES)
    parser.add_argument("device", choices=("cuda", "cpu"))
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--policy")
    options = parser.parse_args()
    machine = Machine(options.device, {options.who} - {"gridfold"}, options.small)
    print(first_call_us(options.who, options.case, machine, options.policy))


if __name__ == "__main__":
    main()
