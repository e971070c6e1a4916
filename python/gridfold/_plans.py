"""Plans and timed runs: tables in a terminal, and charts in a notebook."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _core
from ._tables import Table, framed

_HEIGHT_OF_A_KERNEL = 620
_TALLEST = 1400


def _row_of(kernel: _core.KernelPlan) -> dict[str, Any]:
    row: dict[str, Any] = {"kernel": kernel.name, "elements": kernel.elements}
    if kernel.threads:
        row |= {"threads": kernel.threads, "chunk": kernel.chunk, "lanes": kernel.lanes}
    else:
        row |= {
            "block": kernel.block,
            "grid": kernel.grid,
            "items": kernel.items_per_thread,
            "registers": kernel.resources.registers,
            "smem": kernel.resources.static_smem + kernel.dynamic_smem,
            "occupancy": kernel.occupancy.fraction,
        }
    return row | {"bytes": kernel.bytes_moved}


class Plan:
    """Every kernel that a program launches at given sizes, and why."""

    def __init__(self, plan: _core.Plan, page: Callable[[], str] | None) -> None:
        self._plan, self._page = plan, page
        self.device = plan.device
        self.kernels = plan.kernels
        self.bytes_moved = plan.bytes_moved
        self.temporary_bytes = plan.temporary_bytes
        self.peak_bytes = plan.peak_bytes

    def table(self) -> Table:
        def rest_of(k: _core.KernelPlan) -> dict[str, Any]:
            names = ("operations", "layout", "when", "accuracy", "modelled_microseconds", "reason")
            return {name: getattr(k, name) for name in names}

        return Table(_row_of(kernel) | rest_of(kernel) for kernel in self.kernels)

    def explain(self) -> str:
        """All that `gridfold plan` prints."""
        return str(self._plan)

    def to_json(self) -> str:
        return self._plan.to_json()

    def to_html(self) -> str:
        """A page with each kernel's charts. A plan for the CPU has only its table."""
        return self._page() if self._page else self.table()._repr_html_()

    def __repr__(self) -> str:
        count = len(self.kernels)
        heading = f"plan for {self.device}: {count} kernel{'' if count == 1 else 's'}"
        reasons = [f"{kernel.name}: {kernel.reason}" for kernel in self.kernels if kernel.reason]
        return "\n".join([heading, repr(Table(map(_row_of, self.kernels))), *reasons, *self._plan.totals()])

    def _repr_html_(self) -> str:
        height = min(120 + _HEIGHT_OF_A_KERNEL * len(self.kernels), _TALLEST)
        return framed(self._page(), height) if self._page else self.to_html()


class Profile:
    """Where a run's time went."""

    def __init__(self, timeline: _core.Timeline, title: str) -> None:
        self._timeline, self._title = timeline, title
        self.kernels = timeline.kernels
        self.microseconds = timeline.microseconds

    def table(self) -> Table:
        names = ("launches", "microseconds", "modelled_microseconds", "bytes_moved", "bandwidth_share")
        return Table({"kernel": k.plan.name} | {name: getattr(k, name) for name in names} for k in self.kernels)

    def to_json(self) -> str:
        return self._timeline.to_json()

    def to_html(self) -> str:
        """A page with a timeline and a roofline."""
        return self._timeline.page(self._title)

    def __repr__(self) -> str:
        return str(self._timeline).rstrip()

    def _repr_html_(self) -> str:
        return framed(self.to_html(), _TALLEST // 2)
