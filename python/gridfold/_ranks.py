"""The processes that share a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from ._errors import ArgumentError


@runtime_checkable
class Ranks(Protocol):
    """Two collectives over bytes on the host. A view lasts only for its call."""

    rank: int
    size: int

    def all_gather(self, mine: memoryview, everyones: memoryview) -> None:
        """Fills `everyones` with each rank's `mine`, in order. They have one length."""

    def all_to_all(self, sends: Sequence[memoryview], receives: Sequence[memoryview]) -> None:
        """Rank r gets `sends[r]`, and `receives[r]` gets what rank r sends here. Most are empty."""


class _Communicator:
    """One of mpi4py's."""

    def __init__(self, communicator: Any) -> None:
        from mpi4py import MPI

        self._mpi, self._communicator = MPI, communicator
        self.rank: int = communicator.Get_rank()
        self.size: int = communicator.Get_size()

    def _span(self, start: int, size: int) -> Any:
        """MPI counts in `int`, so a run of memory travels as one value of a type that spans it."""
        units, rest = divmod(size, 1 << 30)
        unit = self._mpi.BYTE.Create_contiguous(1 << 30)
        span = self._mpi.Datatype.Create_struct(
            [units, rest], [start, start + size - rest], [unit, self._mpi.BYTE]
        )
        unit.Free()
        return span.Commit()

    def all_gather(self, mine: memoryview, everyones: memoryview) -> None:
        span = self._span(0, len(mine))
        self._communicator.Allgather([mine, 1, span], [everyones, 1, span])
        span.Free()

    def all_to_all(self, sends: Sequence[memoryview], receives: Sequence[memoryview]) -> None:
        mpi, views = self._mpi, [*sends, *receives]
        counts = [1 if view else 0 for view in views]
        types = [self._span(mpi.Get_address(view), len(view)) if view else mpi.BYTE for view in views]
        halves = (slice(self.size), slice(self.size, None))
        self._communicator.Alltoallw(
            *([mpi.BOTTOM, counts[half], [0] * self.size, types[half]] for half in halves)
        )
        for count, span in zip(counts, types, strict=True):
            if count:
                span.Free()


def ranks_of(given: object) -> Ranks | None:
    if given is None or isinstance(given, Ranks):
        return given
    if hasattr(given, "Alltoallw"):
        return _Communicator(given)
    raise ArgumentError(
        f"split: takes a communicator of mpi4py's or a gridfold.Ranks, not a {type(given).__name__}"
    )
