"""Measured launches, and how policies fare against them."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from . import _core
from ._core import DeviceProfile, KernelModel, KernelSweep, Launch, LaunchConstraints
from ._errors import ArgumentError
from ._tables import Table, framed

Path: TypeAlias = "str | os.PathLike[str]"
PolicyLike: TypeAlias = str | Callable[[KernelModel, DeviceProfile, int, LaunchConstraints], Launch]
#: Of a kernel, its steps so far, and all of its steps. Returning False stops the sweep.
Progress: TypeAlias = Callable[[KernelSweep, int, int], bool | None]

_SECONDS_BETWEEN_SAVES = 2


@dataclass(frozen=True)
class OwnKernel:
    """A CUDA kernel of your own, to sweep against a reference. The fields are those of `gf::OwnKernel`."""

    path: Path
    #: For each of its parameters, one of the reference's inputs, sizes or outputs, as in "total=0".
    arguments: Sequence[str]
    name: str = ""
    options: Sequence[str] = ()
    #: Macros, and the values to try for each.
    parameters: Mapping[str, Sequence[object]] = field(default_factory=dict)
    items_macro: str = ""
    max_items: int = 8
    block_macro: str = ""
    strides: bool = False
    elements: str = ""
    smem: str = ""
    where: str = ""
    #: Judges a launch from its outputs and the expected ones, which are good only until it returns.
    check: Callable[[list[_core.Array], list[_core.Array]], object] | None = None


@dataclass(frozen=True)
class Request:
    """What to sweep. The extension reads these fields."""

    name: str
    inputs: Mapping[str, object]
    blocks: Sequence[int] = ()
    items: Sequence[int] = ()
    grids: Sequence[int] = ()
    policies: Mapping[str, PolicyLike] = field(default_factory=dict)
    repeats: int = 7
    kernel: OwnKernel | None = None
    tolerance: float | None = None
    absolute_tolerance: float = 0


def _write(path: Path, text: str) -> None:
    """The file appears whole, or stays as it was."""
    import tempfile

    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise ArgumentError(f"{path}: is not a plain file")
    with tempfile.TemporaryDirectory(dir=os.path.dirname(target), prefix=".gridfold-") as folder:
        with open(staged := os.path.join(folder, "file"), "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(staged, target)


def show_progress(kernel: KernelSweep, done: int, total: int) -> None:
    """A line for each kernel, on standard error. A terminal or a notebook sees it count up."""
    if done == total or sys.stderr.isatty() or "ipykernel" in sys.modules:
        line = f"\r{kernel.program}: {kernel.traits.name} at {kernel.elements}: {done} of {total}"
        print(line, end="\n" if done == total else "", file=sys.stderr, flush=True)


class Score:
    """A policy's *regret* on each of a sweep's kernels: the time of its pick, over the best time."""

    def __init__(self, score: _core.Score) -> None:
        self.cases = score.cases
        #: These two are None if no case has a regret.
        self.geometric_mean, self.worst = score.geometric_mean, score.worst
        self.measured, self.estimated, self.unmeasured = score.measured, score.estimated, score.unmeasured

    def summary(self) -> dict[str, Any]:
        names = ("geometric_mean", "worst", "measured", "estimated", "unmeasured")
        return {name: getattr(self, name) for name in names}

    def table(self) -> Table:
        def row_of(case: _core.ScoreCase) -> dict[str, Any]:
            row = {name: getattr(case, name) for name in ("program", "kernel", "elements")}
            row |= {
                name: getattr(case.launch, name, None)
                for name in ("block", "items_per_thread", "grid", "layout")
            }
            row["microseconds"] = None if case.regret is None else case.microseconds
            return row | {
                name: getattr(case, name) for name in ("best_microseconds", "regret", "is_estimate", "note")
            }

        return Table(map(row_of, self.cases))

    def __repr__(self) -> str:
        return repr(Table([self.summary()]))


class Sweep:
    """The times of many launches of some kernels, on one model of GPU. Only measuring needs a GPU."""

    def __init__(self) -> None:
        self._sweep = _core.Sweep()

    @classmethod
    def load(cls, path: Path) -> Sweep:
        sweep = cls()
        sweep._sweep = _core.Sweep.load(os.fspath(path))
        return sweep

    @classmethod
    def shipped(cls, name: str = "h100-fit") -> Sweep:
        """One that comes with gridfold: "h100-fit", "h100-held-out", or the same for "h200"."""
        return cls.load(
            os.path.join(os.path.dirname(__file__), "share", "gridfold", "sweeps", f"{name}.json")
        )

    @property
    def device(self) -> DeviceProfile:
        return self._sweep.device

    @property
    def kernels(self) -> list[KernelSweep]:
        return self._sweep.kernels

    def save(self, path: Path) -> None:
        _write(path, self._sweep.to_json() + "\n")

    def tune(self, path: Path) -> str:
        """Adds each kernel's winner to a tuning file, and gives the policy that reads it."""
        _write(path, self._sweep.to_tuning(os.fspath(path) if os.path.exists(path) else None) + "\n")
        return f"tuned:{os.fspath(path)}"

    def to_csv(self) -> str:
        return self._sweep.to_csv()

    def to_t4(self) -> str:
        return self._sweep.to_t4()

    def to_html(self) -> str:
        return self._sweep.page("a sweep")

    def _rows(self, timings_of: Callable[[KernelSweep], Sequence[_core.Timing | None]]) -> Table:
        names = ("block", "items_per_thread", "grid", "microseconds", "finalist", "correct", "layout")
        table = Table()
        for kernel in self.kernels:
            case = {"program": kernel.program, "kernel": kernel.traits.name, "elements": kernel.elements}
            case |= kernel.parameters
            table += (case | {name: getattr(t, name) for name in names} for t in timings_of(kernel) if t)
        return table

    def table(self) -> Table:
        """A row for each launch that was timed."""
        return self._rows(lambda kernel: kernel.timings)

    def best(self) -> Table:
        """A row for each kernel's fastest launch."""
        return self._rows(lambda kernel: [kernel.best])

    def score(
        self, policy: PolicyLike, *, constraints: LaunchConstraints | None = None, estimate: bool = False
    ) -> Score:
        """Replays a policy, and runs nothing. With `estimate`, a pick that was not timed gets an estimate."""
        return Score(self._sweep.score(policy, constraints or LaunchConstraints(), estimate))

    def scores(self, *policies: PolicyLike, estimate: bool = False) -> Table:
        """A row for each of these policies, and then for each built-in one."""
        named = [(p if isinstance(p, str) else getattr(p, "__name__", repr(p)), p) for p in policies]
        named += [(name, name) for name in _core.Policy.names() if name not in policies]
        return Table({"policy": name} | self.score(p, estimate=estimate).summary() for name, p in named)

    def _measure(
        self,
        executable: _core.Executable,
        sizes: Sequence[int],
        request: Request,
        progress: Progress | None,
        path: Path | None,
    ) -> None:
        saved = time.monotonic()

        def step(so_far: _core.Sweep, kernel: KernelSweep, done: int, total: int) -> bool:
            nonlocal saved
            self._sweep = so_far
            if path is not None and time.monotonic() > saved + _SECONDS_BETWEEN_SAVES:
                self.save(path)
                saved = time.monotonic()
            return not progress or progress(kernel, done, total) is not False

        try:
            self._sweep = self._sweep.measure(executable, sizes, request, step)
        finally:
            if path is not None and self.kernels:
                self.save(path)

    def __repr__(self) -> str:
        return "\n".join([repr(self.best()), *self._sweep.fastest_variants()])

    def _repr_html_(self) -> str:
        return framed(self.to_html(), 900)
