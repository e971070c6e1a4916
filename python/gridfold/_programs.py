"""Programs from text, or from the builder."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable
from typing import Any

from . import _core
from ._compiled import Case, Compiled, Leaf, Lowered, Options, ordinal_in
from ._core import Program
from ._dtypes import dtype_of
from ._errors import ArgumentError, ProgramError
from ._ranks import ranks_of
from ._tracer import is_number
from ._trees import Tree, is_literal, rebuilt


def _structure_of(element: str) -> Tree:
    """From "(f32, (i8, bool))" to nested tuples of those names."""
    return ast.literal_eval(re.sub(r"\w+", r"'\g<0>'", element))


def _typed(name: str, value: Any, element: Tree) -> Any:
    """Numbers and lists take the input's type. An array must have it already."""
    if isinstance(element, tuple):
        if not isinstance(value, tuple) or len(value) != len(element):
            raise ArgumentError(
                f"input {name}: its elements are tuples, so pass a tuple of {len(element)} arrays"
            )
        return tuple(_typed(name, *pair) for pair in zip(value, element, strict=True))
    if (type(value), element) in ((int, "i64"), (float, "f64"), (bool, "bool")):
        return value
    if not is_number(value) and not isinstance(value, list):
        return value
    import numpy

    dtype = dtype_of(element)
    try:
        given = numpy.array(value, dtype=object)
        with numpy.errstate(over="raise"):
            typed = given.astype(dtype.dtype)
        is_faithful = dtype.kind == "f" or bool((typed.astype(object) == given).all())
    except (ValueError, TypeError, ArithmeticError):
        is_faithful = False
    if not is_faithful or not (is_number(value) or is_literal(value) or given.size == 0):
        raise ArgumentError(f"input {name}: {repr(value)[:60]} does not fit {element}")
    return typed


class Executable(Compiled):
    """A program ready to run at any size. A call takes its inputs by name or in order, and gives a dict."""

    def __init__(self, program: Program, name: str, options: Options) -> None:
        self.program = program
        self._elements = [_structure_of(port.type) for port in program.inputs]
        super().__init__(name, None, [port.name for port in program.inputs], options)
        # A number or a list may need its type.
        self._arity = -1

    def _reset(self, options: Options) -> None:
        super()._reset(options)
        results = {port.name: _structure_of(port.type) for port in self.program.outputs}
        names, elements = tuple(results), tuple(results.values())
        is_flat = not any(isinstance(element, tuple) for element in elements)

        def rebuild(leaves: list[Any]) -> dict[str, Any]:
            return dict(zip(names, leaves if is_flat else rebuilt(elements, leaves), strict=True))

        self._lowered = Lowered(self.program, results, rebuild)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        rest = self._names[len(args) :]
        if len(args) + len(kwargs) != len(self._names) or not all(map(kwargs.__contains__, rest)):
            given = [*self._names[: len(args)], *["another"] * (len(args) - len(self._names)), *kwargs]
            raise ArgumentError(
                f"call: the program takes {', '.join(self._names) or 'no input'}, "
                f"but got {', '.join(given) or 'none'}"
            )
        return tuple(map(_typed, self._names, (*args, *map(kwargs.__getitem__, rest)), self._elements))

    def _arranged(self, out: Tree) -> Tree:
        names = self._lowered.results
        if not isinstance(out, dict):
            return out if out is None or isinstance(out, tuple | list) else (out,)
        if out.keys() != names.keys():
            raise ArgumentError(f"out: needs an array for each of {', '.join(names)}, and no other")
        return tuple(out[name] for name in names)

    def _lower(self, arguments: tuple[Any, ...], leaves: list[Leaf]) -> Lowered:
        for name, argument in zip(self._names, arguments, strict=True):
            if not _core.leaves_of(argument):
                raise ArgumentError(f"input {name}: a {type(argument).__name__} is not an array")
        return self._lowered

    def _inline(self, arguments: tuple[Any, ...], out: Tree) -> Any:
        raise ProgramError("a program from text cannot be called while a function is traced; call it outside")

    def _case(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Case:
        """Sizes by name will do in place of the arrays, with any of the inputs beside them."""
        sizes = self.program.sizes
        if args or (kwargs.keys() == set(self._names)):
            inputs = self._bind(args, kwargs)
            values = self._for_profiles(self._lowered).sizes_of(inputs)
            return Case(
                self._lowered, values, dict(zip(self._names, inputs, strict=True)), ordinal_in(inputs)
            )
        if not set(sizes) <= kwargs.keys() <= {*sizes, *self._names}:
            raise ArgumentError(
                f"give each input ({', '.join(self._names)}), or each size ({', '.join(sizes)})"
            )
        pairs = zip(self._names, self._elements, strict=True)
        given = {name: _typed(name, kwargs[name], element) for name, element in pairs if name in kwargs}
        return Case(self._lowered, [_size(name, kwargs[name]) for name in sizes], given, None)

    def split(self, size: str, ranks: object = None) -> Callable[..., dict[str, Any]]:
        """A function that runs in pieces along that size, and waits.

        `ranks` is a communicator of mpi4py's, or a `Ranks`. Each then calls it with its own part of the
        inputs that have that size, and gets its part of such outputs. All succeed, or all raise one error.
        """
        team = ranks_of(ranks)

        def run(*args: Any, **kwargs: Any) -> dict[str, Any]:
            try:
                inputs = self._bind(args, kwargs)
                place = self._place(self._lower(inputs, []), ordinal_in(inputs))
                executable = self._executable(self._lowered, place)
            except Exception as error:
                if team is not None:
                    _core.complain(team, str(error))
                raise
            assert self._lowered.rebuild
            parts: dict[str, Any] = self._lowered.rebuild(
                _core.run_split(executable, size, inputs, team, place)
            )
            return parts

        return run

    def __repr__(self) -> str:
        return f"<gridfold program {self._name} of {', '.join(self._names) or 'no input'}>"


def _size(name: str, value: Any) -> int:
    """It takes 1e6 too."""
    if isinstance(value, str) or not abs(value) < 2**63 or int(value) != value:
        raise ArgumentError(f"size {name}: {value!r} is not a whole number that fits int64")
    return int(value)


def compile(source: str | os.PathLike[str] | Program, /, **options: Any) -> Executable:
    """From text, the `Path` of a `.gf` file, or what a `Builder` has finished. It takes `Options`."""
    if isinstance(source, os.PathLike):
        name = os.path.splitext(os.path.basename(source))[0]
        return Executable(_core.parse_file(os.fspath(source)), name, Options(**options))
    if isinstance(source, str) and re.fullmatch(r"[^\n#=]*\.gf", source):
        raise ArgumentError(f"compile: takes a program's text; for a file, pass pathlib.Path({source!r})")
    return Executable(
        _core.parse(source) if isinstance(source, str) else source, "program", Options(**options)
    )
