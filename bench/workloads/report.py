"""A job's figures, and the table that shows them."""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Row:
    """Its fields are the keys of `--json`."""

    job: str
    group: str
    ours_us: float | None = None
    #: The same program, traced from Python.
    python_us: float | None = None
    peer: str | None = None
    peer_us: float | None = None
    peers_us: dict[str, float] = field(default_factory=dict)
    floor_us: float | None = None
    first_call_ms: float | None = None
    jax_first_call_ms: float | None = None
    kernels: int | None = None
    correct: bool = False
    #: Why gridfold is wrong, or why a peer was left out.
    notes: dict[str, str] = field(default_factory=dict)

    def set_times(self, times: dict[str, float]) -> None:
        self.peers_us = dict(times)
        self.ours_us, self.floor_us = self.peers_us.pop("gridfold"), self.peers_us.pop("floor", None)
        self.python_us = self.peers_us.pop("python", None)
        if self.peers_us:
            self.peer = min(self.peers_us, key=self.peers_us.__getitem__)
            self.peer_us = self.peers_us[self.peer]

    def speed_against(self, us: float | None) -> float | None:
        return us / self.ours_us if self.correct and us and self.ours_us else None


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def print_header() -> None:
    times = f"{'job':18}{'ours us':>11}  {'best peer':20}{'peer us':>10}"
    print(f"{times}   speed floor us of floor kernels first ms  JAX ms")


def print_row(row: Row) -> None:
    def cell(value: float | None, width: int, digits: int = 1) -> str:
        return "-".rjust(width) if value is None else f"{value:{width}.{digits}f}"

    peer = f"{row.peer or '-':20}{cell(row.peer_us, 10)}{cell(row.speed_against(row.peer_us), 8, 3)}"
    floor = cell(row.floor_us, 9) + cell(row.speed_against(row.floor_us), 9, 3)
    first = cell(row.kernels, 8, 0) + cell(row.first_call_ms, 9, 0) + cell(row.jax_first_call_ms, 8, 0)
    print(f"{row.job:18}{cell(row.ours_us, 11)}  {peer}{floor}{first}{'' if row.correct else '  FAILED'}")
    if row.python_us:
        print(f"{'  in Python':18}{cell(row.python_us, 11)}")
    for who, note in row.notes.items():
        print(f"    {who}: {note}")
    sys.stdout.flush()


def print_means(rows: Sequence[Row]) -> None:
    if not any(row.peer for row in rows):
        return
    print("\nGeometric means of peer / ours, over the correct jobs; above 1, gridfold is faster.")
    for group in [*dict.fromkeys(row.group for row in rows), "all"]:
        members = [row for row in rows if group in (row.group, "all")]
        if speeds := [speed for row in members if (speed := row.speed_against(row.peer_us))]:
            print(f"{group:14}{statistics.geometric_mean(speeds):7.3f}  ({len(speeds)} of {len(members)})")
