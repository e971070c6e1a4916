"""Times gridfold beside JAX, torch.compile, PyTorch and CuPy on fused pipelines, and checks every result.

All are timed alike: by the host's clock over calls back to back, each of which allocates its outputs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "examples" / "python"))
# JAX would take three quarters of the GPU's memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

PEERS = ("jax", "torch.compile", "torch", "cupy")
CALLS = 20


@dataclass(frozen=True)
class Job:
    text: str
    #: Of an array module and the inputs, to a tuple of outputs.
    function: Callable[..., tuple[Any, ...]]
    bytes_per_element: float
    inputs: int = 1
    row: int | None = None


JOBS = {
    "dot": Job(
        "input x: f32[n]\ninput y: f32[n]\nd = sum(map(x, y, (a, b) => a * b))\noutput d",
        lambda m, x, y: ((x * y).sum(),),
        8,
        inputs=2,
    ),
    "stats4": Job(
        "input x: f32[n]\ns = sum(x)\nq = sum(map(x, v => v * v))\nlo = minimum(x)\nhi = maximum(x)\n"
        "output s, q, lo, hi",
        lambda m, x: (x.sum(), (x * x).sum(), x.min(), x.max()),
        4,
    ),
    "map-scan-map": Job(
        "input x: f32[n]\ny = map(scanl1(map(x, v => v * v), add), v => sqrt(v))\noutput y",
        lambda m, x: (m.sqrt(m.cumsum(x * x, 0)),),
        8,
    ),
    "scan-fold": Job(
        "input x: f32[n]\npeak = maximum(scanl1(x, add))\noutput peak",
        lambda m, x: (m.cumsum(x, 0).max(),),
        4,
    ),
    "rows32-sum": Job("input x: f32[m, n]\ny = sum(x)\noutput y", lambda m, x: (x.sum(1),), 4.125, row=32),
    "rows1024-scan": Job(
        "input x: f32[m, n]\ny = scanl1(x, add)\noutput y", lambda m, x: (m.cumsum(x, 1),), 8, row=1024
    ),
}
#: The bins that each case adds its values into; with None, as many as there are values.
PERMUTES = {"permute-16": 16, "permute-1k": 10**3, "permute-1m": 10**6, "permute-n": None}
#: What a process has compiled before `next-program`, so that its compiler is loaded.
WARM_UP = Job("input x: f32[n]\ny = map(x, v => v + 1)\noutput y", lambda m, x: (x + 1,), 8)
FIRST_CALLS = ("first-call", "next-program", "cached-call")


@dataclass(frozen=True)
class Entrant:
    """`call` enqueues a job. `wait` and `fetch` take what it returned."""

    call: Callable[[], Any]
    wait: Callable[[Any], object]
    fetch: Callable[[Any], Sequence[Any]] = lambda outputs: outputs

    def time_us(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = self.call()
        self.wait(result)
        return (time.perf_counter() - start) / calls * 1e6


def make_inputs(job: Job, n: int) -> list[Any]:
    import cupy

    random = cupy.random.default_rng(1)
    shape = (n // job.row, job.row) if job.row else (n,)
    inputs = [random.random(shape, dtype=cupy.float32) - 0.5 for _ in range(job.inputs)]
    cupy.cuda.runtime.deviceSynchronize()
    return inputs


def enter_gridfold(library: Path, job: Job, inputs: Sequence[Any]) -> Entrant:
    import cupy
    from gridfold_ctypes import Library, Program

    loaded = Library(library)
    loaded.create("device", "gf_device_open", 0)
    arrays = [loaded.borrow(x, 1) for x in inputs]
    program: Program | None = None

    def call() -> Any:
        nonlocal program
        program = program or Program(loaded, job.text, gpu=0)
        return program.start(arrays)

    return Entrant(call, lambda run: run.wait(), lambda run: [cupy.from_dlpack(y) for y in run.outputs()])


def enter_peer(peer: str, job: Job, inputs: Sequence[Any]) -> Entrant:
    if peer == "jax":
        import jax

        arrays = jax.block_until_ready([jax.dlpack.from_dlpack(x) for x in inputs])
        jitted = jax.jit(lambda *xs: job.function(jax.numpy, *xs))
        return Entrant(lambda: jitted(*arrays), jax.block_until_ready)
    if peer == "cupy":
        import cupy

        return Entrant(lambda: job.function(cupy, *inputs), lambda _: cupy.cuda.runtime.deviceSynchronize())
    import torch

    def eager(*xs: Any) -> tuple[Any, ...]:
        return job.function(torch, *xs)

    torch.compiler.reset()
    function = torch.compile(eager, dynamic=False) if peer == "torch.compile" else eager
    tensors = [torch.from_dlpack(x) for x in inputs]
    return Entrant(lambda: function(*tensors), lambda _: torch.cuda.synchronize())


def check(who: str, entrant: Entrant, job: Job, inputs: Sequence[Any]) -> None:
    """Against the same function in f64, by the norm of the error."""
    import cupy

    result = entrant.call()
    entrant.wait(result)
    exact = job.function(cupy, *(x.astype(cupy.float64) for x in inputs))
    for got, wanted in zip(entrant.fetch(result), exact, strict=True):
        error = cupy.linalg.norm((cupy.from_dlpack(got) - wanted).ravel()) / cupy.linalg.norm(wanted.ravel())
        if not error < 1e-3:
            sys.exit(f"{who} gave a wrong result: its relative error is {error}")


def enter_copy(size: int) -> Entrant:
    """A copy reads and writes, so copying half the job's bytes moves as many as the job must."""
    import cupy

    source = cupy.random.default_rng(2).random(size // 8, dtype=cupy.float32)
    target = cupy.empty_like(source)
    return Entrant(
        lambda: target.data.copy_from_device_async(source.data, source.nbytes),
        lambda _: cupy.cuda.runtime.deviceSynchronize(),
    )


def row(case: str, times: dict[str, float]) -> dict[str, Any]:
    peers = {peer: times[peer] for peer in PEERS if peer in times}
    fastest = min(peers, key=peers.__getitem__)
    return {
        "case": case,
        "ours_us": times["gridfold"],
        "peer_us": peers[fastest],
        "copy_us": times.get("copy", 0),
        "peer": fastest,
        "peers_us": peers,
    }


def race(
    case: str, entrants: dict[str, Entrant], job: Job, inputs: Sequence[Any], repeats: int, calls: int
) -> dict[str, Any]:
    for name, entrant in entrants.items():
        check(f"{case}: {name}", entrant, job, inputs)
    entrants = entrants | {"copy": enter_copy(int(job.bytes_per_element * inputs[0].size))}
    # They take turns, so that drift treats them alike. The first turn only warms them up.
    turns = [{name: e.time_us(calls) for name, e in entrants.items()} for _ in range(repeats + 1)]
    return row(case, {name: statistics.median(turn[name] for turn in turns[1:]) for name in entrants})


def run_job(case: str, options: argparse.Namespace) -> dict[str, Any]:
    job, n = JOBS[case], 1 << options.log2_size
    inputs = make_inputs(job, n)
    entrants = {"gridfold": enter_gridfold(options.library, job, inputs)}
    for peer in PEERS:
        entrants[peer] = enter_peer(peer, job, inputs)
    return race(case, entrants, job, inputs, options.repeats, CALLS)


def run_permute(case: str, options: argparse.Namespace) -> dict[str, Any]:
    """Beside PyTorch's deterministic mode, since the other ways to do it do not repeat their bits."""
    import cupy
    import torch

    n = 1 << options.log2_size
    bins = PERMUTES[case] or n
    job = Job(
        f"input at: i64[n]\ninput x: f32[n]\ny = permute(fill([{bins}], f32(0)), at, x, add)\noutput y",
        lambda m, at, x: (m.bincount(at.astype(m.int64), x, bins),),
        12,
    )
    random = cupy.random.default_rng(1)
    inputs = [random.integers(bins, size=n, dtype=cupy.int64), random.standard_normal(n, dtype=cupy.float32)]
    cupy.cuda.runtime.deviceSynchronize()
    tensors = [torch.from_dlpack(x) for x in inputs]

    def index_add() -> tuple[Any, ...]:
        torch.use_deterministic_algorithms(True)
        try:
            return (torch.zeros(bins, device="cuda").index_add_(0, *tensors),)
        finally:
            torch.use_deterministic_algorithms(False)

    entrants = {
        "gridfold": enter_gridfold(options.library, job, inputs),
        "torch": Entrant(index_add, lambda _: torch.cuda.synchronize()),
    }
    # PyTorch takes half a second over the fewest bins.
    return race(case, entrants, job, inputs, options.repeats, calls=2)


def time_first_call(who: str, case: str, options: argparse.Namespace) -> float:
    """This process has done nothing else. The time runs from the program's source to its finished result."""
    job = JOBS["map-scan-map"]
    inputs = make_inputs(job, 1 << options.log2_size)

    def enter(job: Job) -> Entrant:
        return (
            enter_gridfold(options.library, job, inputs)
            if who == "gridfold"
            else enter_peer(who, job, inputs)
        )

    if case == "next-program":
        enter(WARM_UP).time_us(1)
    entrant = enter(job)
    first = entrant.time_us(1)
    check(f"{case}: {who}", entrant, job, inputs)
    return first


def run_first_call(case: str, options: argparse.Namespace) -> dict[str, Any]:
    """The median of fresh processes. For `cached-call`, another process has filled the disk cache."""

    def in_fresh_process(who: str) -> float:
        command = [sys.executable, __file__, case, f"--first-call-of={who}"]
        command += [f"--library={options.library}", f"--log2-size={options.log2_size}"]
        with tempfile.TemporaryDirectory() as cache:
            caches = {
                "GRIDFOLD_CACHE_DIR": f"{cache}/gridfold",
                "CUDA_CACHE_PATH": f"{cache}/driver",
                "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax" if case == "cached-call" else "",
                "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            }
            if case == "cached-call":
                subprocess.check_output(command, env=os.environ | caches)
            return float(subprocess.check_output(command, env=os.environ | caches))

    turns = range(min(options.repeats, 3))
    return row(
        case, {who: statistics.median(in_fresh_process(who) for _ in turns) for who in ("gridfold", "jax")}
    )


def print_table(rows: Sequence[dict[str, Any]]) -> None:
    import cupy
    import jax
    import torch

    print(f"{torch.cuda.get_device_name()}, JAX {jax.__version__}, PyTorch {torch.__version__}, ", end="")
    print(f"CuPy {cupy.__version__}; times in us")
    print(f"{'case':14}" + "".join(f"{name:>14}" for name in ("gridfold", *PEERS, "copy", "speed")))
    for each in rows:
        times = [each["ours_us"], *(each["peers_us"].get(peer) for peer in PEERS), each["copy_us"]]
        cells = "".join(f"{us:14.1f}" if us else " " * 14 for us in times)
        print(f"{each['case']:14}{cells}{each['peer_us'] / each['ours_us']:13.3f}x")


def main() -> None:
    cases = [*JOBS, *PERMUTES, *FIRST_CALLS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="*", help=f"of {', '.join(cases)}; all by default")
    parser.add_argument("--library", type=Path, default=ROOT / "build" / "lib" / "libgridfold.so")
    parser.add_argument("--log2-size", type=int, default=26, choices=range(10, 31), metavar="10..30")
    parser.add_argument("--repeats", type=int, default=11, help=f"the timed batches of {CALLS} calls")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--first-call-of", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [case for case in options.case if case not in cases]:
        parser.error(f"there is no case {unknown[0]}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not options.library.is_file():
        parser.error(f"there is no {options.library}; build it, or give its path with --library")
    options.library = options.library.resolve()
    if options.first_call_of:
        print(time_first_call(options.first_call_of, options.case[0], options))
        return

    chosen = options.case or cases
    rows = [run_job(case, options) for case in JOBS if case in chosen]
    rows += [run_permute(case, options) for case in PERMUTES if case in chosen]
    rows += [run_first_call(case, options) for case in FIRST_CALLS if case in chosen]
    if options.json:
        print(json.dumps(rows, indent=1))
    else:
        print_table(rows)


if __name__ == "__main__":
    try:
        main()
    except ModuleNotFoundError as error:
        sys.exit(f"python_peers.py: it needs a GPU with CuPy, JAX and PyTorch, and {error.name} is missing")
