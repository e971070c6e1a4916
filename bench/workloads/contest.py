"""Checks each entrant of a job against its reference, and times them in turns."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from entrants import Entrant, Gridfold, Machine, as_tuple, enter_copy, enter_peer
from report import Row, describe
from suite import Array, Job

BATCHES = 7
BATCH_SECONDS = 0.01
#: An entrant that has been timed for this long stops at three batches.
PATIENCE_SECONDS = 0.3


def widen(x: Any) -> Any:
    if isinstance(x, int):
        return x
    if x.dtype == np.uint16:
        x = (x.astype(np.uint32) << 16).view(np.float32)
    return x.astype(np.float64) if x.dtype.kind == "f" else x


def reference_of(job: Job, inputs: Sequence[Any], machine: Machine) -> tuple[Array, ...]:
    return as_tuple(job.reference(machine.xp, *job.prepare("reference", machine.xp, *map(widen, inputs))))


def flaw(got: Sequence[Array], wanted: Sequence[Array], tolerance: float) -> str | None:
    if (shapes := [y.shape for y in got]) != [y.shape for y in wanted]:
        return f"the outputs have shapes {shapes}"
    for i, (y, exact) in enumerate(zip(got, wanted, strict=True)):
        y, exact = widen(y.ravel()), exact.ravel()
        if exact.dtype.kind != "f":
            if wrong := int((y != exact).sum()):
                return f"output {i} has {wrong} wrong elements"
            continue
        root_mean_square = float((exact * exact).sum() / exact.size) ** 0.5
        error = float((abs(y - exact) / (abs(exact) + root_mean_square)).max())
        if not error <= tolerance:
            return f"output {i} has an error of {error:.2g}"
    return None


@contextmanager
def excused(name: str, row: Row) -> Iterator[None]:
    """A peer's failure becomes a note in the row, and costs only its own time."""
    try:
        yield
    except Exception as error:
        if name in ("gridfold", "python", "floor"):
            raise
        row.notes[name] = describe(error)


def race(entrants: dict[str, Entrant], row: Row) -> dict[str, float]:
    """Microseconds for a call. The entrants take turns, so that drift treats them alike."""
    calls: dict[str, int] = {}
    for name, entrant in entrants.items():
        with excused(name, row):
            calls[name] = min(200, 1 + int(BATCH_SECONDS / entrant.seconds(1)))

    def in_the_race(name: str) -> bool:
        return name == "gridfold" or name not in row.notes

    batches: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(BATCHES):
        for name, seconds in batches.items():
            if in_the_race(name) and (turn < 3 or sum(seconds) < PATIENCE_SECONDS):
                with excused(name, row):
                    seconds.append(entrants[name].seconds(calls[name]))
    return {
        name: round(statistics.median(seconds) / calls[name] * 1e6, 1)
        for name, seconds in batches.items()
        if in_the_race(name)
    }


def measure(job: Job, text: str, row: Row, gf: Gridfold, machine: Machine, traced: Any = None) -> None:
    """Fills in the row, as far as it gets. `traced` is the same program in Python."""
    inputs = machine.inputs(job)
    wanted = reference_of(job, inputs, machine)

    machine.wait()
    start = time.perf_counter()
    program = gf.compile(text)
    entrants = {"gridfold": gf.enter(program, inputs)}
    milliseconds, outputs = entrants["gridfold"].first_call(machine, start)
    row.first_call_ms = round(milliseconds, 1)
    if problem := flaw(outputs, wanted, job.tolerance):
        row.notes["gridfold"] = problem
    row.correct, row.kernels = not problem, gf.count_kernels(program, inputs)
    if traced:
        function = traced.with_options(**gf.options)
        entrants["python"] = gf.enter(function, inputs)
        if problem := flaw(entrants["python"].first_call(machine, start)[1], wanted, job.tolerance):
            row.correct, row.notes["python"] = False, problem
        gf.count_kernels(function, inputs)
    entrants["floor"] = enter_copy(sum(getattr(x, "nbytes", 0) for x in (*inputs, *outputs)), machine)

    for name, function in machine.peers_of(job):
        with excused(name, row):
            entrant = enter_peer(name, function, job, inputs, machine)
            milliseconds, outputs = entrant.first_call(machine, time.perf_counter())
            if problem := flaw(outputs, wanted, job.tolerance):
                raise ValueError(problem)
            entrants[name] = entrant
            if name == "jax":
                row.jax_first_call_ms = round(milliseconds, 1)

    row.set_times(race(entrants, row))
