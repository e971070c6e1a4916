"""The program that a traced function is building."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from . import _core
from ._errors import ProgramError, current_line

if TYPE_CHECKING:
    from ._tracer import Tracer

_RESERVED = ("_", "input", "output", "let", "in", "true", "false")


class Trace:
    def __init__(self, file: str, fast_math: bool) -> None:
        self._builder = _core.Builder()
        self.fast_math = fast_math
        if fast_math:
            self._builder.allow_fast_math()
        self._file = file
        self._names = set(_RESERVED)
        #: One object for each extent that is no constant, by its identity. So equal shapes compare equal.
        self.extents: dict[int, Tracer] = {}
        #: For each extent of the form `max(base - cut, 0)`: those two.
        self.shortened: dict[int, tuple[Tracer, int]] = {}
        #: The extents that are at most 1, and so broadcast.
        self.at_most_one: set[int] = set()
        #: By the identities of all the fields of an array of tuples: that array.
        self.wholes: dict[tuple[int, ...], Tracer] = {}
        #: By the id of each array that the function closes over: the object, what to pass, and its input.
        self.captured: dict[int, tuple[object, object, Tracer]] = {}
        #: How many scalar functions are being traced, one inside another.
        self.depth = 0

    @property
    def builder(self) -> _core.Builder:
        """What it makes next belongs to the user's line that is running."""
        self._builder.set_line(current_line(self._file))
        return self._builder

    def fresh_name(self, wanted: str) -> str:
        stem = name = re.sub(r"[^0-9A-Za-z_]", "_", wanted)
        count = 1
        while name in self._names:
            count += 1
            name = f"{stem}_{count}"
        self._names.add(name)
        return name

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Trace | None] = ContextVar("gridfold_trace", default=None)


def is_tracing() -> bool:
    return _current.get() is not None


def current() -> Trace:
    if trace := _current.get():
        return trace
    raise ProgramError("gridfold's operations work only while a function is traced; put @gridfold.jit on it")


def builder() -> _core.Builder:
    return current().builder
